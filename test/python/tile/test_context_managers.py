"""`with`. Python runs the same functions, and the two logs must agree."""

from contextlib import contextmanager

import numpy as np
import pytest

import smalti.tile as ct
from tile_support import run


@contextmanager
def bracket(log, mark):
    log(mark)
    yield mark + 1
    if mark % 2:
        log(-mark)


@contextmanager
def double_bracket(log, mark):
    with bracket(log, mark) as inner, bracket(log, inner) as innermost:
        yield inner, lambda: innermost + mark
    mark += 100


def nested(log, n):
    with double_bracket(log, n) as (inner, late):
        log(inner + late())
    log(late())


def jumps(log, n):
    total = 0
    for i in range(6):
        with double_bracket(log, i):
            total += i
            if i == n:
                break
            if i % 2:
                continue
            log(total)
        total += 10
    log(total)


def returns(log, n):
    @contextmanager
    def local():
        yield
        log(n)

    def search():
        i = 0
        while i < 3:
            with local(), bracket(log, i) as mark:
                if mark == n:
                    return i
            i += 1
        return -1

    log(search())


@pytest.mark.parametrize("program", [nested, jumps, returns])
def test_against_python(program):
    @ct.kernel
    def record(logs):
        row = ct.bid(0)

        def log(value):
            ct.scatter(logs, (row, ct.atomic_add(logs, (row, 0), 1) + 1), value)

        program(log, row)

    logs = np.zeros((7, 40), np.int32)
    run(record, logs, grid=(7,))
    for n, (count, *entries) in enumerate(logs):
        expected = []
        program(expected.append, n)
        assert entries[:count] == expected


def twice():
    yield
    yield


def sometimes():
    if ct.bid(0):
        yield


def early():
    if ct.bid(0):
        return
    yield


@pytest.mark.parametrize(
    ("generator", "kind", "cause"),
    [
        (twice, ct.TileTypeError, "exactly one `yield`"),
        (sometimes, ct.TileTypeError, "outside any branch"),
        (early, ct.TileSyntaxError, "cannot `return`"),
        (lambda: (yield), ct.TileTypeError, "only once"),
    ],
)
def test_misuse(generator, kind, cause):
    @ct.kernel
    def enter():
        manager = contextmanager(generator)()
        with manager, manager:
            pass

    with pytest.raises(kind, match=cause):
        run(enter)
