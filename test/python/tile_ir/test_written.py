"""Tile IR that cuTile's front end does not make, in every version, against NumPy."""

import ctypes
import re

import ml_dtypes
import numpy as np
import pytest

import smalti
import tile_ir_writer as w
from tile_support import assert_same, numbered, random, run
from tolerances import assert_close

every_version = pytest.mark.parametrize("minor", [1, 2, 3, 4])


def text_of(kernel, *args):
    return smalti.compile(kernel, args, arch="sm_90").ir("tile")


@every_version
def test_fields_that_versions_added(tmp_path, capfd, minor):
    f = w.File("*f32", "*i32", minor=minor)
    pointers = f.row(0, "f32", 4)
    x, _ = f.load("4 f32", pointers)
    x = f.op(w.EXP, "4 f32", f.since(3, 5), f.op(w.TANH, "4 f32", f.since(2, 5), x))
    whole = f.op(w.FTOI, "4 i32", f.since(4, 0), 1, 6, x)
    whole = f.op(w.NEGI, "4 i32", f.since(2, 0), whole)
    f.store(f.row(1, "i32", 4), whole)
    token = ["token"] * (minor > 1)
    f.op(w.PRINT, token, f.since(2, 0), f.string("%; 5%%, %ld\n"), [whole, f.i32(7)])
    out = np.zeros(4, np.int32)
    run(f.kernel(tmp_path), np.float32([-1, 0, 0.5, 9]), out)
    ctypes.CDLL(None).fflush(None)
    assert out.tolist() == [0, -1, -1, -2]
    assert capfd.readouterr().out == "[0, -1, -1, -2]; 5%, 7\n"


@every_version
def test_a_transposed_view_with_static_sizes(tmp_path, minor):
    f = w.File("*f32", "i64", "*f32", "*i32", minor=minor)
    tensor = f.tensor_type("f32", [w.DYNAMIC, 6], [6, 1])
    [source] = f.op(w.TENSOR_VIEW, [tensor], 0, [1], [])
    view = f.op(w.PARTITION, f.partition_type(tensor, [8, 2], [1, 0], 4), source)
    indices = [f.i32(0), f.i32(1)]
    tile, _ = f.op(
        w.LOAD_VIEW, ["8 2 f32", "token"], 0, 0, f.since(4, [0, 0]), view, indices
    )
    f.store(f.row(2, "f32", 16), f.op(w.RESHAPE, "16 f32", tile))
    sizes = [*f.op(w.TENSOR_SHAPE, ["i32"] * 2, source)]
    sizes += f.op(w.INDEX_SPACE, ["i32"] * 2, view)
    for at, size in enumerate(sizes):
        f.store(f.op(w.OFFSET, "*i32", 3, f.i32(at)), size)
    x, out, measured = numbered(3, 6, dtype="f"), np.zeros(16, "f"), np.zeros(4, "i")
    run(f.kernel(tmp_path), x, 3, out, measured)
    expected = np.full((8, 2), -np.inf)
    expected[:6, 0] = x[2]
    assert_same(out.reshape(8, 2), expected)
    assert measured.tolist() == [3, 6, 1, 2]


def test_four_bit_elements_are_loaded_and_stored_in_pairs(tmp_path):
    f = w.File("*f4E2M1FN", "*f32", "*f4E2M1FN")

    def view(pointer, axes):
        tensor = f.tensor_type("f4E2M1FN", [4, 6], [6, 1])
        [whole] = f.op(w.TENSOR_VIEW, [tensor], pointer, [], [])
        return f.op(w.PARTITION, f.partition_type(tensor, [8, 4], axes, 0), whole)

    corner = [f.i32(0)] * 2
    results = ["8 4 f4E2M1FN", "token"]
    tile, _ = f.op(w.LOAD_VIEW, results, 0, 0, [0, 0], view(0, [1, 0]), corner)
    wide = f.op(w.RESHAPE, "32 f32", f.op(w.FTOF, "8 4 f32", 0, tile))
    f.store(f.row(1, "f32", 32), wide)
    f.op(w.STORE_VIEW, ["token"], 0, 0, [0, 0], tile, view(2, [1, 0]), corner)
    pairs, out, copy = random(12, np.uint8), np.ones(32, "f"), np.zeros(12, np.uint8)
    run(f.kernel(tmp_path), pairs, out, copy)
    values = np.stack([pairs & 15, pairs >> 4], 1).view(ml_dtypes.float4_e2m1fn)
    assert_same(
        out.reshape(8, 4), np.pad(values.astype("f").reshape(4, 6).T, [(0, 2), (0, 0)])
    )
    assert_same(copy, pairs)


