"""Random numbers by Blackman and Vigna's xoroshiro128+ (2016), in Numba's streams.

Each thread draws from its own element of an array of states. The functions that take
`(states, index)` are for kernels, and also run on the host with a NumPy array.
"""

import functools
import math
import operator
from typing import Any

import numpy as np
from numpy import float32, float64, uint64

from smalti.cuda._host_arrays import device_array
from smalti.cuda._typeof import from_dtype

__all__ = [
    "create_xoroshiro128p_states", "init_xoroshiro128p_state",
    "init_xoroshiro128p_states", "init_xoroshiro128p_states_cpu",
    "uint64_to_unit_float32", "uint64_to_unit_float64",
    "xoroshiro128p_dtype", "xoroshiro128p_jump", "xoroshiro128p_next",
    "xoroshiro128p_normal_float32", "xoroshiro128p_normal_float64", "xoroshiro128p_type",
    "xoroshiro128p_uniform_float32", "xoroshiro128p_uniform_float64",
]  # fmt: skip

xoroshiro128p_dtype = np.dtype([("s0", uint64), ("s1", uint64)], align=True)
xoroshiro128p_type = from_dtype(xoroshiro128p_dtype)

# The polynomial, lowest word first, that advances a state by 2^64 draws.
_JUMP = (uint64(0xBEAC0467EBA5FACB), uint64(0xD86B048B86AA9922))

# Rows of two words. A linear map of states is given by the images of the 128 bits.
_States = np.ndarray[Any, np.dtype[uint64]]


def _rotate(word: Any, count: int) -> Any:
    return word << uint64(count) | word >> uint64(64 - count)


def _step(low: Any, high: Any) -> tuple[Any, Any]:
    mixed = low ^ high
    return _rotate(low, 55) ^ mixed ^ mixed << uint64(14), _rotate(mixed, 36)


def _jump(low: Any, high: Any) -> tuple[Any, Any]:
    total = (low ^ low, high ^ high)
    for power in range(128):
        if _JUMP[power // 64] >> uint64(power % 64) & uint64(1):
            total = (total[0] ^ low, total[1] ^ high)
        low, high = _step(low, high)
    return total


def init_xoroshiro128p_state(states: Any, index: Any, seed: Any) -> None:
    """Sets both words of a state to the first output of SplitMix64."""
    word = np.add(uint64(seed), uint64(0x9E3779B97F4A7C15))
    word = np.multiply(word ^ word >> uint64(30), uint64(0xBF58476D1CE4E5B9))
    word = np.multiply(word ^ word >> uint64(27), uint64(0x94D049BB133111EB))
    state = states[int(index)]
    state["s0"] = state["s1"] = word ^ word >> uint64(31)


def xoroshiro128p_next(states: Any, index: Any) -> Any:
    """Draws a uint64."""
    state = states[int(index)]
    low, high = state["s0"], state["s1"]
    state["s0"], state["s1"] = _step(low, high)
    return np.add(low, high)


def xoroshiro128p_jump(states: Any, index: Any) -> None:
    """Skips 2^64 draws."""
    state = states[int(index)]
    state["s0"], state["s1"] = _jump(state["s0"], state["s1"])


def uint64_to_unit_float64(x: Any) -> Any:
    """The upper 53 bits as a fraction in [0, 1)."""
    return float64(uint64(x) >> uint64(11)) * 2.0**-53


def uint64_to_unit_float32(x: Any) -> Any:
    """That fraction as a float32, which may round up to 1."""
    return float32(uint64(x) >> uint64(11)) * float32(2.0**-53)


def xoroshiro128p_uniform_float32(states: Any, index: Any) -> Any:
    """Draws a float32 between 0 and 1."""
    return uint64_to_unit_float32(xoroshiro128p_next(states, index))


def xoroshiro128p_uniform_float64(states: Any, index: Any) -> Any:
    """Draws a float64 in [0, 1)."""
    return uint64_to_unit_float64(xoroshiro128p_next(states, index))


def _box_muller(states: Any, index: Any, minus_two: Any, turn: Any) -> Any:
    """Numba feeds the transform two float32 draws, whatever the result's type."""
    radius = np.sqrt(minus_two * np.log(xoroshiro128p_uniform_float32(states, index)))
    return radius * np.cos(turn * xoroshiro128p_uniform_float32(states, index))


def xoroshiro128p_normal_float32(states: Any, index: Any) -> Any:
    """Draws twice, for a float32 of the standard normal distribution."""
    return _box_muller(states, index, float32(-2), float32(math.tau))


def xoroshiro128p_normal_float64(states: Any, index: Any) -> Any:
    """Draws twice, for a float64 of the standard normal distribution."""
    return _box_muller(states, index, float64(-2), float64(math.tau))


def _apply(images: _States, states: _States) -> _States:
    """Maps each state, one byte at a time."""
    tables = np.zeros((16, 256, 2), uint64)
    for bit in range(8):
        tables[:, 1 << bit : 2 << bit] = tables[:, : 1 << bit] ^ images[bit::8, None]
    result = np.zeros_like(states)
    for table, column in zip(tables, states.view(np.uint8).T, strict=True):
        result ^= table.take(column, axis=0)
    return result


@functools.cache
def _jumps(doublings: int) -> _States:
    """The map that jumps 2^`doublings` times."""
    if doublings:
        return _apply(_jumps(doublings - 1), _jumps(doublings - 1))
    bits = np.packbits(np.eye(128, dtype=bool), axis=1, bitorder="little").view(uint64)
    return np.stack(_jump(*bits.T), axis=1)


def init_xoroshiro128p_states_cpu(states: Any, seed: int, subsequence_start: int) -> None:
    """As `init_xoroshiro128p_states`, for a NumPy array."""
    count, start = len(states), operator.index(subsequence_start)
    if not 0 <= start < 2**64:
        raise ValueError(f"subsequence_start must be in [0, 2**64), not {start}")
    made = np.empty(max(count, 1), xoroshiro128p_dtype)
    init_xoroshiro128p_state(made, 0, int(seed) % 2**64)
    words = made.view(uint64).reshape(-1, 2)
    for bit in range(start.bit_length()):
        if start >> bit & 1:
            words[:1] = _apply(_jumps(bit), words[:1])
    for bit in range((len(words) - 1).bit_length()):
        later = words[1 << bit : 2 << bit]
        later[:] = _apply(_jumps(bit), words[: len(later)])
    states[:] = made[:count]


def init_xoroshiro128p_states(
    states: Any, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> None:
    """Fills a device array. State `i` is `subsequence_start + i` jumps from `seed`."""
    on_host = np.empty(states.shape, xoroshiro128p_dtype)
    init_xoroshiro128p_states_cpu(on_host.reshape(-1), seed, subsequence_start)
    states.copy_to_device(on_host, stream=stream)


def create_xoroshiro128p_states(
    n: int, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> Any:
    """A new device array of `n` states, as `init_xoroshiro128p_states` fills it."""
    states = device_array(n, dtype=xoroshiro128p_dtype, stream=stream)
    init_xoroshiro128p_states(states, seed, subsequence_start, stream)
    return states
