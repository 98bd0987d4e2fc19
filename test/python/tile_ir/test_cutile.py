"""Kernels give the same results through cuTile and Tile IR as through our front end."""

import ctypes
import inspect
import re
import subprocess
from importlib import metadata
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import smalti
import smalti.tile as ct
import test_examples
import through_cutile
from examples.attention import attention_kernel
from examples.matmul import matmul_kernel
from examples.softmax import softmax_gather_kernel
from smalti import _native
from tile_support import assert_same, numbered, random
from tolerances import assert_close

if not any(metadata.distributions(name="cuda-tile")):
    pytest.skip("needs NVIDIA's cuda-tile", allow_module_level=True)

LAUNCH = ct.launch
BF16 = ml_dtypes.bfloat16


def arrays_in(args):
    for each in args:
        if isinstance(each, list):
            yield from each
        elif isinstance(each, np.ndarray):
            yield each


def both(kernel, *args, grid=(1,), exact=True, **target):
    """Runs the kernel each way from the same state, and compares all its arrays."""
    arrays = [*arrays_in(args)]
    before = [each.copy() for each in arrays]
    LAUNCH(None, grid, kernel, args)
    native = [each.copy() for each in arrays]
    assert any(x.tobytes() != y.tobytes() for x, y in zip(before, native, strict=True))
    for array, start in zip(arrays, before, strict=True):
        array[...] = start
    LAUNCH(None, grid, *through_cutile.imported(kernel, args, **target))
    for array, expected in zip(arrays, native, strict=True):
        (assert_same if exact else assert_close)(array, expected)


@pytest.fixture(params=["with launch facts", "without"])
def either_launcher(request, monkeypatch):
    """Under cuTile's launcher, the compiler knows only what the file says."""
    specialize = _native.specialize

    def forgetful(module, index, words, small, overlap):
        words = [each._replace(divisor=1, positive=False, one=False) for each in words]
        return specialize(module, index, words, False, False)

    if request.param == "without":
        monkeypatch.setattr(_native, "specialize", forgetful)


EXAMPLES = [
    ("vector_add",),
    ("matmul", 392, 520, 328, "CC", (128, 256, 64)),
    ("matmul", 150, 77, 33, "FF", (128, 64, 64)),
    ("matmul_of_8_bit_floats",),
    ("matmul_bias_gelu",),
    ("grouped_matmul",),
    ("attention", 200, 300, 128, 2, (128, 128), {}),
    ("attention", 300, 300, 64, 1, (128, 64), {"causal": True, "window": 50}),
    ("attention", 70, 130, 32, 2, (64, 64), {"soft_cap": 2.0}),
    ("attention_backward", True, 64, 2),
    ("decoding",),
    ("recurrence",),
    *(("softmax", gather, 777) for gather in (False, True)),
    *(("norm", gather, gather) for gather in (False, True)),
    *(
        (name, gather)
        for name in ["rope", "swiglu", "transpose", "row_sum"]
        for gather in (False, True)
    ),
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda x: "-".join(map(str, x[:2])))
def test_example(example, either_launcher, monkeypatch):
    """Its own test checks it against NumPy too."""

    def launch(stream, grid, kernel, args):
        both(kernel, *args, grid=grid, exact=False)

    def make(*shape, dtype=BF16):
        return rng.standard_normal(shape).astype(dtype)

    rng = np.random.default_rng(0)
    monkeypatch.setattr(ct, "launch", launch)
    getattr(test_examples, f"test_{example[0]}")(make, *example[1:])


def test_the_plan_is_the_one_that_our_front_end_gets():
    def plan(kernel, args):
        lines = smalti.compile(kernel, args, arch="sm_90").explain().splitlines()
        wanted = r"(?:load|store|product|blocks|threads|shared memory|spills): .*"
        return sorted(re.findall(wanted, "\n".join(lines)))

    matrices, heads = np.zeros((3, 256, 256), BF16), np.zeros((4, 2, 2, 256, 128), BF16)
    for kernel, args in [
        (matmul_kernel, (*matrices, (128, 256, 64), False)),
        (attention_kernel, (*heads, None, 128, 128, 128, 1, True, None, None)),
        (softmax_gather_kernel, (*np.zeros((2, 4, 4096), BF16), 4096)),
    ]:
        native = plan(kernel, args)
        assert any(each.startswith("load") for each in native)
        assert plan(*through_cutile.imported(kernel, args)) == native


