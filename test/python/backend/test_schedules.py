"""Kernels around a matmul, written in the ways that stress its schedule."""

import numpy as np
import pytest

import smalti
import smalti.tile as ct
from products import assert_product, exact, random, run
from tolerances import assert_close

Int = ct.Constant[int]


def multiply(a, b, i, j, first, last, tm, tn):
    acc = ct.zeros((tm, tn), ct.float32)
    for k in range(first, last):
        acc = ct.mma(ct.load(a, (i, k), (tm, 64)), ct.load(b, (k, j), (64, tn)), acc)
    return acc


def operands(m=384, n=512, k=192):
    a, b = random((m, k)), random((k, n))
    return a, b, random((m, n), np.float32), exact(a) @ exact(b)


@pytest.mark.parametrize("blocks", [1, 2, 5, 16])
def test_a_loop_that_the_user_made_persistent(arch, blocks):
    @ct.kernel
    def kernel(a, b, c):
        rows, columns = ct.cdiv(c.shape[0], 128), ct.cdiv(c.shape[1], 128)
        for tile in range(ct.bid(0), rows * columns, ct.num_blocks(0)):
            i, j = tile % rows, tile // rows
            ct.store(c, (i, j), multiply(a, b, i, j, 0, 3, 128, 128))

    a, b, c, expected = operands()
    report = run(kernel, (blocks,), a, b, c, num_ctas=2)()
    assert_product(c, expected, 192)
    assert "stages" in report
    assert ("multicast" in report) == (arch == "sm_90")


@pytest.mark.parametrize("grid", [(1, 1, 1), (3, 1, 1), (19, 3, 1), (5, 2, 3)])
@pytest.mark.parametrize("num_ctas", [1, 2])
def test_block_indices_stay_logical_and_each_block_runs_once(grid, num_ctas):
    @ct.kernel
    def kernel(a, b, counts):
        i, j, z = ct.bid(0), ct.bid(1), ct.bid(2)
        total = ct.sum(multiply(a, b, i, j, 0, 2, 64, 64)).astype(ct.int32)
        extents = ct.num_blocks(0) + 100 * ct.num_blocks(1) + 1000 * ct.num_blocks(2)
        ct.atomic_add(counts, (i, j, z), total + extents)

    a = random((64 * grid[0], 128), np.int8).astype(np.float16) // 32
    b = random((128, 64 * grid[1]), np.int8).astype(np.float16) // 32
    counts = np.zeros(grid, np.int32)
    report = run(kernel, grid, a, b, counts, num_ctas=num_ctas)()
    sums = (exact(a) @ exact(b)).reshape(grid[0], 64, grid[1], 64).sum((1, 3))
    expected = sums[..., None] + np.dot(grid, [1, 100, 1000])
    np.testing.assert_array_equal(counts, np.broadcast_to(expected, grid))
    assert "persistent" in report
    assert ("clusters of two" in report) == (num_ctas == 2)


@pytest.mark.parametrize("blocks", [1, 3, 5, 8, 13, 300])
def test_blocks_of_growing_length(blocks):
    @ct.kernel
    def kernel(a, b, c):
        i = ct.bid(0)
        product = multiply(a, b, i, 0, 0, i % 4, 64, 64)
        ct.store(c, (i, 0), ct.load(c, (i, 0), (64, 64)) + product)

    a, b, c, _ = operands(64 * blocks, 64, 192)
    used = np.arange(192) // 64 < np.arange(64 * blocks)[:, None] // 64 % 4
    expected = c + exact(a) * used @ exact(b)
    report = run(kernel, (blocks,), a, b, c)()
    assert_product(c, expected, 192)
    assert "a long one and a short one" in report