def test_a_loop_carries_pointers_and_keeps_their_accesses_wide(tmp_path):
    f = w.File("*i32", "i32", "*i32")

    def step(_, pointers, total):
        total = f.op(w.ADDI, "1024 i32", 0, total, f.load("1024 i32", pointers)[0])
        distance = f.constant("1024 i32", np.int32(1024))
        f.end(w.CONTINUE, f.op(w.OFFSET, "1024 *i32", pointers, distance), total)

    types = ["1024 *i32", "1024 i32"]
    start = [f.i32(0), 1, f.i32(1), f.row(0, "i32", 1024), f.constant(types[1], bytes(4))]
    _, total = f.op(w.FOR, types, 0, start, [f.region(step, "i32", *types)])
    f.store(f.row(2, "i32", 1024), total)
    kernel, x, out = f.kernel(tmp_path), numbered(3, 1024), np.zeros(1024, "i")
    run(kernel, x, 3, out)
    assert_same(out, x.sum(0))
    assert "load: 16 bytes" in smalti.compile(kernel, (x, 3, out)).explain()


@pytest.mark.parametrize("steps", [0, 1, 2])
def test_pointers_into_several_arrays(tmp_path, steps):
    f = w.File("*i32", "*i32", "i32", "*i32")
    first, second = f.row(0, "i32", 4), f.row(1, "i32", 4)

    def step(_, pointers):
        f.end(
            w.CONTINUE,
            f.op(w.SELECT, "4 *i32", f.constant("4 i1", b"\5"), second, pointers),
        )

    start = [f.i32(0), 2, f.i32(1), first]
    [mixed] = f.op(w.FOR, ["4 *i32"], 0, start, [f.region(step, "i32", "4 *i32")])
    joined = f.op(w.CAT, "8 *i32", 0, mixed, second)
    [last] = f.op(w.EXTRACT, ["1 *i32"], [joined, f.i32(7)])
    values, token = f.load("8 i32", joined)
    f.store(f.row(3, "i32", 8), values)
    f.store(f.op(w.RESHAPE, "*i32", last), f.i32(-1), token)
    x, y, out = numbered(4), numbered(4) * 10, np.zeros(8, "i")
    run(f.kernel(tmp_path), x, y, steps, out)
    assert out.tolist() == [*([10, 2, 30, 4] if steps else x), 10, 20, 30, 40]
    assert y.tolist() == [10, 20, 30, -1]


def test_pointers_change_type_and_become_integers(tmp_path):
    f = w.File("*i32", "*i8")
    addresses = f.op(w.PTR_TO_INT, "4 i64", f.row(0, "i32", 4))
    addresses = f.op(w.ADDI, "4 i64", 0, addresses, f.constant("4 i64", np.int64(4)))
    starts = f.op(w.PTR_TO_PTR, "4 *i8", f.op(w.INT_TO_PTR, "4 *i32", addresses))
    moved = f.op(w.OFFSET, "4 *i8", starts, f.constant("4 i8", np.int8([-4, 1, 2, 3])))
    f.store(f.row(1, "i8", 4), f.load("4 i8", moved)[0])
    x, out = random(5, np.int32), np.zeros(4, np.int8)
    run(f.kernel(tmp_path), x, out)
    assert_same(out, x.view(np.int8)[[0, 9, 14, 19]])


