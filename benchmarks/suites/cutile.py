"""The suite of the examples' source under both compilers, Smalti and `tileiras`.

Both choose from one list of tiles and hints, which has only what cuTile allows.
"""

import itertools
from collections.abc import Iterator, Sequence

from benchmarks.contest import Case, compare
from benchmarks.ours import Hints, hinted
from benchmarks.peers import cutile as peer
from benchmarks.results import OURS, TILEIRAS
from benchmarks.suites import attention, matmul, memory
from benchmarks.worker import Worker

WIDE, PAIRED = {"num_worker_warps": 8}, {"num_ctas": 2}
# Of many more that were tried, these are the ones that either compiler does best with.
GEMM_CHOICES: matmul.Choices = [
    *itertools.product([(128, 256, 64), (256, 128, 64)], [WIDE, PAIRED, WIDE | PAIRED]),
    ((128, 128, 64), {"occupancy": 2}),
    ((128, 64, 64), {}),
    ((64, 128, 128), WIDE),
    ((64, 128, 128), {"num_ctas": 1, "occupancy": 1}),
]
ATTENTION_TILES = [(128, 128), (64, 128), (64, 64)]
ATTENTION_HINTS: list[Hints] = [{"occupancy": 2}, {"occupancy": 3}, WIDE]
KEY_TILES, QUERY_TILES = [(128, 64), (64, 64)], [(128, 128), (64, 64)]
MEMORY_HINTS: list[Hints] = [{}, *({"occupancy": each} for each in (2, 4, 8))]


def cutile(worker: Worker) -> None:
    folder = worker.options.cubins
    if compiler := peer.compiler_of(folder):
        worker.add_software(compiler)
        cases = list(_cases())
        for case in cases:
            ours = case.sides[OURS]
            case.sides = {OURS: ours, TILEIRAS: peer.candidates(ours, folder)}
        compare(worker, cases)
    else:
        print("   left out: it needs `pip install cuda-tile[tileiras]`, or --cubins")


def _cases() -> Iterator[Case]:
    for m, n, k, k_major in [
        (1024, 1024, 1024, False),
        (4096, 4096, 4096, False),
        (4096, 4096, 4096, True),
        (8192, 8192, 512, True),
        (128, 8192, 8192, True),
        (4000, 5000, 3000, False),
    ]:
        yield _vary("GEMM ", matmul.gemm_case(m, n, k, k_major, GEMM_CHOICES))
    yield _vary("GELU ", matmul.gelu_case(4096, 4096, 4096, GEMM_CHOICES[:7]))
    for size, causal in itertools.product((64, 128), (False, True)):
        case = attention.forward_case(size, causal, 4096, ATTENTION_TILES)
        yield _vary("attention ", case, ATTENTION_HINTS)
    for size, causal in [(64, False), (128, True)]:
        case = attention.backward_case(size, causal, 4096, KEY_TILES, QUERY_TILES)
        yield _vary("backward ", case, ATTENTION_HINTS[:2])
    for case in memory.cases():
        yield _vary("", case, MEMORY_HINTS)


def _vary(prefix: str, case: Case, hints: Sequence[Hints] = ({},)) -> Case:
    """The case with each of our candidates under each of the hints."""
    varied = (hinted(each, more) for each in case.sides[OURS] for more in hints)
    case.sides[OURS] = [*{each.label: each for each in varied}.values()]
    case.name, case.inspect = prefix + case.name, None
    return case