def test_while_loops(arch):
    @ct.kernel
    def kernel(a, b, c, stop):
        acc, k = ct.zeros((64, 64), ct.float32), 0
        while k < 5 and ct.load(stop, (k,), ()) == 0:
            x, y = ct.load(a, (0, k), (64, 64)), ct.load(b, (k, 0), (64, 64))
            acc = ct.mma(x, y, acc)
            k += 1
        ct.store(c, (0, 0), acc)

    a, b, c, _ = operands(64, 64, 320)
    report = run(kernel, (1,), a, b, c, np.array([0, 0, 0, 1, 0], np.int32))()
    assert_product(c, exact(a[:, :192]) @ exact(b[:192]), 192)
    assert "stages" in report


def test_a_loop_that_its_own_result_ends():
    @ct.kernel
    def kernel(a, c):
        acc = ct.zeros((64, 64), ct.float32)
        while ct.max(acc) < 200:
            x = ct.load(a, (0, 0), (64, 64))
            acc = ct.mma(x, x, acc)
        ct.store(c, (0, 0), acc)

    a, c = np.ones((64, 64), np.float16), random((64, 64), np.float32)
    run(kernel, (1,), a, c)
    np.testing.assert_array_equal(c, 256)


def test_steps_that_are_skipped(arch):
    @ct.kernel
    def kernel(a, b, c, wanted):
        acc = ct.zeros((128, 64), ct.float32)
        for k in range(wanted.shape[0]):
            if ct.load(wanted, (k,), ()) != 0:
                x, y = ct.load(a, (0, k), (128, 64)), ct.load(b, (k, 0), (64, 64))
                acc = ct.mma(x, y, acc)
        ct.store(c, (0, 0), acc)

    wanted = np.array([0, 1, 1, 0, 0, 1] * 4, np.int32)
    a, b, c, _ = operands(128, 64, 64 * wanted.size)
    run(kernel, (1,), a, b, c, wanted)
    assert_product(c, exact(a) * wanted.repeat(64) @ exact(b), 768)


def test_split_depth_under_a_lock_is_not_reordered():
    @ct.kernel
    def kernel(a, b, c, turns):
        i, part = ct.bid(1), ct.bid(0)
        acc = multiply(a, b, i, 0, 2 * part, 2 * part + 2, 64, 64)
        while ct.atomic_cas(turns, i, 0, 1, memory_order=ct.MemoryOrder.ACQUIRE):
            pass
        ct.store(c, (i, 0), ct.load(c, (i, 0), (64, 64)) + acc)
        ct.atomic_xchg(turns, i, 0, memory_order=ct.MemoryOrder.RELEASE)

    a, b, c, expected = operands(192, 64, 512)
    expected += c
    report = run(kernel, (4, 3), a, b, c, np.zeros(3, np.int32))()
    assert_product(c, expected, 512)
    assert "persistent" not in report
    assert "load: TMA" in report


def test_operands_that_the_kernel_writes_are_not_prefetched():
    @ct.kernel
    def kernel(x, w):
        for k in range(3):
            y = ct.load(x, (k, 0), (64, 64)) @ ct.load(w, (0, 0), (64, 64))
            ct.store(x, (k + 1, 0), y)

    x, w = random((256, 64)), np.eye(64, dtype=np.float16)[::-1].copy()
    first = x[:64].copy()
    report = run(kernel, (1,), x, w)()
    np.testing.assert_array_equal(x[192:], first[:, ::-1])
    assert "the kernel writes this memory" in report


@pytest.mark.parametrize("side", ["left", "right"])
def test_dequantized_factors_stay_pipelined(arch, side):
    @ct.kernel
    def kernel(q, scales, x, c, left: ct.Constant[bool]):
        acc = ct.zeros((128, 128), ct.float32)
        for k in range(ct.cdiv(q.shape[1], 64)):
            scale = ct.load(scales, (k, 0), (1, 128)).transpose()
            w = ct.load(q, (0, k), (128, 64)).astype(ct.float16) * scale
            y = ct.load(x, (0, k), (128, 64))
            acc = ct.mma(w, y.transpose(), acc) if left else ct.mma(y, w.transpose(), acc)
        ct.store(c, (0, 0), acc)

    q, x = random((128, 320), np.int8), random((128, 320))
    scales, c = random((5, 128)) / np.float16(64), random((128, 128), np.float32)
    report = run(kernel, (1,), q, scales, x, c, side == "left")()
    expected = exact(q * scales.T.repeat(64, 1)) @ exact(x).T
    assert_product(c, expected if side == "left" else expected.T, 320)
    assert "not prefetched" not in report


