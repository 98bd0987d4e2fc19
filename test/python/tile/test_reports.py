"""Printing and assertions."""

import ctypes
import dataclasses
import subprocess
import sys

import numpy as np
import pytest

import smalti.tile as ct
from tile_support import FLOAT8, check, numbered, run


@pytest.fixture
def printed(capfd):
    """Runs a function on tiles, and gives what it printed."""

    def run_and_read(function, *inputs):
        # A copy of results back to the host is what waits for the GPU.
        check(lambda *tiles: (function(*tiles), ct.int32(1))[1:], inputs, [np.int32(1)])
        ctypes.CDLL(None).fflush(None)
        return capfd.readouterr().out

    return run_and_read


@pytest.mark.parametrize(
    "shape", [(), (4,), (2, 2, 4), (128,), (48, 2), (2, 64)], ids=str
)
def test_tiles_print_as_lists(printed, shape):
    x = (numbered(*shape) if shape else np.int32(3)) - 5
    assert (
        printed(lambda x: print("x:", x, x), np.asarray(x))
        == f"x: {x.tolist()} {x.tolist()}\n"
    )


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (np.array([True, False]), "[1, 0]"),
        (np.int8([-128, 127]), "[-128, 127]"),
        (np.uint32([0, 2**32 - 1]), "[0, 4294967295]"),
        (np.int64([-(2**63), 1]), "[-9223372036854775808, 1]"),
        (np.uint64([2**64 - 1, 1]), "[18446744073709551615, 1]"),
        (np.float16([-0.5, np.inf]), "[-0.500000, inf]"),
        (np.array([1.5, 2], FLOAT8[0]), "[1.500000, 2.000000]"),
    ],
    ids=lambda each: str(getattr(each, "dtype", "")),
)
def test_dtypes(printed, values, text):
    assert printed(lambda x: ct.print(x, end=""), values) == text


def test_formats(printed):
    def function(i, x):
        print(f"{i:04d}|{i:<4}|{i:#x}|{i:.1f}|{x:+8.2f}|{x:.3e}", (i, "a"), sep="~")
        ct.printf("%5d%% %hhx %g %lld\n", i, ct.int8(-1) * i.astype(ct.int8), x, 2**40)

    assert printed(function, np.array(26, np.int32), np.array(2.5)).splitlines() == [
        "0026|26  |0x1a|26.0|   +2.50|2.500e+00~(26, 'a')",
        "   26% e6 2.5 1099511627776",
    ]


@dataclasses.dataclass(frozen=True)
class Point:
    x: object
    hidden: object = dataclasses.field(default=0, repr=False)

    def __str__(self):
        return "<" + ", ".join((str(self.x), f"{self.x + 1:03}")) + ">"


def test_strings_are_built_as_python_builds_them(printed):
    def texts(i):
        quoted = f"it's {i}", f'"{i}"\'\n', repr(f"{i}") + "一"
        return Point(i), (Point(i),), {"k": i}, quoted, f"[{f'{i:3}'}]{1.5!r:>4}"

    output = printed(lambda i: print(*texts(i), sep=f"|{i}|"), np.array(7))
    assert output == "|7|".join(map(str, texts(7))) + "\n"


def test_text_stays_text(printed):
    text = '100%s %n {x} "quoted" \\n \t */ $0 é'
    assert printed(lambda x: print(text, x), np.array(1)) == f"{text} 1\n"


def test_each_block_prints_once_whatever_its_schedule(capfd):
    @ct.kernel(num_ctas=2)
    def product(x, out):
        total = ct.zeros((128, 128), ct.float32)
        for step in range(ct.num_tiles(x, 1, (128, 64))):
            tile = ct.load(x, (0, step), (128, 64))
            total = ct.mma(tile, tile.transpose(), total)
        print(ct.bid(0), ct.max(total).astype(ct.int32))
        ct.store(out, (ct.bid(0), 0), total)

    run(product, np.ones((128, 192), np.float16), np.zeros((384, 128), "f"), grid=(3,))
    ctypes.CDLL(None).fflush(None)
    assert sorted(capfd.readouterr().out.splitlines()) == ["0 192", "1 192", "2 192"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: ct.printf("%d %d", x), "no value"),
        (lambda x: ct.printf("%d", x, x), "takes 1 values"),
        (lambda x: ct.printf("%s", x), "no conversion of a number"),
        (lambda x: ct.printf("%f", x), "cannot print"),
        (lambda x: print(f"{x:^5}"), "cannot print by the format"),
        (lambda x: print(f"{x / 2:d}"), "does not apply"),
        (lambda x: print("\0"), "NUL"),
        (lambda x: ct.assert_(x), "must be of bool_"),
        (lambda x: ct.assert_(x > 0, f"{x}"), "constant string"),
    ],
)
def test_errors(function, message):
    with pytest.raises(ct.TileTypeError, match=message):
        check(function, [numbered(4)], [])


FAILING = """\
import numpy as np
import smalti.tile as ct

@ct.kernel
def positive(x):
    tile = ct.load(x, ct.bid(0), 1024)
    {}
    ct.store(x, ct.bid(0), tile + 1)

x = np.ones(4096, np.int32)
ct.launch(None, (4,), positive, (x,))
print("passed", x.sum(), flush=True)
x[2500] = 0
ct.launch(None, (4,), positive, (x,))
print("went on")
"""


@pytest.mark.parametrize(
    "statement",
    ['ct.assert_(tile > 0, "100% wrong")', 'assert ct.min(tile), "100% wrong"'],
)
def test_a_failed_assertion_names_its_line_and_block(statement, tmp_path):
    # It leaves a GPU's context unusable, so it has a process of its own.
    script = tmp_path / "50%.py"
    script.write_text(FAILING.format(statement))
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stdout.splitlines() == [
        "passed 8192",
        f"{script}:7: assertion failed in block (2, 0, 0): 100% wrong",
    ]
