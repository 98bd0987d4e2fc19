"""Checks simt's thread, memory and copy ops against NumPy, on either device."""

import numpy as np
import pytest

from simt_text import (
    DTYPES,
    dump_shared,
    fill_shared,
    load,
    names,
    run,
    store,
    swizzled,
    types,
)


def random_words(*shape):
    return np.random.default_rng(1).integers(-(2**31), 2**31, shape, np.int32)


def test_special_registers():
    registers = ["thread_x", "block_x", "block_dim_x", "grid_dim_x", "cluster_rank"]
    body = "".join(
        f"%out{i} = simt.special_register {name}\n" for i, name in enumerate(registers)
    )
    out = np.zeros((4 * 64, 5), np.int32)
    run(body + store("out", "i32", 5), threads=64, blocks=4, cluster=2, out=out)
    expected = [[t, b, 64, 4, b % 2] for b in range(4) for t in range(64)]
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize(
    ("element", "count"),
    [("i8", 2), ("i8", 16), ("f16", 2), ("bf16", 8), ("f32", 4), ("f64", 2)],
)
def test_predicated_vectors_through_shared_memory(element, count):
    x = (np.arange(32 * count) % 120).astype(DTYPES[element]).reshape(32, count)
    out = np.ones_like(x)
    vector = f"vector<{count}x{element}>"
    zero = "0" if element == "i8" else "0.0"
    body = f"""
        %zeros = arith.constant dense<{zero}> : {vector}
        %loads = arith.cmpi ult, %t, %c20 : i32
        %stores = arith.cmpi ult, %t, %c30 : i32
        %v = simt.load %x_row if %loads else %zeros : {vector}
        %own = arith.muli %t, %c16 : i32
        %to = arith.addi %smem, %own : i32
        simt.store_shared %v, %to : {vector}
        simt.store_shared %zeros, %to if %first : {vector}
        simt.warp_sync
        %from = arith.xori %to, %c16 : i32
        %w = simt.load_shared %from : {vector}
        simt.store %w, %out_row if %stores : {vector}"""
    run(body, shared=512, x=x, out=out)
    expected = x.copy()
    expected[0] = expected[20:] = 0
    expected = expected[np.arange(32) ^ 1]
    expected[30:] = 1
    np.testing.assert_array_equal(out, expected)


def test_named_barrier_hands_data_to_another_warp():
    body = """
        %lane = arith.andi %t, %c31 : i32
        %offset = arith.muli %lane, %c4 : i32
        %slot = arith.addi %smem, %offset : i32
        %produces = arith.cmpi uge, %t, %c32 : i32
        scf.if %produces {
          simt.store_shared %t, %slot : i32
          simt.barrier_arrive %c5, 64
        } else {
          simt.barrier %c5, 64
          %seen = simt.load_shared %slot : i32
          simt.store %seen, %out_row : i32
        }"""
    out = np.zeros(32, np.int32)
    run(body, threads=64, shared=128, out=out)
    np.testing.assert_array_equal(out, np.arange(32, 64))


def test_shuffles_and_elect():
    body = f"""
        %other = arith.subi %c31, %t : i32
        %out0 = simt.shuffle idx %t, %other
        %out1 = simt.shuffle xor %t, %c5
        %out2 = simt.shuffle up %t, %c3
        %out3 = simt.shuffle down %t, %c3
        %leader = simt.elect
        %out4 = arith.extui %leader : i1 to i32
        {store("out", "i32", 5)}"""
    out = np.zeros((32, 5), np.int32)
    run(body, out=out)
    t = np.arange(32)
    expected = [31 - t, t ^ 5, np.where(t < 3, t, t - 3), np.where(t > 28, t, t + 3)]
    np.testing.assert_array_equal(out.T[:4], expected)
    assert out[:, 4].sum() == 1


def as_unsigned(function):
    return lambda a, b: function(a.view(f"u{a.itemsize}"), b.view(f"u{a.itemsize}"))


INTEGER_ATOMICS = {
    "add": np.add,
    "smin": np.minimum,
    "smax": np.maximum,
    "umin": as_unsigned(np.minimum),
    "umax": as_unsigned(np.maximum),
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "xchg": lambda old, new: new,
}
FLOAT_ATOMICS = {"fadd": np.add, "fmin": np.fmin, "fmax": np.fmax}


