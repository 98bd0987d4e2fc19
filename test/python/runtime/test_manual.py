"""The example in docs/runtime.md."""

import re
import runpy
from pathlib import Path

PAGE = Path(__file__).parents[3] / "docs/runtime.md"


def test_the_example_runs_and_explains_its_lines(tmp_path, capsys):
    [example] = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    (tmp_path / "example.py").write_text(example)
    runpy.run_path(str(tmp_path / "example.py"))
    report = capsys.readouterr().out
    assert "example.py:8: tile = ct.load(x, (ct.bid(0),), (size,))" in report
    assert "spills: none" in report
