"""The time from a thread kernel's source to its first result on the GPU.

PyTorch and its context are ready before the clock starts. The first case imports the
compiler. The last two are kernels that call many small device functions in a row.
"""

import importlib
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

from benchmarks.peers import threads as peer
from benchmarks.probes import report, wait_for_turn
from benchmarks.results import OURS

LATER = ["stencil", "matmul", "reduction", "nbody", "black_scholes"]
COUNTS = [20, 200]
CASES = [
    "first kernel, with import",
    *(f"later: {name}" for name in LATER),
    *(f"{count} device functions" for count in COUNTS),
]

_DEVICE_FUNCTION = """
@cuda.jit(device=True)
def step{0}(x, y):
    return x * 0.5 + {0} if x > y else y - x
"""
_KERNEL = """
@cuda.jit
def kernel(values):
    i = cuda.grid(1)
    x = y = float(values[i])
{}
    values[i] = x

def chain(values):
    kernel[1, values.shape[0]](values)
"""


def _chain(count: int, folder: str) -> Path:
    calls = "\n".join(f"    x = step{index}(x, y)" for index in range(count))
    functions = "".join(map(_DEVICE_FUNCTION.format, range(count)))
    path = Path(folder, str(count), "chain.py")
    path.parent.mkdir()
    path.write_text(f"from smalti import cuda\n{functions}{_KERNEL.format(calls)}")
    return path


def _timed(side: str, path: Path, *arguments: Any) -> float:
    start = time.perf_counter()
    cuda = importlib.import_module("smalti.cuda") if side == OURS else peer.numba_cuda()
    peer.load(path, cuda)[path.stem](*arguments)
    torch.cuda.synchronize()
    return time.perf_counter() - start


def main(side: str, folder: str) -> None:
    def ones(*shape: int) -> torch.Tensor:
        return torch.ones(shape, device="cuda")

    x, a = ones(256), ones(64, 64)
    arguments = {
        "saxpy": (2.0, x, x, ones(256)),
        "stencil": (a, ones(64, 64)),
        "matmul": (a, a, ones(64, 64)),
        "reduction": (x, ones(4), ones(1)),
        "nbody": (ones(256, 4), ones(256, 3)),
        "black_scholes": (x, x, x, 0.02, 0.3, ones(256), ones(256)),
    }
    runs = [
        (peer.EXAMPLES / f"{name}.py", *arguments[name]) for name in ["saxpy", *LATER]
    ]
    runs += [(_chain(count, folder), ones(256)) for count in COUNTS]
    torch.cuda.synchronize()
    wait_for_turn()
    report(CASES, [_timed(side, *run) for run in runs])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], scratch)
