"""Programs that take one side's figures in a new process. `processes.py` runs them."""

import json
from collections.abc import Iterable


def wait_for_turn() -> None:
    print("ready", flush=True)
    input()


def report(cases: Iterable[str], seconds: Iterable[float]) -> None:
    print(json.dumps(dict(zip(cases, seconds, strict=True))))
