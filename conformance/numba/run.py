"""Runs numba-cuda's own test suite on Smalti, and prints the counts.

    python -m conformance.numba.run PATH/TO/UNPACKED/WHEEL [pytest's arguments]

`cudapy` and `doc_examples` are copied to a scratch folder, where pytest runs on the
device that SMALTI_DEVICE names. Numba itself and cffi must be installed, since tests use
them on the host. Give `-n 1` or more (pytest-xdist), so that a crash or a hang costs one
case and not the run.
"""

import argparse
import ast
import shutil
import sys
import tempfile
from pathlib import Path

from conformance import running
from conformance.scope import Scope

_FOLDERS = ("cudapy", "doc_examples")

_REPLACED = {
    # The copy is a package of its own.
    "numba.cuda.tests": "suite",
    "numba.cuda.libdevicefuncs": "suite.libdevicefuncs",
    # A failed driver call raises our exception.
    "cuda.core._utils.cuda_utils import": "numba.cuda import CudaAPIError as",
    # Child processes, which the plugin does not reach, must first import Numba.
    ', match="IpcHandle is already opened"': "",
    "FUTURE_TIMEOUT = 4": "FUTURE_TIMEOUT = 30",
}

# Tests start child processes, which need the stand-ins too. The process that becomes
# `smalti run` has no alias yet.
_STARTUP = """\
import sys
if sys.orig_argv[1:4] != ["-m", "smalti", "run"]:
    import conformance.numba.stand_ins
"""


def _outline(source: str) -> str:
    """The classes and test functions of a file, so that they can be counted unrun."""
    lines = ["import unittest"]
    for node in ast.parse(source).body:
        if isinstance(node, ast.ClassDef):
            lines.append(f"class {node.name}(unittest.TestCase):\n    pass")
            names = [each.name for each in node.body if isinstance(each, ast.FunctionDef)]
            lines += [f"    def {n}(self): 1 / 0" for n in names if n.startswith("test")]
    return "\n".join(lines)


def _copy_suite(wheel: Path, scratch: Path) -> Path:
    package, tests = wheel / "numba_cuda/numba/cuda", scratch / "suite"
    for folder in (*_FOLDERS, "data"):
        shutil.copytree(package / "tests" / folder, tests / folder)
    for file in ("tests/__init__.py", "tests/support.py", "libdevicefuncs.py"):
        shutil.copy(package / file, tests)
    scope = Scope("numba")
    scope.drop_statements(tests)
    for path in tests.rglob("*.py"):
        text = path.read_text()
        for theirs, ours in _REPLACED.items():
            text = text.replace(theirs, ours)
        excluded = scope.why_excluded(str(path.relative_to(tests)))
        path.write_text(_outline(text) if excluded else text)
    settings = f"[pytest]\ntimeout_method = thread\ntestpaths = {' '.join(_FOLDERS)}\n"
    (tests / "pytest.ini").write_text(settings)
    (scratch / "sitecustomize.py").write_text(_STARTUP)
    return tests


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("source", type=Path, help="numba-cuda 0.30's wheel, unpacked")
    parser.add_argument("--results", type=Path, help="keep each case's outcome here")
    options, forwarded = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        tests = _copy_suite(options.source, Path(folder))
        variables = {"SMALTI_CACHE_DIR": f"{folder}/cache", "SMALTI_CACHE_SIZE": "1024"}
        return running.run("numba", tests, forwarded, variables, options.results)


if __name__ == "__main__":
    sys.exit(main())