def test_a_producer_with_wide_offsets_does_not_spill(either_launcher):
    x = np.zeros((3, 256, 256), BF16)
    imported = through_cutile.imported(matmul_kernel, (*x, (128, 256, 128), False))
    report = smalti.compile(*imported, arch="sm_90").explain()
    assert "2 stages" in report
    assert "spills: none" in report


def elementwise(function, x, y, count, dtype=None, **options):
    """Compares `function(x, y)`, which gives `count` tiles of the shape of both."""
    size = len(x)

    @ct.kernel
    def kernel(x, y, out):
        results = function(ct.load(x, 0, size), ct.load(y, 0, size))
        ct.static_assert(len(results) == count)
        for at in ct.static_iter(range(count)):
            ct.store(out, at, results[at].astype(out.dtype))

    both(kernel, x, y, np.zeros(count * size, dtype or x.dtype), **options)


def comparisons(x, y):
    return x == y, x != y, x < y, x <= y, x > y, x >= y


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint64])
def test_integers(dtype):
    def arithmetic(x, y):
        plain = (x + y, x - y, x * y, x // y, x % y, ct.cdiv(x, y), -x, abs(x >> 1))
        bits = (x & y, x | y, x ^ y, x << (y & 7), x >> (y & 7))
        return plain + bits + (ct.minimum(x, y), ct.maximum(x, y)) + comparisons(x, y)

    elementwise(arithmetic, random(64, dtype), random(64, dtype, 1) >> 3 | 1, 21)


@pytest.mark.parametrize("dtype", [np.float16, BF16, np.float32, np.float64])
def test_floats(dtype):
    def arithmetic(x, y):
        plain = (x + y, x - y, x * y, x / y, x * x + y, x % y, -x, abs(x), x**y)
        powers = (ct.exp(x), ct.exp2(x), ct.log(x), ct.log2(x), ct.sqrt(x), ct.rsqrt(x))
        angles = (ct.sin(x), ct.cos(x), ct.tan(x), ct.atan2(x, y), ct.sinh(x), ct.cosh(x))
        others = (
            ct.tanh(x),
            ct.floor(x),
            ct.ceil(x),
            ct.pow(x, (y * 3).astype(ct.int32)),
        )
        extremes = (
            ct.minimum(x, y),
            ct.maximum(x, y),
            ct.maximum(x, y, propagate_nan=True),
        )
        return plain + powers + angles + others + extremes + comparisons(x, y)

    x, y = random((2, 64), dtype)
    x[0], y[1] = np.nan, np.inf
    elementwise(arithmetic, x, y, 34)


def test_roundings():
    def rounded(x, y):
        return (
            ct.add(x, y, rounding_mode=ct.RoundingMode.RZ),
            ct.sub(x, y, rounding_mode=ct.RoundingMode.RM),
            ct.mul(x, y, rounding_mode=ct.RoundingMode.RP, flush_to_zero=True),
            ct.truediv(x, y, rounding_mode=ct.RoundingMode.FULL),
            ct.sqrt(x, rounding_mode=ct.RoundingMode.APPROX),
            ct.exp(x, rounding_mode=ct.RoundingMode.APPROX),
            ct.maximum(x, y, flush_to_zero=True),
            x.astype(ct.float16, rounding_mode=ct.RoundingMode.RZ),
            abs(x).astype(ct.float8_e8m0fnu, rounding_mode=ct.RoundingMode.RP),
        )

    x, y = random((2, 64), np.float32)
    x[0], y[0] = 1e-40, -1
    elementwise(rounded, x, y, 9, arch="sm_100")


def test_conversions():
    floats = (ct.float16, ct.bfloat16, ct.float64, ct.tfloat32, ct.float8_e4m3fn)
    targets = (
        *floats,
        ct.float8_e5m2,
        ct.float4_e2m1fn,
        ct.int8,
        ct.uint32,
        ct.int64,
        ct.bool_,
    )

    def converted(x, y):
        bits = ct.bitcast(x.astype(ct.tfloat32), ct.int32), ct.bitcast(y, ct.float32)
        nibbles = ct.pack_to_bytes(x.astype(ct.float4_e2m1fn))
        packed = (
            ct.unpack_from_bytes(ct.pack_to_bytes(x), ct.int32),
            ct.unpack_from_bytes(nibbles ^ 0x18, ct.float4_e2m1fn),
        )
        of_floats = tuple(x.astype(each) for each in ct.static_iter(targets))
        return (
            bits
            + packed
            + of_floats
            + tuple(y.astype(t) for t in ct.static_iter(targets))
        )

    x = random(64, np.float32) * 10
    x[:2] = 1e30, -np.inf
    elementwise(converted, x, random(64, np.int32) >> 20, 26, np.float64, arch="sm_100")


def test_shapes_reductions_and_scans():
    def last_nonzero(a, b):
        return ct.where(b == 0, a, b)

    def rearranged(x, y):
        box, part = x.reshape((2, 4, 8)), ct.extract(y, ct.bid(0) + 1, 32)
        results = (
            ct.permute(box, (2, 0, 1)),
            ct.cat((part, part * 2), 0),
            ct.insert(x, 1, part),
            box + ct.sum(box, 1, keepdims=True) + ct.max(box) + ct.extract(y, 5, ()),
            box + ct.argmin(box, 0),
            ct.cumsum(box, 2, reverse=True),
            ct.scan(box & 1 * (box >> 3), 2, last_nonzero, 0),
            box + ct.astile((3, 1, 4, 1, 5, 9, 2, 6), dtype=ct.int32),
            ct.where(
                ct.astile((True, False, False, True), dtype=ct.bool_)[:, None], box, 0
            ),
        )
        return tuple(each.reshape((64,)) for each in ct.static_iter(results))

    elementwise(rearranged, *random((2, 64), np.int32), 9)


def test_products_of_integers_and_scaled_floats():
    def products(x, y):
        a, b = x.reshape((32, 32)), y.reshape((32, 32))
        integers = ct.mma(a, b.astype(ct.uint8), ct.ones((32, 32), ct.int32))
        a, b = (a >> 5).astype(ct.float8_e4m3fn), (b >> 5).astype(ct.float8_e4m3fn)
        scales = ct.exp2((ct.arange(32, dtype=ct.int32) % 3).astype(ct.float32))
        scales = scales.astype(ct.float8_e8m0fnu, rounding_mode=ct.RoundingMode.RZ)
        zeros = ct.zeros((32, 32), ct.float32)
        scaled = ct.mma_scaled(a, scales[:, None], b, scales[None, :], zeros)
        return integers.reshape((1024,)), scaled.reshape((1024,))

    elementwise(products, *random((2, 1024), np.int8), 2, np.float32, arch="sm_100")


@pytest.mark.parametrize("version", ["13.3", "13.4"])
def test_views_and_lists(version, either_launcher):
    @ct.kernel
    def kernel(arrays, rows, flags, out):
        x = arrays[ct.bid(0)].slice(0, 1, 9)
        windows = x.tiled_view(
            (4, 8), traversal_steps=(3, 5), padding_mode=ct.PaddingMode.NAN
        )
        tile = windows.load((windows.num_tiles(0) - 1, 1), latency=3, allow_tma=False)
        picked = (ct.load(rows, 0, 4), ct.Slice(2, 8))
        tile = ct.maximum(
            tile, ct.load_advanced_indexing(x, picked, padding_mode=ct.PaddingMode.ZERO)
        )
        ct.store_advanced_indexing(x, picked, tile)
        ct.store(out, (0, ct.bid(0)), tile + ct.load(x, (1, 1), ()), order="F")
        ct.store(
            flags, (ct.bid(0), 0), ct.load(flags, (ct.bid(0), 0), (4, 8)) ^ (tile > 0)
        )

    arrays, rows = [*random((2, 10, 12), np.float32)], np.int32([7, 0, 11, 3])
    flags, out = random((7, 8), np.bool_), np.zeros((13, 4), np.float32)
    both(kernel, arrays, rows, flags, out, grid=(2,), version=version)


def test_atomics(either_launcher):
    @ct.kernel
    def kernel(x, reals, out):
        at = ct.arange(16, dtype=ct.int32)
        ct.grid_dependency_control_wait()
        old = ct.atomic_add(x, at, at) + ct.atomic_max(x, at, 5) + ct.atomic_min(x, at, 9)
        old += (
            ct.atomic_or(x, at, 16) + ct.atomic_and(x, at, 27) + ct.atomic_xor(x, at, at)
        )
        ct.store(out, 0, ct.where(at < x.shape[0], old, ct.atomic_cas(x, at, 17, -1)))
        ct.atomic_cas(reals, 1, ct.atomic_xchg(reals, 0, 2.0), 7.0)
        reals.tiled_view(4).atomic_store_add(1, ct.full(4, 0.5, ct.float32))
        ct.grid_dependency_control_launch_dependents()

    both(kernel, numbered(13), np.ones(6, np.float32), np.zeros(16, np.int32))


@pytest.mark.parametrize("version", ["13.1", "13.2", "13.4"])
def test_control_flow_and_printing(version, capfd):
    @ct.kernel
    def kernel(x, y, limit):
        if ct.bid(0) == ct.num_blocks(0) - 1:
            return
        total, step = ct.zeros(4, ct.int32), 0
        while step < 20:
            step += 1
            for inner in range(step, 9, 2):
                if inner == 5:
                    continue
                total += inner
            if step % 3 == 0:
                if step > limit:
                    break
                continue
            total += ct.load(x if step % 2 else y, 0, 4)
        ct.assert_(total > 0, "a sum is not positive")
        ct.store(y, 0, total)
        ct.printf("%d %5.2f %x\n", total, total / 8, step.astype(ct.int64))

    both(kernel, numbered(4), numbered(4) * 7, 4, grid=(2,), version=version)
    ctypes.CDLL(None).fflush(None)
    native, imported = capfd.readouterr().out.splitlines()
    assert imported == native


def test_offsets_past_32_bits_without_launch_facts(tmp_path):
    @ct.kernel
    def kernel(x, out):
        ct.store(out, (0, 0), ct.load(x, (1, 0), (2, 16)))

    x = np.zeros(3 * 2**30 + 16, np.int8)
    x[2**31 :: 2**30], out = (5, 7), np.zeros((2, 16), np.int8)
    through_cutile.export(kernel, (np.zeros((4, 16), np.int8), out), tmp_path / "k")
    LAUNCH(
        None,
        (1,),
        smalti.load(tmp_path / "k")["kernel"],
        (x, 4, 16, 2**30, 1, out, 2, 16, 16, 1),
    )
    assert out[:, 0].tolist() == [5, 7]


def test_an_error_names_the_line_and_its_callers(tmp_path):
    def huge():
        return ct.arange(2**21, dtype=ct.int32)

    @ct.kernel
    def kernel(out):
        ct.store(out, 0, huge())

    through_cutile.export(kernel, (numbered(4),), tmp_path / "k")
    line = inspect.getsourcelines(huge)[1] + 1
    program = Path(smalti.__file__).with_name("bin") / "smalti-compile"
    result = subprocess.run([program, tmp_path / "k"], capture_output=True, text=True)
    error, *_, caller = result.stderr.splitlines()
    assert re.match(
        rf"{re.escape(__file__)}:{line}:\d+: error: .* more than 1048576", error
    )
    assert re.match(rf"{re.escape(__file__)}:{line + 4}:\d+: note: called from", caller)
