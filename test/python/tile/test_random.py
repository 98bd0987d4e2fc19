"""Counter-based random numbers."""

import math

import numpy as np
import pytest

import smalti.tile as ct
from tile_support import check, run


def philox(counter, key):
    """Philox4x32-10 on Python's integers."""
    (a, b, c, d), (low, high) = counter, key
    for _ in range(10):
        p, q = divmod(a * 0xD2511F53, 2**32), divmod(c * 0xCD9E8D57, 2**32)
        a, b, c, d = q[0] ^ b ^ low, q[1], p[0] ^ d ^ high, p[1]
        low, high = (low + 0x9E3779B9) % 2**32, (high + 0xBB67AE85) % 2**32
    return a, b, c, d


def test_the_reference_gives_the_published_answers():
    # From the known-answer tests of Random123.
    assert philox([0] * 4, [0] * 2) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    ones = 2**32 - 1
    assert philox([ones] * 4, [ones] * 2) == (
        0x408F276D,
        0x41C83B0E,
        0xA20BC7C6,
        0x6D5451FD,
    )


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_philox(dtype):
    counters = np.array([0, 1, -1, np.iinfo(dtype).max], dtype)
    seed = np.array([-(2**40) + 12345], np.int64)

    def words(number):
        return divmod(int(number), 2**32)[::-1]

    unsigned = counters.view(f"u{counters.itemsize}")
    key = words(seed.view(np.uint64)[0])
    expected = np.array([philox((*words(n), 0, 0), key) for n in unsigned], np.uint32)
    check(lambda seed, n: ct.philox(seed.item(), n), [seed, counters], expected.T)


def test_distributions():
    @ct.kernel
    def draw(uniform, normal, seed):
        counters = ct.bid(0) * 512 + ct.arange(512, dtype=ct.int32)
        ct.store(uniform, ct.bid(0), ct.rand(seed, counters))
        ct.store(normal, ct.bid(0), ct.randn(seed + 1, counters))

    count = 2**14
    uniform, normal = np.empty((2, count), np.float32)
    run(draw, uniform, normal, 7, grid=(count // 512,))
    assert uniform.min() >= 0 and uniform.max() < 1
    quantiles = [(1 + math.erf(x / math.sqrt(2))) / 2 for x in normal]
    for sample in (uniform, quantiles):
        # Kolmogorov's statistic, at a significance of 0.001.
        distance = np.abs(np.sort(sample) - np.linspace(0, 1, count)).max()
        assert distance < 1.95 / math.sqrt(count)