@pytest.mark.parametrize(
    ("kind", "element"),
    [(kind, element) for kind in INTEGER_ATOMICS for element in ("i8", "i32", "i64")]
    + [(kind, e) for kind in FLOAT_ATOMICS for e in ("f16", "bf16", "f32", "f64")],
)
def test_atomic_gives_the_old_value(kind, element):
    cells, x = (random_words(2, 32) % 200 - 100).astype(DTYPES[element])
    before, old = cells.copy(), np.ones_like(cells)
    body = f"""{load("x", element)}
        %on = arith.cmpi ne, %t, %c0 : i32
        %old0 = simt.atomic {kind} %cells_row, %x0 if %on : {element}
        {store("old", element)}"""
    run(body, cells=cells, x=x.copy(), old=old)
    expected = (INTEGER_ATOMICS | FLOAT_ATOMICS)[kind](before, x).view(x.dtype)
    np.testing.assert_array_equal(cells, [before[0], *expected[1:]])
    np.testing.assert_array_equal(old, [0, *before[1:]])


def test_atomic_float_add_flushes_subnormals():
    cells = np.full(32, 1e-40, np.float32)
    body = load("x", "f32") + "%old = simt.atomic fadd %cells_row, %x0 : f32"
    run(body, cells=cells, x=cells.copy())
    assert not cells.any()


def test_spin_lock_between_blocks():
    body = """
        scf.if %first {
          scf.while : () -> () {
            %held = simt.atomic cas %lock, %c1, %c0 order acquire : i32
            %again = arith.cmpi ne, %held, %c0 : i32
            scf.condition(%again)
          } do {
            scf.yield
          }
          %seen = simt.load %count order relaxed : i32
          %next = arith.addi %seen, %c1 : i32
          simt.store %next, %count : i32
          simt.memory_fence device
          simt.store %c0, %lock order release : i32
        }"""
    count = np.zeros(1, np.int32)
    run(body, blocks=50, lock=np.zeros(1, np.int32), count=count)
    assert count[0] == 50


@pytest.mark.parametrize("transpose", ["", "transpose"])
@pytest.mark.parametrize("count", [1, 2, 4])
def test_load_and_store_matrix(count, transpose):
    rows = np.random.default_rng(2).permutation(32).astype(np.int32)
    image = np.arange(64 * 8, dtype=np.int16).reshape(64, 8)
    after, out = np.zeros_like(image), np.zeros((32, count, 2), np.int16)
    body = f"""{fill_shared("image", 1024)} {load("rows", "i32")}
        %row = arith.muli %rows0, %c16 : i32
        %from = arith.addi %smem, %row : i32
        %to = arith.addi %s512, %row : i32
        {names("out", count)} = simt.load_matrix %from {transpose}
            : {types("i32", count)}
        simt.store_matrix %to, {names("out", count)} {transpose}
        {store("out", "i32", count)} {dump_shared("after", 1024)}"""
    run(body, shared=1024, image=image, rows=rows, out=out, after=after)
    used = rows[: 8 * count]
    matrices = image[used].reshape(count, 8, 8)
    if transpose:
        matrices = matrices.transpose(0, 2, 1)
    np.testing.assert_array_equal(out.swapaxes(0, 1).reshape(count, 8, 8), matrices)
    image[32 + used] = image[used]
    np.testing.assert_array_equal(after, image)


def init_barrier(offset, count=1, sync="simt.barrier %c0, 32"):
    return f"""
        simt.mbarrier_init %s{offset}, {count} if %first
        simt.fence mbarrier_init
        simt.fence async_shared
        {sync}\n"""


def coordinates(corner):
    text = "".join(f"%at{i} = arith.constant {n} : i32\n" for i, n in enumerate(corner))
    return text, ", ".join(f"%at{i}" for i in reversed(range(len(corner))))


def shared_image(tile, swizzle):
    data = tile.ravel().view(np.uint8)
    return data[swizzled(np.arange(data.size), swizzle)]


# The tensor's shape, its type, the box, its corner and the swizzle.
BOXES = [
    ((20, 96), "f16", (16, 64), (0, 0), 128),
    ((20, 96), "f16", (16, 64), (9, 56), 128),
    ((20, 24), "f32", (16, 16), (8, 12), 64),
    ((20, 48), "i8", (32, 32), (3, 32), 32),
    ((20, 10), "f64", (7, 6), (15, 6), 0),
    ((104,), "f32", (64,), (60,), 0),
    ((3, 5, 64), "bf16", (2, 4, 64), (2, 2, 0), 128),
    ((2, 3, 2, 3, 8), "i32", (2, 2, 2, 2, 4), (1, 0, 1, 2, 4), 0),
]
# Only a load can start before the tensor, or end a row within 16 bytes.
LOADED_BOXES = [
    ((20, 96), "f16", (16, 64), (-3, -8), 128),
    ((101,), "f32", (64,), (60,), 0),
]


