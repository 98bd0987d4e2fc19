"""Atomics, and blocks that wait for each other."""

import numpy as np
import pytest

import smalti.tile as ct
from tile_support import FLOATS, assert_same, numbered, random, run

WORDS = [np.int32, np.uint32, np.int64, np.uint64]
UPDATES = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "xchg": lambda old, new: new,
}


@pytest.mark.parametrize("dtype", WORDS)
def test_updates_return_the_old_value(dtype):
    @ct.kernel
    def update(x, values, old):
        index = ct.arange(64, dtype=ct.int32)
        for row, name in ct.static_iter(enumerate(UPDATES)):
            atomic = getattr(ct, f"atomic_{name}")
            ct.scatter(old, (row, index), atomic(x, (row, index), ct.load(values, 0, 64)))

    start, values = random((7, 50), dtype), random(50, dtype, seed=1)
    x, old = start.copy(), np.zeros_like(start)
    run(update, x, values, old)
    assert_same(old, start)
    assert_same(
        x, [op(row, values) for op, row in zip(UPDATES.values(), start, strict=True)]
    )


@pytest.mark.parametrize(
    ("dtype", "scope"), [*zip(WORDS, list(ct.MemoryScope)[1:], strict=True)]
)
def test_every_update_through_views_and_raw_memory(dtype, scope):
    @ct.kernel
    def update(x, y, values):
        tile, index = ct.load(values, 0, 16), ct.arange(16, dtype=ct.int32)
        view, raw = x.tiled_view((1, 16)), y.get_raw_memory()
        for row, name in ct.static_iter(enumerate(UPDATES)):
            atomic = getattr(raw, f"atomic_{name}_offset")
            atomic(row * 10 + index, tile, mask=index < 10, memory_scope=scope)
            if name != "xchg":
                getattr(view, f"atomic_store_{name}")((row, 0), tile)

    start, values = random((7, 10), dtype), random(10, dtype, seed=1)
    x, y = start.copy(), start.copy()
    run(update, x, y, values)
    expected = [op(row, values) for op, row in zip(UPDATES.values(), start, strict=True)]
    assert_same(x, [*expected[:-1], start[-1]])
    assert_same(y, expected)


@pytest.mark.parametrize("dtype", [np.int32, np.uint64, *FLOATS])
def test_histogram(dtype):
    @ct.kernel
    def histogram(keys, counts):
        ct.atomic_add(
            counts, ct.load(keys, ct.bid(0), 128), 1, memory_order=ct.MemoryOrder.RELAXED
        )

    keys = np.random.default_rng(0).integers(-2, 18, 1024, np.int32)
    counts = np.zeros(15, dtype)
    run(histogram, keys, counts, grid=(8,))
    assert_same(counts, [(keys == key).sum() for key in range(15)])


@pytest.mark.parametrize("dtype", [np.int32, np.uint64, np.float32, np.float64])
def test_compare_and_swap(dtype):
    @ct.kernel
    def swap(x, old):
        index = ct.arange(8, dtype=ct.int32)
        ct.store(old, 0, ct.atomic_cas(x, index, 2, (index + 10).astype(x.dtype)))
        ct.atomic_xchg(x, 0, 7)

    x, old = np.array([1, 2, 3, 2, 2, 0], dtype), np.zeros(8, dtype)
    run(swap, x, old)
    assert_same(x, [7, 11, 3, 13, 14, 0])
    assert_same(old, [1, 2, 3, 2, 2, 0, 2, 2])


def test_small_atomics_run_once_for_a_block():
    @ct.kernel
    def draw(counter, tickets):
        ticket = ct.atomic_add(counter, 0, 1)
        ct.store(tickets, (ticket, 0), ct.full((1, 256), ticket, ct.int32))
        ct.atomic_add(counter, 1 + ct.arange(2, dtype=ct.int32), 1)

    counter, tickets = np.zeros(3, np.int32), np.full((20, 256), -1, np.int32)
    run(draw, counter, tickets, grid=(20,))
    assert_same(counter, [20] * 3)
    assert (tickets == np.arange(20)[:, None]).all()


def test_spin_lock_guards_plain_accesses():
    @ct.kernel
    def accumulate(lock, total):
        while ct.atomic_cas(lock, 0, 0, 1, memory_order=ct.MemoryOrder.ACQUIRE) == 1:
            pass
        ct.store(total, 0, ct.load(total, 0, 256) + ct.bid(0))
        ct.atomic_xchg(lock, 0, 0, memory_order=ct.MemoryOrder.RELEASE)

    lock, total = np.zeros(1, np.int32), np.zeros(256, np.int32)
    run(accumulate, lock, total, grid=(24,))
    assert (total == sum(range(24))).all()


def test_flag_passes_a_tile_down_a_chain():
    @ct.kernel
    def chain(counter, ready, x):
        scope = ct.MemoryScope.DEVICE
        me = ct.atomic_add(counter, 0, 1)
        while me > 0 and not ct.load(
            ready, me - 1, (), memory_order=ct.MemoryOrder.ACQUIRE, memory_scope=scope
        ):
            pass
        ct.store(
            x, (me, 0), ct.load(x, (me, 0), (1, 128)) + ct.load(x, (me - 1, 0), (1, 128))
        )
        ct.store(ready, me, 1, memory_order=ct.MemoryOrder.RELEASE, memory_scope=scope)

    x = numbered(12, 128)
    run(chain, np.zeros(1, np.int32), np.zeros(12, np.int32), x, grid=(12,))
    assert_same(x, numbered(12, 128).cumsum(0))


def test_views_and_raw_memory():
    @ct.kernel
    def update(x, y, z):
        x.tiled_view((4, 8)).atomic_store_add((1, 0), ct.arange(8, dtype=ct.int32))
        y.tiled_view(4).atomic_store_max(0, ct.bid(0))
        index, raw = ct.arange(4, dtype=ct.int32), z.get_raw_memory()
        raw.atomic_or_offset(index, 1 << ct.bid(0), mask=index < 2)
        raw.atomic_cas_offset(index, 0, 9, mask=index == 3)

    x, y, z = np.zeros((6, 5), np.float32), np.ones(5, np.int32), np.zeros(4, np.int32)
    run(update, x, y, z, grid=(3,))
    assert_same(x, np.outer([0, 0, 0, 0, 3, 3], np.arange(5)))
    assert_same(y, [2, 2, 2, 2, 1])
    assert_same(z, [7, 7, 0, 9])
