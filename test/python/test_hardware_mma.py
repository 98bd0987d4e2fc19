"""Checks the tensor cores' ops against NumPy, on either device.

Fragments and shared-memory layouts are given here as CuTe gives them, by shape
and stride, which is independent of how the emulator computes them.
"""

import numpy as np
import pytest

from simt_text import DTYPES, fill_shared, load, names, run, store, swizzled, types

TYPES = [
    ("f16", "f16"),
    ("bf16", "bf16"),
    ("tf32", "tf32"),
    ("e4m3", "e5m2"),
    ("e5m2", "e4m3"),
    ("s8", "u8"),
    ("u8", "s8"),
]


def layout(*modes):
    """The offsets of a layout whose two modes are each (shape, stride)."""
    first, second = (
        np.dot(stride, np.unravel_index(np.arange(np.prod(shape)), shape, order="F"))
        for shape, stride in modes
    )
    return first[:, None] + second


def fragment(matrix, threads, values):
    """Each thread's values, where the layout indexes `matrix` by columns."""
    return matrix.ravel(order="F")[layout(threads, values)]


def a_fragment(a):
    m, per_word = len(a), 4 // a.itemsize
    threads = (4, 8, m // 16), (m * per_word, 1, 16)
    return fragment(a, threads, ((per_word, 2, 2), (m, 8, 4 * m * per_word)))


def c_fragment(c):
    m, n = c.shape
    threads = (4, 8, m // 16), (2 * m, 1, 16)
    return fragment(c, threads, ((2, 2, n // 8), (m, 8, 8 * m)))


def operands(a_type, b_type, m, n):
    """A, the transpose of B, C and the result, all exact in every format."""
    random = np.random.default_rng(3)
    k = 32 // np.dtype(DTYPES[a_type]).itemsize
    integral = a_type in ("s8", "u8")
    a, b = (
        random.integers(*((0, 256) if integral else (-4, 5)), (rows, k)).astype(dtype)
        for rows, dtype in [(m, DTYPES[a_type]), (n, DTYPES[b_type])]
    )
    c = random.integers(-99, 99, (m, n)).astype(np.int32 if integral else np.float32)
    return a, b, c, a.astype(float) @ b.astype(float).T + c


@pytest.mark.parametrize(("a_type", "b_type"), TYPES)
def test_mma_sync(a_type, b_type):
    a, b, c, expected = operands(a_type, b_type, 16, 8)
    per_word = 4 // b.itemsize
    b = fragment(b, ((4, 8), (8 * per_word, 1)), ((per_word, 2), (8, 32 * per_word)))
    sums = "i32" if c.dtype == np.int32 else "f32"
    body = f"""{load("a", "i32", 4)} {load("b", "i32", 2)} {load("z", sums, 4)}
        {names("d", 4)} = simt.mma_sync {a_type}({names("a", 4)}) {b_type}(%b0, %b1)
            ({names("z", 4)}) : ({types("i32", 4)}), (i32, i32), ({types(sums, 4)})
        {store("d", sums, 4)}"""
    d = np.zeros((32, 4), c.dtype)
    run(body, a=a_fragment(a), b=b, z=c_fragment(c), d=d)
    np.testing.assert_array_equal(d, c_fragment(expected))


def test_mma_sync_f64():
    random = np.random.default_rng(4)
    a, b, c = (random.normal(size=(8, n)) for n in (4, 4, 8))
    body = f"""{load("a", "f64")} {load("b", "f64")} {load("z", "f64", 2)}
        %d0, %d1 = simt.mma_sync f64(%a0) f64(%b0) (%z0, %z1)
            : (f64), (f64), (f64, f64)
        {store("d", "f64", 2)}"""
    d = np.zeros((32, 2))
    run(body, a=a.ravel(), b=b.ravel(), z=c.reshape(32, 2), d=d)
    np.testing.assert_allclose(d.reshape(8, 8), a @ b.T + c, atol=1e-14)


def place(image, start, matrix, swizzle, transposed):
    """Lays `matrix` out from byte `start`, and returns its descriptor."""
    rows, k = matrix.shape
    size = matrix.itemsize
    t, w = 16 // size, max(swizzle // 16, 1)
    # Apart by more than they need be, so that neither can pass for the other.
    leading, stride = 3072, 1024
    if not transposed:
        leading, stride = 128, 2048
        second_half = t if swizzle else leading // size
        modes = ((8, rows // 8), (w * t, stride // size)), ((t, 2), (1, second_half))
        # A step along K within the swizzled row.
        start += max(swizzle - 32, 0)
    else:
        if not swizzle:
            leading, stride = stride, leading
        along_mn, along_k = (leading, stride) if swizzle else (stride, leading)
        modes = (
            ((t, w, -(-rows // (t * w))), (1, t, along_mn // size)),
            ((8, k // 8), (w * t, along_k // size)),
        )
    offsets = swizzled(start + layout(*modes)[:rows] * size, swizzle)
    image.view(matrix.dtype)[offsets // size] = matrix
    mode = {0: 0, 128: 1, 64: 2, 32: 3}[swizzle]
    return start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | mode << 62


# Adds the shared window's base to a descriptor's address.
REBASE = """
    %.window = arith.andi %smem, %c262143 : i32
    %.units = arith.shrui %.window, %c4 : i32
    %base = arith.extui %.units : i32 to i64\n"""


def check_wgmma(a_type, b_type, n, a_mode, b_mode, accumulate=True):
    """A mode is "k" or "mn", for the contiguous dimension, or "registers"."""
    a, b, c, expected = operands(a_type, b_type, 64, n)
    count, sums = n // 2, "i32" if c.dtype == np.int32 else "f32"
    accumulator = f"!simt.accumulator<{count} x {sums}>"
    b_start, size = 24 << 10, 96 << 10
    a_text = f"{names('pinned', 4)} : {types('i32', 4)}"
    begin = f"%start = simt.wgmma_begin {names('z', count)} : {accumulator}"
    body = f"""{fill_shared("image", size, 128)} {REBASE}
        {load("bits", "i64", 2)} {load("a", "i32", 4)} {load("z", sums, count)}
        %left = arith.addi %bits0, %base : i64
        %right = arith.addi %bits1, %base : i64
        {names("pinned", 4)} = simt.pin {names("a", 4)} : {types("i32", 4)}
        {begin if accumulate else ""}
        simt.wgmma_fence
        %sum = simt.wgmma {a_type}({a_text if a_mode == "registers" else "%left : i64"})
            {b_type}(%right) {"into %start" if accumulate else ""}
            {"transpose_a" * (a_mode == "mn")} {"transpose_b" * (b_mode == "mn")}
            : {accumulator}
        simt.wgmma_commit
        simt.wgmma_wait 0
        {names("d", count)} = simt.wgmma_end %sum : {accumulator}
        {store("d", sums, count)}"""
    for swizzle in (0, 32, 64, 128):
        image = np.full(size, 0x3C, np.uint8)
        bits = np.empty((128, 2), np.uint64)
        bits[:, 0] = place(image, 0, a, swizzle, a_mode == "mn")
        bits[:, 1] = place(image, b_start, b, swizzle, b_mode == "mn")
        d = np.zeros((128, count), c.dtype)
        inputs = {"image": image, "bits": bits, "a": a_fragment(a), "z": c_fragment(c)}
        run(body, threads=128, shared=size, d=d, **inputs)
        np.testing.assert_array_equal(
            d, c_fragment(expected if accumulate else expected - c), f"{swizzle=}"
        )


@pytest.mark.parametrize("a_mode", ["k", "registers"])
@pytest.mark.parametrize(("a_type", "b_type"), TYPES)
def test_wgmma_types(a_type, b_type, a_mode):
    check_wgmma(a_type, b_type, 32, a_mode, "k")


@pytest.mark.parametrize(
    ("n", "a_mode", "b_mode"),
    [(8, "mn", "k"), (128, "k", "mn"), (176, "mn", "mn"), (64, "registers", "mn")],
)
def test_wgmma_transposed(n, a_mode, b_mode):
    check_wgmma("bf16", "bf16", n, a_mode, b_mode)


def test_wgmma_from_zero():
    check_wgmma("f16", "f16", 256, "k", "k", accumulate=False)


def ring_matmul(a, b, stages=3):
    """A times the transpose of B, in tiles of 128 by 128: a producer feeds two
    warpgroups through a ring. Gives each thread's accumulator, block by block."""
    across, steps = len(b) // 128, a.shape[1] // 64
    full, empty = stages << 15, (stages << 15) + 64
    accumulator = "!simt.accumulator<64 x f32>"
    slot = f"""
        %slot = arith.remui %step, %c{stages} : i32
        %round = arith.divui %step, %c{stages} : i32
        %parity = arith.andi %round, %c1 : i32
        %slot8 = arith.muli %slot, %c8 : i32
        %full = arith.addi %s{full}, %slot8 : i32
        %empty = arith.addi %s{empty}, %slot8 : i32
        %offset = arith.muli %slot, %c32768 : i32"""
    inits = "".join(
        f"""simt.mbarrier_init %s{full + 8 * i}, 1 if %first
            simt.mbarrier_init %s{empty + 8 * i}, 2 if %first\n"""
        for i in range(stages)
    )
    products = "".join(
        f"""%k{i} = arith.constant {2 * i} : i64
            %left{i} = arith.addi %left, %k{i} : i64
            %right{i} = arith.addi %right, %k{i} : i64
            %sum{i + 1} = simt.wgmma f16(%left{i} : i64) f16(%right{i}) into %sum{i}
                : {accumulator}\n"""
        for i in range(4)
    )
    body = f"""{inits} {REBASE}
        simt.fence async_shared
        simt.barrier %c0, 384
        %produces = arith.cmpi ult, %t, %c128 : i32
        scf.if %produces {{
          simt.set_registers 40
          scf.if %first {{
            %i = arith.divui %block, %c{across} : i32
            %j = arith.remui %block, %c{across} : i32
            %row = arith.muli %i, %c128 : i32
            %column = arith.muli %j, %c128 : i32
            scf.for %step = %c0 to %c{steps} step %c1 : i32 {{
              {slot}
              %earlier = arith.xori %parity, %c1 : i32
              simt.mbarrier_wait %empty, %earlier
              simt.mbarrier_arrive %full expect %c32768
              %k = arith.muli %step, %c64 : i32
              %a_to = arith.addi %smem, %offset : i32
              %b_to = arith.addi %s16384, %offset : i32
              simt.tma_load %a_map[%k, %row], %a_to, %full
              simt.tma_load %b_map[%k, %column], %b_to, %full
            }}
          }}
        }} else {{
          simt.set_registers 232 increase
          %group = arith.divui %t, %c256 : i32
          %rows = arith.muli %group, %c8192 : i32
          %own = arith.andi %t, %c127 : i32
          %leader = arith.cmpi eq, %own, %c0 : i32
          %zero = arith.constant 0.0 : f32
          %format = arith.constant {1 << 62 | 64 << 32 | 1 << 16} : i64
          %origin = arith.addi %format, %base : i64
          %start = simt.wgmma_begin {types("%zero", 64)} : {accumulator}
          %total = scf.for %step = %c0 to %c{steps} step %c1
              iter_args(%sum0 = %start) -> {accumulator} : i32 {{
            {slot}
            %a_at = arith.addi %offset, %rows : i32
            %b_at = arith.addi %offset, %c16384 : i32
            %a_units = arith.shrui %a_at, %c4 : i32
            %b_units = arith.shrui %b_at, %c4 : i32
            %a_wide = arith.extui %a_units : i32 to i64
            %b_wide = arith.extui %b_units : i32 to i64
            %left = arith.addi %origin, %a_wide : i64
            %right = arith.addi %origin, %b_wide : i64
            simt.mbarrier_wait %full, %parity
            simt.wgmma_fence
            {products}
            simt.wgmma_commit
            simt.wgmma_wait 0
            simt.mbarrier_arrive %empty if %leader
            scf.yield %sum4 : {accumulator}
          }}
          {names("d", 64)} = simt.wgmma_end %total : {accumulator}
          {store("d", "f32", 64)}
        }}"""
    blocks = len(a) // 128 * across
    d = np.zeros((blocks * 384, 64), np.float32)
    maps = dict.fromkeys("ab", ((128, 64), 128))
    run(body, threads=384, blocks=blocks, shared=empty + 64, maps=maps, a=a, b=b, d=d)
    return d.reshape(-1, across, 384, 64)[:, :, 128:]


@pytest.mark.parametrize("seed", range(3))
def test_ring_matmul(seed, monkeypatch):
    monkeypatch.setenv("SMALTI_SEED", str(seed))
    a, b = np.random.default_rng(seed).integers(-4, 5, (2, 256, 512)).astype("f2")
    tiles = (a.astype("f4") @ b.astype("f4").T).reshape(2, 128, 2, 128)
    expected = [[c_fragment(tiles[i, :, j]) for j in range(2)] for i in range(2)]
    np.testing.assert_array_equal(ring_matmul(a.copy(), b.copy()), expected)
