"""A plain matmul, over every instruction and every way of feeding it."""

import ml_dtypes
import numpy as np
import pytest

import smalti.tile as ct
from products import BF16, assert_product, exact, random, run

Int = ct.Constant[int]


@ct.kernel
def matmul(a, b, c, tm: Int, tn: Int, tk: Int, tf32: ct.Constant[bool]):
    i, j = ct.bid(0), ct.bid(1)
    acc = ct.zeros((tm, tn), c.dtype)
    for k in range(ct.cdiv(a.shape[1], tk)):
        x, y = ct.load(a, (i, k), (tm, tk)), ct.load(b, (k, j), (tk, tn))
        if tf32:
            x, y = x.astype(ct.tfloat32), y.astype(ct.tfloat32)
        acc = ct.mma(x, y, acc)
    ct.store(c, (i, j), acc)


def check(size, tile, dtype=np.float16, order="nnn", out=np.float32, **hints):
    m, n, k = size
    a, b, c = (
        random(shape[::-1], kind).T if letter == "t" else random(shape, kind)
        for shape, kind, letter in zip(
            [(m, k), (k, n), (m, n)], [dtype, dtype, out], order, strict=True
        )
    )
    coarsest = hints.pop("coarsest", None)
    grid = (ct.cdiv(m, tile[0]), ct.cdiv(n, tile[1]))
    explain = run(matmul, grid, a, b, c, *tile, coarsest == "tfloat32", **hints)
    assert_product(c, exact(a) @ exact(b), k, coarsest)
    return explain


@pytest.mark.parametrize("order", ["nnn", "ntn", "tnn", "ttt"])
def test_operand_orders(arch, order):
    report = check((264, 392, 200), (128, 128, 64), BF16, order)()
    expected = ["wgmma", "load: TMA", "store: TMA"]
    for word in expected if arch == "sm_90" else ["mma.sync", "cp.async"]:
        assert word in report


@pytest.mark.parametrize(
    "tile",
    [
        (128, 256, 64),
        (256, 128, 32),
        (64, 64, 16),
        (64, 512, 32),
        (64, 8, 128),
        (192, 176, 48),
        (128, 96, 96),
        (96, 64, 32),
        (16, 64, 64),
        (32, 16, 32),
        (8, 8, 8),
        (1, 32, 4),
    ],
    ids=str,
)
@pytest.mark.parametrize("order", ["nnn", "ttn"])
def test_tile_shapes(tile, order):
    check((2 * tile[0] + 8, tile[1] + 24, 3 * tile[2] + 8), tile, order=order)


@pytest.mark.parametrize("tile", [(128, 64, 32), (48, 80, 48), (16, 8, 16)], ids=str)
def test_tile_shapes_on_the_portable_path(monkeypatch, tile):
    monkeypatch.setenv("SMALTI_ARCH", "sm_80")
    check((2 * tile[0] + 8, tile[1] + 24, 3 * tile[2] + 8), tile)


@pytest.mark.parametrize("order", ["nnn", "ntn"])
@pytest.mark.parametrize(
    ("dtype", "out", "coarsest"),
    [
        (np.float16, np.float16, None),
        (np.float32, np.float32, "tfloat32"),
        (np.float32, np.float32, None),
        (np.float64, np.float64, None),
        (np.int8, np.int32, None),
        (np.uint8, np.int32, None),
        # Hopper adds up 8-bit floats with about as many bits as float16 has.
        (ml_dtypes.float8_e4m3fn, np.float32, "float16"),
        (ml_dtypes.float8_e5m2, np.float32, "float16"),
    ],
)
def test_types(arch, dtype, out, coarsest, order):
    report = check((80, 96, 160), (64, 64, 32), dtype, order, out, coarsest=coarsest)()
    if dtype is np.float32 and not coarsest:
        assert "multiply-adds" in report
    elif arch == "sm_90" and dtype is not np.float64:
        assert "wgmma" in report
    else:
        assert "mma.sync" in report


@pytest.mark.parametrize("order", ["nnn", "ttt"])
def test_sizes_that_align_nothing(arch, order):
    check((1000, 777, 333), (128, 128, 64), order=order)


def test_operands_with_no_contiguous_dimension():
    a, b = random((100, 140))[::-1, ::2], random((140, 270))[::2, ::3]
    c = random((200, 180), np.float32)[::2, ::2]
    run(matmul, (2, 2), a, b, c, 64, 64, 32, False)
    assert_product(c, exact(a) @ exact(b), 70)


@pytest.mark.parametrize("depth", [8, 64, 1024])
def test_rings_shorter_and_longer_than_the_loop(depth):
    check((384, 768, depth), (128, 256, 64))


def test_a_loop_that_never_runs():
    @ct.kernel
    def kernel(a, c, steps):
        acc = ct.full((64, 64), 3, ct.float32)
        for k in range(steps):
            x = ct.load(a, (0, k), (64, 64))
            acc = ct.mma(x, x, acc)
        ct.store(c, (ct.bid(0), 0), acc)

    c = random((640, 64), np.float32)
    run(kernel, (10,), random((64, 64)), c, 0)
    np.testing.assert_array_equal(c, 3)


@pytest.mark.parametrize(
    "hints",
    [
        {"occupancy": 2},
        {"occupancy": 16},
        {"num_ctas": 1},
        {"num_ctas": 2},
        {"num_worker_warps": 4},
        {"num_worker_warps": 8},
    ],
    ids=str,
)
def test_hints_change_no_result(hints):
    check((600, 300, 200), (128, 128, 64), BF16, "ntn", **hints)


def test_tiles_too_large_for_shared_memory_are_refused():
    a = random((256, 256), np.float64)
    with pytest.raises(ct.TileError, match="bytes of shared memory") as error:
        run(matmul, (1, 1), a, a, a.copy(), 256, 256, 256, False)
    assert "test_products.py" in str(error.value)
