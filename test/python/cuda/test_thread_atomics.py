"""`cuda.atomic`, on global and on shared memory."""

import functools
import operator

import numpy as np
import pytest

from smalti import cuda

ARITHMETIC = {"add": operator.add, "sub": operator.sub, "max": max, "min": min}
ARITHMETIC |= {"nanmax": max, "nanmin": min}
BITWISE = {"and_": operator.and_, "or_": operator.or_, "xor": operator.xor}


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8", "f4", "f8"])
def test_no_update_is_lost(dtype):
    judges = ARITHMETIC | (BITWISE if dtype[0] != "f" else {})
    updates, element = (
        tuple(getattr(cuda.atomic, x) for x in judges),
        np.dtype(dtype).type,
    )

    @cuda.jit
    def kernel(in_global, from_shared, values):
        i, row = cuda.threadIdx.x, 0
        in_shared = cuda.shared.array(4, element)
        for update in cuda.literal_unroll(updates):
            if i < 4:
                in_shared[i] = 77
            cuda.syncthreads()
            update(in_global, (row, i % 4 - 4), values[i])
            update(in_shared, i % 4, values[i])
            cuda.syncthreads()
            if i < 4:
                from_shared[row, i] = in_shared[i]
            row += 1  # noqa: SIM113

    values = np.random.default_rng(0).integers(-99, 99, 128).astype(dtype)
    results = [np.full((len(judges), 4), 77, dtype) for _ in range(2)]
    kernel[1, 128](*results, values)
    with np.errstate(over="ignore"):
        expected = [
            [functools.reduce(judge, values[i::4], element(77)) for i in range(4)]
            for judge in judges.values()
        ]
    np.testing.assert_array_equal(results, [expected] * 2)


def test_each_thread_gets_another_old_value():
    @cuda.jit
    def kernel(cells, peak, seen):
        i = cuda.grid(1)
        seen[0, i] = cuda.atomic.add(cells, 0, 1)
        seen[1, i] = cuda.atomic.exch(cells, 1, i + 1)
        seen[2, i] = cuda.atomic.cas(cells, 2, 0, i + 1)
        seen[3, i] = cuda.atomic.compare_and_swap(cells[3:], 0, 5)
        seen[4, i] = cuda.atomic.max(peak, 0, 9.0)

    cells, seen = np.zeros(4, np.int64), np.zeros((5, 96), np.int64)
    kernel[3, 32](cells, np.zeros(1), seen)
    assert sorted(seen[0]) == list(range(96))
    assert sorted([*seen[1], cells[1]]) == list(range(97))
    assert [sorted(row) for row in seen[2:]] == [[0] + [x] * 95 for x in (cells[2], 5, 9)]


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
def test_counters_wrap_at_their_limit(dtype):
    @cuda.jit
    def kernel(cells):
        cuda.atomic.inc(cells, 0, 9)
        cuda.atomic.dec(cells, 1, 9)

    cells = np.array([50, 50], dtype)
    kernel[1, 64](cells)
    assert cells.tolist() == [63 % 10, (9 - 63) % 10]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_only_the_nan_variants_replace_a_nan(dtype):
    @cuda.jit
    def kernel(cells, values):
        i = cuda.grid(1)
        cuda.atomic.max(cells, (0, i), values[i])
        cuda.atomic.min(cells, (1, i), values[i])
        cuda.atomic.nanmax(cells, (2, i), values[i])
        cuda.atomic.nanmin(cells, (3, i), values[i])

    cells = np.array([[np.nan, 2, np.nan]] * 4, dtype)
    kernel[1, 3](cells, np.array([1, np.nan, np.nan], dtype))
    np.testing.assert_array_equal(cells, [[np.nan, 2, np.nan]] * 2 + [[1, 2, np.nan]] * 2)


def test_a_spin_lock_protects_a_sum():
    @cuda.jit
    def kernel(lock, total):
        while cuda.atomic.compare_and_swap(lock, 0, 1) != 0:
            pass
        cuda.threadfence()
        total[0] += 1
        cuda.threadfence()
        cuda.atomic.exch(lock, 0, 0)

    total = np.zeros(1, np.int64)
    kernel[4, 8](np.zeros(1, np.int32), total)
    assert total[0] == 32
