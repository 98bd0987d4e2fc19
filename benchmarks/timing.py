"""Times GPU work by CUDA events, with a cold L2 cache and no wait for the host."""

import functools
import statistics
from collections.abc import Callable, Iterator, Sequence

import torch

Run = Callable[[], object]

_BURST_SECONDS = 3e-3
_MAX_CALLS = 16
# The GPU waits this many cycles for each call that the host has to queue: about 0.2 ms.
_HEAD_START_CYCLES = 400_000


def orders(count: int, rounds: int) -> Iterator[list[int]]:
    """Who goes when: each rotation, forwards and then backwards.

    A card slows as it heats, so no one may always be first or follow the same rival.
    """
    for index in range(rounds):
        order = [(index // 2 + place) % count for place in range(count)]
        yield order[::-1] if index % 2 else order


def race(runs: Sequence[Run], rounds: int) -> list[float]:
    """The median seconds of each run, from rounds in which they take turns."""
    guesses = [_burst(run, 1)[0] for run in runs]
    calls = [max(1, min(_MAX_CALLS, round(_BURST_SECONDS / each))) for each in guesses]
    samples: list[list[float]] = [[] for _ in runs]
    for order in orders(len(runs), rounds):
        for index in order:
            samples[index] += _burst(runs[index], calls[index])
    return [statistics.median(each) for each in samples]


def _burst(run: Run, calls: int) -> list[float]:
    """Times calls that are all queued while the GPU is still held back."""
    events = [(_event(), _event()) for _ in range(calls)]
    released, evictor = _event(), _evictor()
    for factor in (1, 3, 10, 30, 100):
        torch.cuda._sleep(_HEAD_START_CYCLES * calls * factor)
        released.record()
        for start, end in events:
            evictor.sum()
            start.record()
            run()
            end.record()
        host_was_ahead = not released.query()
        torch.cuda.synchronize()
        if host_was_ahead:
            return [start.elapsed_time(end) / 1e3 for start, end in events]
    raise RuntimeError("the call waits for the GPU, so it cannot be timed apart from it")


def _event() -> torch.cuda.Event:
    return torch.cuda.Event(enable_timing=True)


@functools.cache
def _evictor() -> torch.Tensor:
    """Reading this empties the L2 cache, and leaves no dirty lines as writing would."""
    size = torch.cuda.get_device_properties(0).L2_cache_size
    buffer = torch.rand(size, dtype=torch.float32, device="cuda")
    buffer.sum()
    return buffer
