"""The shared-memory matmul with no GPU: on our emulator, or Numba's simulator."""

import importlib
import os
import sys
import time

import numpy as np

from benchmarks.peers import threads as peer
from benchmarks.probes import report, wait_for_turn
from benchmarks.results import OURS

SIDE = 64
CASES = ["first run, with compiling", "second run"]


def main(side: str) -> None:
    os.environ |= {"SMALTI_DEVICE": "cpu", "NUMBA_ENABLE_CUDASIM": "1"}
    cuda = importlib.import_module("smalti.cuda") if side == OURS else peer.numba_cuda()
    matmul = peer.load(peer.EXAMPLES / "matmul.py", cuda)["matmul"]
    a, b = np.random.default_rng(0).random((2, SIDE, SIDE), np.float32)

    def timed() -> float:
        out = np.full((SIDE, SIDE), np.nan, np.float32)
        start = time.perf_counter()
        matmul(a, b, out)
        seconds = time.perf_counter() - start
        np.testing.assert_allclose(out, a @ b, rtol=1e-4)
        return seconds

    wait_for_turn()
    report(CASES, [timed(), timed()])


if __name__ == "__main__":
    main(sys.argv[1])
