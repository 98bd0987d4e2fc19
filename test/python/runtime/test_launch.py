"""Launches on arrays in host memory, and the errors of a wrong launch."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import smalti
from handwritten import MlirKernel, add, adder, simt_kernel
from smalti._dispatcher import Parameter
from smalti._native import launch

DTYPES = ["bool", "float16", "bfloat16", "float32", "float64", "float8_e4m3fn"]
DTYPES += [
    "float8_e5m2",
    "float8_e8m0fnu",
    *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)),
]
VIEWS = {
    "whole": lambda a: a,
    "transposed": lambda a: a.T,
    "reversed": lambda a: a[::-1, :, ::-2],
    "window": lambda a: a[1:, 1:3, 1:],
    "column": lambda a: a[1, :, 3],
    "element": lambda a: a[1, 2, 3, ...],
}


class OnlyDLPack:
    def __init__(self, array):
        self.shape = array.shape
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


class OnlyOldDLPack(OnlyDLPack):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream=None: array.__dlpack__()


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(dtype):
    kernel, x, y = adder(), np.arange(5).astype(dtype), np.zeros(5, dtype)
    add(x, y, kernel=kernel)
    assert y.tobytes() == x.tobytes()
    assert kernel.traces[0][0][0].dtype == dtype


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDLPack, OnlyOldDLPack])
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_views_are_written_in_place(view, wrap):
    x = np.arange(60, dtype=np.int16).reshape(3, 4, 5)
    y, expected = np.full_like(x, -1), np.full_like(x, -1)
    add(wrap(view(x)), wrap(view(y)), 7)
    view(expected)[...] = view(x) + 7
    np.testing.assert_array_equal(y, expected)


def test_interleaved_views_of_one_array():
    memory = np.arange(12, dtype=np.int32)
    add(memory[::2], memory[1::2], 100)
    assert memory.tolist() == [0, 100, 2, 102, 4, 104, 6, 106, 8, 108, 10, 110]


@pytest.mark.parametrize(
    ("value", "wide", "dtype", "ir_type"),
    [
        (-5, False, np.int32, "i32"),
        (True, False, np.int32, "i32"),
        (-(2**40), True, np.int64, "i64"),
        (0.1, False, np.float32, "f32"),
        (0.1, True, np.float64, "f64"),
    ],
)
def test_scalars_arrive_exactly(value, wide, dtype, ir_type):
    source = simt_kernel(
        ["%out: !llvm.ptr<1>", f"%value: {ir_type}"],
        f"simt.store %value, %out : {ir_type}",
    )
    kernel = MlirKernel(source, ["out", "nothing", Parameter("v", wide=wide)], [0])
    out = np.zeros((), dtype)
    launch(None, 1, kernel, [out, None, value])
    assert out == dtype(value)


@pytest.mark.parametrize("cluster", [1, 2])
def test_a_persistent_kernel_gets_the_grid_and_few_blocks(cluster):
    parameters = ["%out: !llvm.ptr<1>", "%extent: i32", "%stride: i32"]
    parameters += [f"%g{i}: i32 {{simt.grid_extent = {i} : i32}}" for i in range(3)]
    body = """%blocks = simt.special_register grid_dim_x
        %all = vector.from_elements %g0, %g1, %g2, %blocks : vector<4xi32>
        simt.store %all, %out : vector<4xi32>"""
    source = simt_kernel(parameters, body, cluster=cluster, persistent="true")
    kernel, out = MlirKernel(source, ["out"], [0]), np.zeros(4, np.int32)
    launch(None, (1, 3), kernel, (out,))
    assert out.tolist() == [1, 3, 1, {1: 3, 2: 4}[cluster]]
    launch(None, (1000, 300, 20), kernel, (out,))
    assert out[:3].tolist() == [1000, 300, 20]
    assert 4 <= out[3] < 10_000


def test_an_empty_grid_does_nothing():
    x, y = np.ones(4, np.int32), np.zeros(4, np.int32)
    launch(None, (4, 0), adder(), (x, y, 1))
    add(x[:0], y[:0], 1)
    assert not y.any()


@pytest.mark.parametrize(
    "stream",
    [
        0,
        SimpleNamespace(__cuda_stream__=lambda: (0, 0)),
        SimpleNamespace(cuda_stream=0),
        SimpleNamespace(ptr=0),
    ],
)
def test_kinds_of_stream(stream):
    x = np.zeros(3, np.int32)
    add(x, x, 1, stream)
    assert x.tolist() == [1, 1, 1]


def test_threads_launch_one_kernel_on_columns_of_one_array():
    kernel, table = adder(), np.zeros((5, 8), np.int32)

    def count(column):
        for _ in range(20):
            add(table[:, column], table[:, column], column + 1, kernel=kernel)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(count, range(8)))
    assert (table == 20 * np.arange(1, 9)).all()


@pytest.mark.emulator
def test_an_access_outside_the_arrays_is_a_fault():
    x, y = np.zeros(4, np.int32), np.zeros(4, np.int32)
    with pytest.raises(smalti.KernelFault, match="block"):
        launch(None, (5000,), adder(), (x, y, 0))


X = np.zeros(4, np.int32)
READ_ONLY = np.frombuffer(bytes(16), np.int32)
ON_A_GPU = SimpleNamespace(__cuda_array_interface__=X.__array_interface__)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"args": (X, X)}, TypeError, "takes 3 argument.*got 2"),
        ({"args": X}, TypeError, "as a tuple"),
        ({"args": ([1, 2], X, 0)}, TypeError, "'x' of kernel 'handwritten'.*list"),
        ({"args": (np.ndarray, X, 0)}, TypeError, "expected an array"),
        ({"args": (X, X, "1")}, TypeError, "'amount'.*constant.*str"),
        ({"args": (X, X, 2**31)}, OverflowError, "'amount'.*2147483648.*int32"),
        ({"args": (X, X, 2**64)}, OverflowError, "64 bits"),
        ({"args": (X.astype("c8"), X, 0)}, TypeError, "arrays of complex64"),
        ({"args": (X.astype(">i4"), X, 0)}, TypeError, "arrays of >i4"),
        ({"args": (X.astype(object), X, 0)}, TypeError, "arrays of object"),
        ({"args": (np.zeros(4, "i4,i1")["f0"], X, 0)}, ValueError, "whole elements"),
        ({"args": (X.view("i1")[1:5].view("i4"), X, 0)}, ValueError, "address"),
        ({"args": (SimpleNamespace(__array_interface__={}), X, 0)}, TypeError, "'x'"),
        ({"args": (X, READ_ONLY, 0)}, ValueError, "'y'.*read-only"),
        ({"args": (X, OnlyDLPack(READ_ONLY), 0)}, ValueError, "'y'.*read-only"),
        ({"grid": (1, 1, 1, 1)}, ValueError, "at most 3 extents"),
        ({"grid": (4 / 2,)}, TypeError, "2.0 cannot be an extent"),
        ({"grid": None}, TypeError, "None cannot be an extent"),
        ({"grid": (-1,)}, ValueError, "-1 blocks along axis 0"),
        ({"grid": (2**31,)}, ValueError, "from 0 to 2147483647"),
        ({"grid": (1, 65536)}, ValueError, "65536 blocks along axis 1"),
        ({"grid": (2**70,)}, ValueError, "cannot be an extent"),
        ({"kernel": print}, TypeError, "is not a kernel"),
        ({"kernel": None}, TypeError, "is not a kernel"),
        ({"stream": "main"}, TypeError, "a stream is None"),
        ({"stream": -1}, TypeError, "a stream is None"),
        pytest.param(
            {"args": (ON_A_GPU, X, 0)},
            ValueError,
            "'x'.*on a GPU.*emulator",
            marks=pytest.mark.emulator,
        ),
    ],
)
def test_wrong_launches(change, error, message):
    call = {"stream": None, "grid": (4,), "kernel": adder(), "args": (X, X, 0)}
    with pytest.raises(error, match=message):
        launch(**call | change)


@pytest.mark.parametrize("value", [[1], X, (1, {}), object()])
def test_a_mutable_constant_is_refused(value):
    kernel = MlirKernel("", [Parameter("size", constant=True)])
    with pytest.raises(TypeError, match=r"'size'.*expected a constant"):
        launch(None, (1,), kernel, (value,))


def test_a_compiler_error_carries_its_place():
    body = '%x = "arith.addi"() : () -> i32 loc(callsite("a.py":3:5 at "b.py":7:1))'
    with pytest.raises(RuntimeError) as caught:
        launch(None, (1,), MlirKernel(simt_kernel([], body), []), ())
    text, call_chain = caught.value.args
    assert "arith.addi" in text
    assert call_chain == [("a.py", 3, 5), ("b.py", 7, 1)]
