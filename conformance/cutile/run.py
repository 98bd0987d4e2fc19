"""Runs cuTile's own test suite on Smalti, and prints the counts.

    python -m conformance.cutile.run PATH/TO/cutile-python [pytest's arguments]

The suite is copied to a scratch folder, where pytest runs. On a GPU, give `-n 16` or
the like (pytest-xdist), so that a crash or a hang costs one case and not the run.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from conformance import running
from conformance.scope import Scope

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


def _copy_suite(source: Path, scratch: Path, emulate: bool) -> Path:
    tests = Path(shutil.copytree(source / "test", scratch / "test"))
    shutil.copy(source / "README.md", scratch)  # One test runs its example.
    (tests / "pytest.ini").write_text(_CONFIGURATION)
    Scope("cutile").drop_statements(tests)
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
        tests = _copy_suite(options.source, Path(folder), options.emulate)
        variables = {
            "SMALTI_DEVICE": "cpu" if options.emulate else "cuda",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        return running.run("cutile", tests, forwarded, variables, options.results)


if __name__ == "__main__":
    sys.exit(main())
