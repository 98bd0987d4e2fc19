"""Assembles a file for each architecture given, and fails on a spill or C75xx.

Arguments such as sm_90 name the architectures; the rest are the command to run.
"""

import re
import subprocess
import sys

archs = [word for word in sys.argv[1:] if word.startswith("sm_")]
command = [word for word in sys.argv[1:] if word not in archs]
assert archs
for arch in archs:
    run = subprocess.run(
        [*command, "--arch", arch, "--emit", "cubin", "--verify-each", "-v"],
        capture_output=True,
        check=False,
    )
    log = run.stderr.decode()
    if not run.stdout.startswith(b"\x7fELF") or re.search(
        r"C75\d\d|[1-9]\d* bytes spill", log
    ):
        sys.exit(f"for {arch}:\n{log}")
