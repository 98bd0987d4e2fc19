"""The examples in docs/thread-language.md, which check their own results."""

import re
import runpy
from pathlib import Path


def test_the_examples_run(tmp_path):
    text = (Path(__file__).parents[3] / "docs/thread-language.md").read_text("utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    (tmp_path / "examples.py").write_text("\n".join(examples))
    assert runpy.run_path(str(tmp_path / "examples.py"))["out"].any()
