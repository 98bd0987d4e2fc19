"""What the dispatcher finds out about arguments, and when it compiles again."""

import collections
import enum
from types import SimpleNamespace

import numpy as np
import pytest

from handwritten import MlirKernel, add, adder, simt_kernel
from smalti._dispatcher import Parameter
from smalti._facts import ArrayFacts, ScalarFacts, Stride
from smalti._native import launch

OTHER, UNIT, ALIGNED = Stride.OTHER, Stride.UNIT, Stride.ALIGNED


def facts_of(value, **parameter):
    kernel = MlirKernel("", [Parameter("x", **parameter)])
    [facts], _ = kernel._describe((value,))
    return facts


def described(shape, strides=None, address=4096, typestr="<f4"):
    """An array that is only ever described."""
    interface = {"shape": shape, "strides": strides, "typestr": typestr}
    return SimpleNamespace(__array_interface__=interface | {"data": (address, False)})


@pytest.mark.parametrize(
    ("array", "strides", "divisible", "aligned", "wide"),
    [
        (described((3, 8)), (ALIGNED, UNIT), (False, True), True, False),
        (described((4, 7)), (OTHER, UNIT), (False, False), True, False),
        (described((7, 3), (4, 32)), (UNIT, ALIGNED), (False, False), True, False),
        (described((8,), address=4100), (UNIT,), (True,), False, False),
        (described((0, 4)), (ALIGNED, UNIT), (False, True), False, False),
        (described((4, 4), (0, -16)), (OTHER, OTHER), (False, False), True, False),
        (described(()), (), (), True, False),
        (described((2**31 - 2**20 - 1,)), (UNIT,), (False,), True, False),
        (described((2**31,)), (UNIT,), (True,), True, True),
        (described((2**16, 2**15)), (ALIGNED, UNIT), (False, True), True, True),
        (described((1,), (2**40,)), (OTHER,), (False,), True, True),
        (described((2**31,), (0,)), (OTHER,), (False,), True, True),
    ],
)
def test_array_facts(array, strides, divisible, aligned, wide):
    assert facts_of(array) == ArrayFacts("float32", strides, divisible, aligned, wide)


@pytest.mark.parametrize(
    ("value", "wide", "expected"),
    [
        (True, False, ScalarFacts("bool")),
        (np.True_, False, ScalarFacts("bool")),
        (-(2**31), False, ScalarFacts("int32", True)),
        (np.int64(17), False, ScalarFacts("int32")),
        (2**40, True, ScalarFacts("int64", True)),
        (np.float32(16), False, ScalarFacts("float32")),
        (16.0, True, ScalarFacts("float64")),
    ],
)
def test_scalar_facts(value, wide, expected):
    assert facts_of(value, wide=wide) == expected


def test_numpy_scalars_become_python_constants():
    value = facts_of((np.int64(4), (np.float64(0.5),)), constant=True).value
    assert repr(value) == "(4, (0.5,))"


def test_constants_are_told_apart_by_type_and_value():
    Pair = collections.namedtuple("Pair", "a b")
    first, second = enum.IntEnum("First", "A"), enum.IntEnum("Second", "A")
    constants = [1, True, 1.0, 0.0, -0.0, float("nan"), "1", None, 2**70, 2**70 + 1]
    constants += [first.A, second.A, (), (1, 1), (1, 1.0), ((1,), 1), Pair(1, 1)]
    kernel = MlirKernel(simt_kernel([], ""), [Parameter("c", constant=True)])
    for constant in constants * 2:
        launch(None, (1,), kernel, (constant,))
    traced = [facts.value for [facts], _ in kernel.traces]
    assert repr(traced) == repr(constants)


def test_equal_facts_share_a_variant():
    kernel = adder()
    for size, amount in [(8, 1), (12, 2), (7, 1), (8, 16), (4, 5)]:
        x, y = np.arange(size, dtype=np.int32), np.zeros(size, np.int32)
        add(x, y, amount, kernel=kernel)
        np.testing.assert_array_equal(y, x + amount)
    assert len(kernel.traces) == 3


@pytest.mark.parametrize(
    ("x", "y", "overlap"),
    [
        (lambda a: a[:4], lambda a: a[4:], False),
        (lambda a: a[:4], lambda a: a[3:7], True),
        (lambda a: a[3::-1], lambda a: a[:3:-1], False),
        (lambda a: a[4:0:-1], lambda a: a[4:], True),
        (lambda a: np.broadcast_to(a[:1], 4), lambda a: a[4:], False),
        (
            lambda a: a[:4],
            lambda a: np.lib.stride_tricks.as_strided(a[4:], (4,), (0,)),
            True,
        ),
    ],
)
def test_overlap_counts_only_for_written_arrays(x, y, overlap):
    kernel, memory = adder(), np.zeros(8, np.int32)
    add(x(memory), y(memory), kernel=kernel)
    assert kernel.traces[-1][1] == overlap


def test_overlapping_and_disjoint_launches_keep_their_own_variants():
    kernel, x, y = adder(), np.zeros(4, np.int32), np.zeros(4, np.int32)
    for _ in range(2):
        add(x, x, 1, kernel=kernel)
        add(x, y, 1, kernel=kernel)
    assert [overlap for _, overlap in kernel.traces] == [False, True, False]
    assert (x.tolist(), y.tolist()) == ([2] * 4, [3] * 4)
