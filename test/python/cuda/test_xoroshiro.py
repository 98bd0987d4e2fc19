"""`cuda.random`, judged by the published generator in Python's integers."""

import math

import numpy as np
import pytest

from smalti import cuda
from smalti.cuda import random

WORD = 2**64


def draws(state):
    a, b = map(int, state)
    while True:
        yield (a + b) % WORD, (a, b)
        b ^= a
        a, b = ((a << 55 | a >> 9) ^ b ^ b << 14) % WORD, (b << 36 | b >> 28) % WORD


def jumped(state):
    total = (0, 0)
    for bit, (_, now) in zip(range(128), draws(state), strict=False):
        if 0xD86B048B86AA9922BEAC0467EBA5FACB >> bit & 1:
            total = (total[0] ^ now[0], total[1] ^ now[1])
    return total


def test_states_are_jumps_apart():
    expected = [(0xE220A8397B1DCDAF,) * 2]  # The first output of SplitMix64 from 0.
    for _ in range(29):
        expected.append(jumped(expected[-1]))
    for count, start in ((30, 0), (7, 21), (1, 0), (0, 0)):
        states = random.create_xoroshiro128p_states(count, 0, start)
        assert states.copy_to_host().tolist() == expected[start : start + count]
    with pytest.raises(ValueError, match="subsequence_start"):
        random.create_xoroshiro128p_states(1, 0, -1)


def _draw(states, out, i):
    out[i, 0] = random.xoroshiro128p_uniform_float64(states, i)
    out[i, 1] = random.xoroshiro128p_uniform_float32(states, i)
    out[i, 2] = random.xoroshiro128p_normal_float64(states, i)
    out[i, 3] = random.xoroshiro128p_normal_float32(states, i)
    random.xoroshiro128p_jump(states, i)


@pytest.mark.parametrize("on_host", [False, True])
def test_draws_follow_the_stream(on_host):
    @cuda.jit
    def kernel(states, out):
        _draw(states, out, cuda.grid(1))

    states = random.create_xoroshiro128p_states(8, seed=-5).copy_to_host()
    streams, out = list(map(draws, states.tolist())), np.zeros((8, 4))
    if on_host:
        for i in range(8):
            _draw(states, out, i)
    else:
        kernel[1, 8](states, out)
    for row, stream, state in zip(out, streams, states.tolist(), strict=True):
        u = [(next(stream)[0] >> 11) / 2**53 for _ in range(6)]
        normal = [
            math.sqrt(-2 * math.log(u[i])) * math.cos(math.tau * u[i + 1]) for i in (2, 4)
        ]
        assert row[:2].tolist() == [u[0], np.float32(u[1])]
        assert row[2:] == pytest.approx(normal, abs=1e-5)
        assert state == jumped(next(stream)[1])
