"""Runs a matmul and a softmax, checks them, and prints the device and the rates."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from matmul import matmul
from softmax import softmax

from smalti import _native, _target


def seconds(run: Callable[[], None]) -> tuple[float, float]:
    """The time of the first call, which compiles, and the least of the next three."""
    times = []
    for _ in range(4):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return times[0], min(times[1:])


def report(name: str, out: Any, expected: Any, rate: str, first_call: float) -> None:
    error = np.abs(out - expected).max() / np.abs(expected).max()
    if not error < 2e-3:
        sys.exit(f"{name}: WRONG, with a relative error of {error:.1e}")
    print(f"{name}: right (error {error:.0e}), {rate}; first call {first_call:.2f} s")


def main() -> None:
    on_gpu = _target.requested_device() != "cpu" and not _target.gpu_problem()
    device = _native.device_name(_native.current_device()) if on_gpu else "CPU emulator"
    print(f"device: {device}")
    n = 4096 if on_gpu else 512
    a, b = np.random.default_rng(0).standard_normal((2, n, n), np.float32)
    x, y = a.astype(np.float16), b.astype(np.float16)

    out = np.full_like(x, np.nan)
    first_call, best = seconds(lambda: matmul(x, y, out))
    expected = x.astype(np.float32) @ y.astype(np.float32)
    rate = f"{2 * n**3 / best / 1e9:,.1f} GFLOP/s"
    report(f"float16 matmul {n}x{n}x{n}", out, expected, rate, first_call)

    out = np.full_like(a, np.nan)
    first_call, best = seconds(lambda: softmax(a, out))
    expected = np.exp(a) / np.exp(a).sum(axis=1, keepdims=True)
    rate = f"{2 * a.nbytes / best / 1e9:.2f} GB/s"
    report(f"float32 softmax {n}x{n}", out, expected, rate, first_call)

    if on_gpu:
        print("These rates include copying NumPy's arrays to the GPU and back.")
        print("`python -m benchmarks` times the kernels alone.")


if __name__ == "__main__":
    main()