def test_gathered_rows_stay_pipelined(arch):
    @ct.kernel
    def kernel(a, b, c, rows):
        picked = ct.load(rows, (ct.bid(0),), (128,))[:, None]
        acc = ct.zeros((128, 128), ct.float32)
        for k in range(ct.cdiv(a.shape[1], 64)):
            x = ct.gather(a, (picked, k * 64 + ct.arange(64, dtype=ct.int32)[None, :]))
            acc = ct.mma(x, ct.load(b, (k, 0), (64, 128)), acc)
        ct.scatter(c, (picked, ct.arange(128, dtype=ct.int32)[None, :]), acc)

    a, b, c, expected = operands(700, 128, 200)
    rows = np.random.default_rng(0).permutation(768).astype(np.int32)
    report = run(kernel, (6,), a, b, c, rows, num_ctas=2)()
    assert_product(c, expected, 200)
    assert "cp.async" in report


@pytest.mark.parametrize("batch", [1, 2, 4])
def test_batched_tiles(arch, batch):
    @ct.kernel
    def kernel(a, b, c, n: Int):
        acc = ct.zeros((n, 64, 32), ct.float32)
        for k in range(3):
            x = ct.load(a, (ct.bid(0), 0, k), (n, 64, 32))
            acc = ct.mma(x, ct.load(b, (ct.bid(0), k, 0), (n, 32, 32)), acc)
        ct.store(c, (ct.bid(0), 0, 0), acc)

    a, b = random((7, 64, 96)), random((7, 96, 32))
    c = random((7, 64, 32), np.float32)
    report = run(kernel, (ct.cdiv(7, batch),), a, b, c, batch)()
    assert_product(c, exact(a) @ exact(b), 96)
    assert "stages" in report


def test_two_products_that_share_a_factor(arch):
    @ct.kernel
    def kernel(a, gate, up, bias, c):
        g = u = ct.zeros((128, 64), ct.float32)
        for k in range(3):
            x = ct.load(a, (ct.bid(0), k), (128, 64))
            g = ct.mma(x, ct.load(gate, (k, 0), (64, 64)), g)
            u = ct.mma(x, ct.load(up, (k, 0), (64, 64)), u)
        ct.store(c, (ct.bid(0), 0), ct.maximum(g, 0) + u + ct.load(bias, (0,), (64,)))

    a, gate, c, g = operands(900, 64, 192)
    up, bias = random((192, 64), seed=1), random((64,), np.float32)
    run(kernel, (8,), a, gate, up, bias, c)
    assert_product(c, np.maximum(g, 0) + exact(a) @ exact(up) + bias, 384)


@pytest.mark.parametrize("steps", [0, 1, 2, 7])
@pytest.mark.parametrize("rows", [64, 128, 192])
def test_a_slot_that_both_chained_products_read(steps, rows):
    @ct.kernel
    def kernel(q, k, c, steps, rows: Int):
        x = ct.load(q, (ct.bid(0), 0), (rows, 64))
        acc = ct.zeros((rows, 64), ct.float32)
        for j in range(steps):
            y = ct.load(k, (j, 0), (64, 64))
            s = ct.mma(x, y.transpose(), ct.zeros((rows, 64), ct.float32))
            acc = ct.mma(ct.tanh(s / 8).astype(ct.float16), y, acc * 0.5)
        ct.store(c, (ct.bid(0), 0), acc)

    q, k = random((rows * 9, 64)), random((448, 64))
    c, expected = random(q.shape, np.float32), np.zeros(q.shape)
    report = run(kernel, (9,), q, k, c, steps, rows)()
    for y in exact(k).reshape(7, 64, 64)[:steps]:
        expected = expected * 0.5 + np.tanh(exact(q) @ y.T / 8) @ y
    assert_close(c, expected, dtype=np.float16, scale=8)
    assert "beside the previous step" in report


