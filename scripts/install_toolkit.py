"""Installs libdevice and ptxas into this environment, unless Smalti finds them."""

import subprocess
import sys
import tomllib
from pathlib import Path

from smalti import _toolkit

try:
    _toolkit.libdevice()
    _toolkit.check_driver()
except RuntimeError:
    project = tomllib.loads(Path(__file__).parent.with_name("pyproject.toml").read_text())
    packages = project["project"]["optional-dependencies"][_toolkit.extra()]
    print("Installing", *packages)
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *packages], check=True)
