"""Tries a range of seeds, prints each failing program, and sums up."""

import argparse
import collections
import math
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from random_programs.shrinking import shrink
from random_programs.trials import LANGUAGES, PASSED, UNJUDGED, Worker, judge_of


def _parse():
    parser = argparse.ArgumentParser("python -m random_programs", description=__doc__)
    add = parser.add_argument
    add("language", choices=LANGUAGES)
    add("first", type=int, help="the first seed")
    add("stop", type=int, help="the seed after the last")
    add("-j", "--processes", type=int, default=1)
    add("--coverage", action="store_true", help="also list the ops and schedules reached")
    add("--seconds", type=float, default=math.inf, help="start no program after these")
    add("--patience", type=float, default=60, help="the seconds that count as a hang")
    add("--shrink", type=float, default=120, help="the seconds to shrink a failure for")
    return parser.parse_args()


def _shrunk(worker, options, source, seed, verdict):
    deadline = time.monotonic() + options.shrink

    def still_fails(text):
        if time.monotonic() > deadline:
            return False
        outcome = worker.attempt(options.language, text, seed, options.coverage)
        return outcome.verdict == verdict

    return shrink(source, still_fails)


def _work(options, seeds, deadline):
    worker, outcomes = Worker(options.patience), []
    while time.monotonic() < deadline and (seed := next(seeds, None)) is not None:
        source = judge_of(options.language).generate(seed)
        outcome = worker.attempt(options.language, source, seed, options.coverage)
        outcomes.append(outcome)
        heading = f"seed {seed}: {outcome.verdict}: {outcome.detail[:600]}"
        if outcome.verdict == UNJUDGED:
            print(" ".join(heading.split())[:250], flush=True)
        elif outcome.verdict != PASSED:
            source = _shrunk(worker, options, source, seed, outcome.verdict)
            print(f"{heading}\n{source}", flush=True)
    worker.close()
    return outcomes


def main():
    options = _parse()
    os.environ.setdefault("SMALTI_CACHE_SIZE", "0")
    os.environ.setdefault("SMALTI_VERIFY", "1")
    seeds = iter(range(options.first, options.stop))
    task = (_work, options, seeds, time.monotonic() + options.seconds)
    with ThreadPoolExecutor(options.processes) as pool:
        shares = [pool.submit(*task) for _ in range(options.processes)]
    outcomes = [outcome for share in shares for outcome in share.result()]
    covered = collections.Counter(name for each in outcomes for name in each.covered)
    for name, count in sorted(covered.items()):
        print(f"{count:7} {name}")
    verdicts = collections.Counter(each.verdict for each in outcomes)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    print(f"{len(outcomes)} {options.language} programs: {counts}")
    return not verdicts[PASSED] or bool(verdicts.keys() - {PASSED, UNJUDGED})


if __name__ == "__main__":
    sys.exit(main())
