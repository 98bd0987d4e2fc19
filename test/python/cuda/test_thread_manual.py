"""The examples in the manual of the thread language, which check their own results."""

import re
import runpy
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["thread-language.md", "thread-library.md"])
def test_the_examples_run(tmp_path, page):
    text = (Path(__file__).parents[3] / "docs" / page).read_text("utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    (tmp_path / "examples.py").write_text("\n".join(examples))
    assert runpy.run_path(str(tmp_path / "examples.py"))["out"].any()
