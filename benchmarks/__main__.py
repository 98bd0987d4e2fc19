"""Checks the examples' results on the GPU, then times them beside their peers."""

import argparse
import importlib.util
import os
import re
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.goals import verdicts
from benchmarks.results import Results
from benchmarks.suites import SUITES
from benchmarks.worker import run_suite


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="suite", help=f"{', '.join(SUITES)}; by default all")
    add("--output", type=Path, metavar="DIR", help="save the results for the report")
    add("--verbose", action="store_true", help="show each candidate's rate and resources")
    add("--no-triton", action="store_true", help="leave Triton out")
    add("--cases", type=re.compile, default="", metavar="REGEX", help="only these cases")
    add("--skip", type=re.compile, metavar="REGEX", help="leave these candidates out")
    add("--check-only", action="store_true", help="check the kernels and time none")
    add("--samples", type=Path, metavar="DIR", help="cutile-python's samples")
    add("--cubins", type=Path, metavar="DIR", help="keep and reuse what tileiras makes")
    add("--compile-only", action="store_true", help="only fill --cubins; needs no GPU")
    add(
        "--patience",
        type=float,
        default=1,
        metavar="N",
        help="wait N times as long before taking a step for hung",
    )
    options = parser.parse_args()
    if unknown := [suite for suite in options.suites if suite not in SUITES]:
        parser.error(f"{unknown[0]} is not a suite; they are {', '.join(SUITES)}")
    for package in ["torch"] if options.no_triton else ["torch", "triton"]:
        if not importlib.util.find_spec(package):
            parser.error(f"the benchmarks need an NVIDIA GPU and `pip install {package}`")
    return options


def _run(suite: str, options: argparse.Namespace) -> Results:
    print(f"== {suite}", flush=True)
    start = time.perf_counter()
    results = run_suite(suite, options)
    print(f"   took {time.perf_counter() - start:.0f} s", flush=True)
    if options.output and results.rows and not options.compile_only:
        results.save(options.output)
    return results


def main() -> int:
    options = parse_options()
    os.environ |= {"SMALTI_DEVICE": "cuda", "NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS": "0"}
    with tempfile.TemporaryDirectory() as scratch:
        options.cubins = options.cubins or Path(scratch)
        options.cubins.mkdir(parents=True, exist_ok=True)
        runs = [_run(suite, options) for suite in options.suites or SUITES]

    print(f"\n{runs[0].card}; {runs[0].software}")
    for goal, measured, must, aim, verdict in verdicts(runs):
        print(f"{goal:<47}{measured:>7}  must {must:<5} aim {aim:<5} {verdict}")
    failed = [run for run in runs if run.failures]
    for run in failed:
        print(f"{len(run.failures)} FAILED in {run.suite}, first {run.failures[0]}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
