"""A few random programs of each language, and the tools that find and shrink failures."""

from unittest import mock

import pytest

from random_programs import numpy_tiles
from random_programs.shrinking import shrink
from random_programs.trials import PASSED, attempt, judge_of


@pytest.mark.parametrize(
    ("language", "seed"),
    [*(("thread", seed) for seed in range(4)), *(("tile", seed) for seed in range(24))],
)
def test_a_program_agrees_with_its_judge(language, seed):
    if language == "thread":
        pytest.importorskip("numba")
    source = judge_of(language).generate(seed)
    outcome = attempt(language, source, seed)
    assert outcome.verdict == PASSED, f"{outcome.detail}\n{source}"


def test_a_difference_is_noticed():
    def store(array, *_):
        array[...] = 99

    with mock.patch.object(numpy_tiles, "store", store):
        assert attempt("tile", judge_of("tile").generate(0), 0).verdict == "mismatch"


def test_shrinking_leaves_what_the_failure_needs():
    source = """def kernel(a):
    b = a + 1  # keep
    c = a * 2
    for i in range(3):
        if b:
            c = abs(b - (a // 5)) + c
        b += 1
"""
    shrunk = shrink(source, lambda text: "a // 5" in text)
    assert shrunk == "def kernel(a):\n    b = a + 1\n    c = a // 5\n"
