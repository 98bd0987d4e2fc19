"""Runs cuTile's own test suite on Smalti, and prints the counts.

    python -m conformance.cutile.run PATH/TO/cutile-python [pytest's arguments]

The suite is copied to a scratch folder, where pytest runs. On a GPU, give `-n 16` or
the like (pytest-xdist), so that a crash or a hang costs one case and not the run.
"""

import argparse
import ast
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from conformance.cutile import scope, summary

_ROOT = Path(__file__).resolve().parents[2]

_CONFIGURATION = """\
[pytest]
markers = use_mlir
timeout_method = thread
"""

# Tests start child processes, which need the stand-ins too. The process that becomes
# `smalti run` has no alias yet.
_STARTUP = """\
try:
    import cuda.tile
except ImportError:
    pass
else:
    from conformance.cutile import {}
"""


def _drop_statements(path: Path, function: str, words: list[str]) -> None:
    """Blanks the statements of `function` that mention any of `words`."""
    lines = path.read_text().split("\n")
    for node in ast.walk(ast.parse("\n".join(lines))):
        if isinstance(node, ast.FunctionDef) and node.name == function:
            for statement in node.body:
                if any(word in ast.unparse(statement) for word in words):
                    for line in range(statement.lineno, (statement.end_lineno or 0) + 1):
                        lines[line - 1] = ""
    path.write_text("\n".join(lines))


def _copy_suite(source: Path, scratch: Path, emulate: bool) -> Path:
    tests = Path(shutil.copytree(source / "test", scratch / "test"))
    shutil.copy(source / "README.md", scratch)  # One test runs its example.
    (tests / "pytest.ini").write_text(_CONFIGURATION)
    for test, words in scope.DROPPED.items():
        file, function = test.split("::")
        _drop_statements(tests / file, function, words)
    modules = "stand_ins, without_gpu" if emulate else "stand_ins"
    (scratch / "sitecustomize.py").write_text(_STARTUP.format(modules))
    return tests


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("source", type=Path, help="a copy of cutile-python")
    parser.add_argument("--results", type=Path, help="keep each case's outcome here")
    parser.add_argument(
        "--emulate", action="store_true", help="put PyTorch's tensors on the CPU"
    )
    options, forwarded = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        results = (options.results or scratch / "results.jsonl").resolve()
        tests = _copy_suite(options.source, scratch, options.emulate)
        paths = [folder, str(_ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(paths),
            "SMALTI_DEVICE": "cpu" if options.emulate else "cuda",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        command = [
            *(sys.executable, "-m", "smalti", "run", "-m", "pytest"),
            *("-p", "conformance.cutile.plugin"),
            *("-p", "no:benchmark", "--continue-on-collection-errors", "-qq"),
            *("--tb=no", "-rN", "--timeout=60", f"--outcomes={results}", *forwarded),
        ]
        status = subprocess.run(command, cwd=tests, env=environment).returncode
        if results.exists():
            print(summary.report(results))
    return status


if __name__ == "__main__":
    sys.exit(main())
