"""The examples in the README and the manual."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("docs/runtime.md", "example.py:8: tile = ct.load(x, (ct.bid(0),), (size,))"),
        ("README.md", "mma: wgmma m64n256k16"),
    ],
)
def test_the_example_runs_and_explains_its_lines(tmp_path, capsys, page, expected):
    text = (ROOT / page).read_text("utf-8")
    [example] = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    (tmp_path / "example.py").write_text(example)
    runpy.run_path(str(tmp_path / "example.py"))
    report = capsys.readouterr().out
    assert expected in report
    assert "spills: none" in report


@pytest.mark.filterwarnings("ignore:a grid of")
@pytest.mark.parametrize(
    ("page", "made"), [("host-api", "total"), ("thread-kernels", "ptx")]
)
def test_the_examples_of_the_host_api_run(tmp_path, page, made):
    text = (ROOT / f"docs/{page}.md").read_text("utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    (tmp_path / "example.py").write_text("\n".join(examples))
    assert made in runpy.run_path(str(tmp_path / "example.py"))
