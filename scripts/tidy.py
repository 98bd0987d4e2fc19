"""Runs clang-tidy on the project's C++, but not again on what has passed unchanged.

Usage: tidy.py BUILD_DIRECTORY [PATH...], after a build, whose records of each
file's headers and whose precompiled header it uses.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ["lib", "python", "runtime", "test", "tools"]
TIDY = "clang-tidy-22"


def output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def check(build: Path, setup: str, entry: dict[str, str]) -> bool:
    words = shlex.split(entry["command"])
    record = output("ninja", "-C", build, "-t", "deps", words[words.index("-o") + 1])
    inputs = [build / line.strip() for line in record.splitlines()[1:] if line]
    key = [setup, entry["command"], *map(digest, [Path(entry["file"]), *inputs])]
    verdict = build / "tidy" / hashlib.sha256(repr(key).encode()).hexdigest()
    if verdict.exists():
        return True
    result = subprocess.run(
        [TIDY, "--quiet", "-p", build, entry["file"]], capture_output=True, text=True
    )
    if result.returncode:
        print(result.stdout, result.stderr, sep="", end="", flush=True)
        return False
    verdict.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    (build / "tidy").mkdir(exist_ok=True)
    wanted = [ROOT / path for path in sys.argv[2:] or SOURCES]
    entries = [
        entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if any(map(Path(entry["file"]).resolve().is_relative_to, wanted))
    ]
    setup = output(TIDY, "--version") + digest(ROOT / ".clang-tidy")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(functools.partial(check, build, setup), entries))
    print(f"clang-tidy: {passed} of {len(entries)} files pass")
    return passed != len(entries)


if __name__ == "__main__":
    sys.exit(main())
