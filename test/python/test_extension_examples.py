"""The examples of functions that cuTile lacks, against NumPy."""

import numpy as np
import pytest

from examples.dropout import dropout
from examples.hamming import hamming
from examples.sampling import nucleus, route
from tolerances import assert_close


def softmax(x):
    powers = np.exp(x.astype(np.float64))
    return powers / powers.sum(-1, keepdims=True)


def test_dropout():
    x = np.arange(1, 5001, dtype=np.float32)
    first, again, other = np.zeros((3, len(x)), np.float32)
    for out, seed in [(first, 2**40), (again, 2**40), (other, 2**41)]:
        dropout(x, out, 0.25, seed)
    kept = first != 0
    assert_close(first, kept * x / 0.75)
    assert abs(kept.mean() - 0.75) < 0.02
    assert np.array_equal(first, again)
    assert abs((kept & (other != 0)).mean() - 0.75**2) < 0.03


def test_route():
    scores = np.random.default_rng(0).standard_normal((13, 60), np.float32)
    weights, experts = np.zeros((13, 4), np.float32), np.zeros((13, 4), np.int32)
    route(scores, weights, experts)
    best = np.argsort(-scores)[:, :4]
    assert np.array_equal(experts, best)
    assert_close(weights, softmax(np.take_along_axis(scores, best, 1)))


def test_nucleus():
    scores = 3 * np.random.default_rng(0).standard_normal((5, 1000), np.float32)
    cutoffs = np.zeros(5, np.float32)
    nucleus(scores, cutoffs, 0.9)
    ordered = -np.sort(-scores)
    last = (softmax(ordered).cumsum(1) < 0.9).sum(1)
    assert np.array_equal(cutoffs, ordered[np.arange(5), last])


@pytest.mark.gpu
def test_hamming():
    words = np.random.default_rng(0).integers(0, 2**32, (101, 6), np.uint32)
    distances = np.zeros(100, np.int32)
    hamming(words[1:], words[0], distances)
    assert np.array_equal(distances, np.bitwise_count(words[1:] ^ words[0]).sum(1))
