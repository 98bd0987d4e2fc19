"""A few random programs of each language, and the tools that find and shrink failures."""

from unittest import mock

import pytest

from random_programs import numpy_tiles
from random_programs.shrinking import shrink
from random_programs.trials import PASSED, Worker, attempt, judge_of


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


def test_a_crash_costs_only_its_own_program():
    source, worker = judge_of("tile").generate(0), Worker(patience=60)
    # The judge's `ct` is no module, and so has no name.
    crash = "import os\nif hasattr(ct, '__name__'): os._exit(1)\n"
    verdicts = [worker.attempt("tile", x, 0).verdict for x in (crash + source, source)]
    worker.close()
    assert verdicts == ["crash", PASSED]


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
