"""The search for a kernel's fastest configuration."""

import numpy as np
import pytest

import smalti.tile as ct


@ct.kernel
def increment(x, size: ct.Constant[int]):
    ct.store(x, ct.bid(0), ct.load(x, ct.bid(0), size) + 1)


def search(sizes, x, **options):
    def grid(size):
        return (ct.cdiv(len(x), size),)

    return ct.tune.exhaustive_search(
        sizes, None, grid, increment, lambda size: (x, size), **options
    )


def test_every_configuration_is_timed_or_explained(capsys):
    x = np.zeros(256, np.int32)
    result = search([64, 100, 256], x, hints_fn=lambda size: {"occupancy": 2})
    assert [each.config for each in result.successes] == [64, 256]
    assert result.best.mean_us == min(each.mean_us for each in result.successes) > 0
    assert x.min() == x.max() >= sum(each.num_samples for each in result.successes)
    [(config, kind, text)] = result.failures
    assert (config, kind) == (100, ct.TileTypeError) and "power of two" in text
    assert capsys.readouterr().out.startswith("2 timed, 1 failed\n")


def test_result_is_kept_for_the_same_sizes():
    x = np.zeros(256, np.int32)
    first = search([64, 100], x, persist=True, quiet=True)
    x[:] = 0
    assert search([64, 100], x, persist=True, quiet=True) == first
    assert not x.any()
    search([64, 100], x[:240], persist=True, quiet=True)
    assert x.any()


def test_search_that_cannot_succeed():
    x = np.zeros(256, np.int32)
    with pytest.raises(ValueError, match="empty"):
        search([], x)
    with pytest.raises(ValueError, match="64 did with TimeoutError"):
        search([64], x, single_run_timeout_sec=0)