@pytest.mark.parametrize(
    ("shape", "element", "box", "corner", "swizzle"), BOXES + LOADED_BOXES
)
def test_tma_load(shape, element, box, corner, swizzle):
    x = (random_words(*shape) % 100 + 1).astype(DTYPES[element])
    tile = np.zeros(box, x.dtype)
    for index in np.ndindex(box):
        place = np.add(index, corner)
        if ((place >= 0) & (place < shape)).all():
            tile[index] = x[tuple(place)]
    out = np.zeros(tile.nbytes, np.uint8)
    constants, at = coordinates(corner)
    body = f"""{constants} {init_barrier(4096)}
        simt.tma_prefetch_map %x_map
        simt.mbarrier_arrive %s4096 expect %c{tile.nbytes} if %first
        simt.tma_load %x_map[{at}], %smem, %s4096 if %first
        simt.mbarrier_wait %s4096, %c0
        {dump_shared("out", tile.nbytes)}"""
    run(body, shared=4104, maps={"x": (box, swizzle)}, x=x, out=out)
    np.testing.assert_array_equal(out, shared_image(tile, swizzle))


@pytest.mark.parametrize(("shape", "element", "box", "corner", "swizzle"), BOXES)
def test_tma_store(shape, element, box, corner, swizzle):
    tile = (random_words(*box) % 100 + 1).astype(DTYPES[element])
    out = np.zeros(shape, tile.dtype)
    constants, at = coordinates(corner)
    body = f"""{constants} {fill_shared("image", tile.nbytes)}
        simt.tma_store %out_map[{at}], %smem if %first
        simt.tma_commit
        simt.tma_wait 0 read_only"""
    image = shared_image(tile, swizzle)
    run(body, shared=4096, maps={"out": (box, swizzle)}, out=out, image=image)
    expected = np.zeros_like(out)
    inside = expected[tuple(slice(c, c + n) for c, n in zip(corner, box, strict=True))]
    inside[...] = tile[tuple(map(slice, inside.shape))]
    np.testing.assert_array_equal(out, expected)


def test_multicast_and_remote_arrival():
    """Each block loads half of the rows for both, and waits for the other."""
    x = random_words(32, 4)
    out = np.zeros((64, 4), np.int32)
    body = f"""
        simt.mbarrier_init %s520, 1 if %first
        {init_barrier(512, sync="simt.cluster_barrier")}
        %rank = simt.special_register cluster_rank
        %row = arith.muli %rank, %c16 : i32
        %half = arith.muli %rank, %c256 : i32
        %to = arith.addi %smem, %half : i32
        %both = arith.constant 3 : i16
        simt.mbarrier_arrive %s512 expect %c512 if %first
        simt.tma_load %x_map[%c0, %row], %to, %s512 multicast %both if %first
        simt.mbarrier_wait %s512, %c0
        %own = arith.muli %t, %c16 : i32
        %from = arith.addi %smem, %own : i32
        %v = simt.load_shared %from : vector<4xi32>
        simt.store %v, %out_row : vector<4xi32>
        %peer = arith.xori %rank, %c1 : i32
        simt.mbarrier_arrive %s520 rank %peer if %first
        simt.mbarrier_wait %s520, %c0"""
    run(body, blocks=2, cluster=2, shared=528, maps={"x": ((16, 4), 0)}, x=x, out=out)
    np.testing.assert_array_equal(out, np.vstack([x, x]))


def test_copy_async_fills_with_zeros():
    x = random_words(32, 4).view(np.uint8)
    out = np.ones_like(x)
    body = f"""{init_barrier(512, count=32)}
        %own = arith.muli %t, %c16 : i32
        %to = arith.addi %smem, %own : i32
        %bytes = arith.remui %t, %c17 : i32
        simt.copy_async %to, %x_row, %bytes
        simt.copy_async_arrive %s512
        simt.mbarrier_wait %s512, %c0
        {dump_shared("out", 512)}"""
    run(body, shared=520, x=x, out=out)
    kept = np.arange(16) < np.arange(32)[:, None] % 17
    np.testing.assert_array_equal(out, x * kept)