@pytest.mark.parametrize("start", [0, -70, 2**31 - 200])
def test_guarded_masks_are_exact_even_where_indices_wrap(start):
    @ct.kernel
    def kernel(a, c, start):
        rows = start + 128 + ct.arange(64, dtype=ct.int32)[:, None]
        for j in range(6):
            x = ct.load(a, (0, j), (64, 64))
            columns = start + j * 64 + ct.arange(64, dtype=ct.int32)[None, :]
            s = ct.mma(x, x, ct.zeros((64, 64), ct.float32))
            inside = (columns <= rows + 8) & ~(rows - columns > 150)
            ct.store(c, (0, j), ct.where(inside, s, -1.0))

    a, c = np.ones((64, 384), np.float16), random((64, 384), np.float32)
    report = run(kernel, (1,), a, c, start)()
    rows = (start + 128 + np.arange(64)).astype(np.int32)[:, None]
    columns = (start + np.arange(384)).astype(np.int32)
    inside = (columns <= rows + 8) & ~(rows - columns > 150)
    np.testing.assert_array_equal(c, np.where(inside, 64, -1))
    assert "mask: skipped" in report


@pytest.mark.parametrize(
    ("latency", "allow_tma", "expected"),
    [(1, True, "load: TMA, 2 stages"), (3, False, "load: cp.async, 4 stages")],
)
def test_hints_on_loads(monkeypatch, latency, allow_tma, expected):
    @ct.kernel
    def kernel(a, b, c):
        acc = ct.zeros((64, 64), ct.float32)
        for k in range(6):
            x = ct.load(a, (0, k), (64, 64), latency=latency, allow_tma=allow_tma)
            y = ct.load(b, (k, 0), (64, 64), latency=latency, allow_tma=allow_tma)
            acc = ct.mma(x, y, acc)
        ct.store(c, (0, 0), acc, allow_tma=allow_tma)

    monkeypatch.setenv("SMALTI_ARCH", "sm_90")
    a, b, c, product = operands(64, 64, 384)
    report = run(kernel, (1,), a, b, c)()
    assert_product(c, product, 384)
    assert expected in report
    assert ("store: TMA" in report) == allow_tma


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2), (2, 0, 1)], ids=str)
def test_a_batch_of_products_goes_in_bands_whatever_its_axis(axes):
    @ct.kernel
    def batched(a, b, out):
        batch, i, j = ct.bid(axes[0]), ct.bid(axes[1]), ct.bid(axes[2])
        total = ct.zeros((64, 64), ct.float32)
        for k in range(ct.num_tiles(a, 2, (1, 64, 64))):
            x = ct.load(a, (batch, i, k), (1, 64, 64)).reshape((64, 64))
            y = ct.load(b, (batch, k, j), (1, 64, 64)).reshape((64, 64))
            total = ct.mma(x, y, total)
        ct.store(out, (batch, i, j), total[None])

    rng = np.random.default_rng(0)
    a, b = (rng.integers(0, 3, s).astype("e") for s in [(2, 600, 72), (2, 72, 136)])
    out = np.zeros((2, 600, 136), np.float32)
    ct.launch(
        None, tuple(np.array([2, 10, 3])[np.argsort(axes)].tolist()), batched, (a, b, out)
    )
    assert np.array_equal(out, a.astype("f") @ b.astype("f"))
    assert "in bands" in smalti.compile(batched, (a, b, out), arch="sm_90").explain()
