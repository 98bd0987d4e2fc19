"""The examples in the manual of the tile language run."""

import re
import runpy
from pathlib import Path

MANUAL = Path(__file__).parents[3] / "docs" / "tile-language.md"


def test_examples(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    script = tmp_path / "examples.py"
    script.write_text("\n".join(blocks), "utf-8")
    assert len(runpy.run_path(str(script))["result"].successes) == 2