@pytest.mark.parametrize("minor", [1, 3])
def test_a_global_keeps_its_value_between_launches(tmp_path, minor):
    f = w.File("*i32", minor=minor)
    f.define("counts", "4 i32", np.int32([5, 6, 7, 8]))
    counts = f.row(f.op(w.GET_GLOBAL, "*i32", f.string("counts")), "i32", 4)
    ones = f.constant("4 i32", np.int32(1))
    old, _ = f.op(w.ATOMIC_RMW, ("4 i32", "token"), 0, 1, 1, 3, counts, ones)
    f.store(f.row(0, "i32", 4), old)
    kernel, room = f.kernel(tmp_path), np.zeros(6, "i")
    for launch in range(3):
        run(kernel, out := room[launch:][:4])
        assert out.tolist() == [each + launch for each in (5, 6, 7, 8)]
    assert b"counts" in smalti.compile(kernel, (out,)).cubin
    with pytest.raises(TypeError, match="must keep the ranks"):
        run(kernel, room.reshape(2, 3))


# With the larger size, the blocks must take turns at four frames.
@pytest.mark.parametrize("size", [256, 2**21 + 1])
def test_each_block_has_its_own_allocation(tmp_path, size):
    f = w.File("*i32")
    block, *_ = f.op(w.BLOCK_ID, ("i32",) * 3)
    first = f.op(w.MULI, "i32", 0, block, f.i32(256))
    own = f.row(f.op(w.OFFSET, "*i32", 0, first), "i32", 256)
    f.op(w.ALLOCA, "*i8", 0, 3, 1)
    scratch = f.op(w.ALLOCA, "*i32", 0, size, 64)
    values, _ = f.load("256 i32", own)
    stored = f.store(f.row(scratch, "i32", 256), values)
    backwards = f.constant("256 i32", np.arange(255, -1, -1, "i"))
    backwards = f.op(w.OFFSET, "256 *i32", f.spread(scratch, "*i32", 256), backwards)
    f.store(own, f.load("256 i32", backwards, stored)[0])
    x = numbered(20, 256)
    run(f.kernel(tmp_path), x, grid=(20,))
    assert_same(x, numbered(20, 256)[:, ::-1])


@pytest.mark.parametrize(
    ("name", "dtype"), [("i8", np.uint8), ("i32", np.uint32), ("i64", np.uint64)]
)
def test_unsigned_loops_and_high_products(tmp_path, name, dtype):
    f = w.File(f"*{name}")
    bits = 8 * np.dtype(dtype).itemsize
    steps = range(2 ** (bits - 1) - 5, 2 ** (bits - 1) + 9, 3)
    bounds = [
        f.constant(name, dtype(x)) for x in (steps.start, steps.stop, steps.step, 0)
    ]

    def step(index, total):
        f.end(w.CONTINUE, f.op(w.ADDI, name, 0, total, f.op(w.MULHI, name, index, index)))

    f.store(0, *f.op(w.FOR, [name], 1, bounds, [f.region(step, name, name)]))
    out = np.zeros(1, dtype)
    run(f.kernel(tmp_path), out)
    assert int(out[0]) == sum(each * each >> bits for each in steps) % 2**bits


@pytest.mark.parametrize(
    ("start", "expected"), [(0, 203), (4, 311), (6, 111), (7, 11), (8, -5)]
)
def test_exits_from_within_branches_that_can_go_on(tmp_path, start, expected):
    """A step adds 1, or 100 at 2, 4, 5 and 6. It ends adding 101 at 3, or 11 at 7."""
    f = w.File("i32", "*i32")

    def nested(index, outer, exit):
        def inner():
            f.branch(f.equals(index, outer), exit)
            f.end(w.YIELD)

        return inner

    def step(index, total):
        def add(number):
            return f.op(w.ADDI, "i32", 0, total, f.i32(number))

        following = f.op(w.ADDI, "i32", 0, index, f.i32(1))
        for at in (2, 4, 5, 6):
            skip = nested(index, at, lambda: f.end(w.CONTINUE, following, add(100)))
            f.branch(f.equals(0, 7), lambda: f.end(w.YIELD), skip)
        f.branch(f.equals(index, 3), lambda: f.end(w.BREAK, add(101)))
        f.branch(f.equals(index, 7), lambda: f.end(w.BREAK, add(11)))
        f.end(w.CONTINUE, following, add(1))

    f.branch(f.equals(0, 8), nested(0, 8, lambda: f.end(w.RETURN)))
    f.store(1, *f.op(w.LOOP, ["i32"], [0, f.i32(0)], [f.region(step, "i32", "i32")]))
    out = np.int32([-5])
    run(f.kernel(tmp_path), start, out)
    assert out[0] == expected


def test_constants_and_parameters_of_every_width(tmp_path):
    f = w.File("f16", "f64", "i1", "i64", "*f64")
    third = int(np.float32(1 / 3).view(np.int32)) >> 13
    values = [
        f.op(w.FTOF, "f64", 0, 0),
        1,
        f.op(w.SELECT, "f64", 2, 1, f.constant("f64", bytes(8))),
        f.op(w.BITCAST, "f64", 3),
        f.op(w.FTOF, "f64", 0, f.constant("tf32", third.to_bytes(3, "little"))),
    ]
    for at, value in enumerate(values):
        f.store(f.op(w.OFFSET, "*f64", 4, f.i32(at)), value)
    out = np.zeros(5)
    run(f.kernel(tmp_path), 0.1, 0.1, True, int(np.float64(2.5).view(np.int64)), out)
    assert out[:4].tolist() == [np.float16(0.1), 0.1, 0.1, 2.5]
    assert_close(out[4], 1 / 3, dtype="tfloat32")


@pytest.mark.parametrize("ordered", [False, True])
def test_only_tokens_put_two_parameters_in_one_alias_group(tmp_path, ordered):
    f = w.File("*i32", "*i32", "*i32")
    value, read = f.load("i32", 0)
    f.store(
        1, value, *f.op(w.JOIN, ["token"], [f.op(w.TOKEN, "token"), read][: 1 + ordered])
    )
    f.store(2, value)
    groups = re.findall(
        r"alias (\d+)", text_of(f.kernel(tmp_path), *np.zeros((3, 1), "i"))
    )
    assert groups == (["0", "0", "2"] if ordered else ["0", "1", "2"])


def test_an_assumption_describes_a_parameter_only_on_every_path(tmp_path):
    f = w.File("i32", "i32", "*i32")
    f.store(2, f.op(w.ASSUME, "i32", 8, 4, 0, f.op(w.ASSUME, "i32", 12, 1, 2, 0)))
    f.branch(f.equals(1, 3), lambda: f.end(w.RETURN))
    f.store(2, f.op(w.ASSUME, "i32", 8, 8, 0, 1))
    text = text_of(f.kernel(tmp_path), 4, 3, np.zeros(1, "i"))
    assert (
        "{tile.divisor = 4 : i32, tile.nonnegative, tile.positive}, %arg1: i32," in text
    )
    assert "tile.assume %arg1 divisor 8" in text


@pytest.mark.parametrize(("arch", "occupancy"), [("sm_80", 3), ("sm_90", 2)])
def test_hints_follow_the_architecture(tmp_path, arch, occupancy):
    f = w.File()

    def hints(target, **values):
        each = [w.encode(f.string(k), 1, f.scalar("i32"), v) for k, v in values.items()]
        return w.encode(f.string(target), 10, each)

    f.hints = [
        hints("default", occupancy=2, num_cta_in_cga=1),
        hints("sm_80", occupancy=3),
    ]
    text = smalti.compile(f.kernel(tmp_path), (), arch=arch).ir("tile")
    assert f"{{num_ctas = 1 : i32, occupancy = {occupancy} : i32}}" in text


def test_a_fence_between_aliases(tmp_path):
    f = w.File("*i32", "*i32")
    fenced = f.op(w.FENCE_ALIAS, "token", f.store(0, f.i32(1)))
    f.store(0, f.load("i32", 1, fenced)[0])
    compiled = smalti.compile(f.kernel(tmp_path), [*np.zeros((2, 1), "i")])
    assert "fence.proxy.alias;" in compiled.ptx
