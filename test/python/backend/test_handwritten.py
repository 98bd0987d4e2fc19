"""The examples that are written in the dialects themselves."""

from pathlib import Path

import numpy as np
import pytest

import smalti
import smalti.tile as ct
from handwritten import MlirKernel

EXAMPLES = Path(__file__).parents[3] / "examples" / "mlir"


@pytest.mark.parametrize("dialect", ["tile", "sched"])
def test_matmul(dialect):
    text = (EXAMPLES / f"matmul_{dialect}.mlir").read_text()
    kernel = MlirKernel(text, ["a", "b", "c"], written=[2])
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-2, 3, size).astype("e") for size in [(200, 392), (392, 136)])
    c = np.zeros((200, 136), np.float32)
    ct.launch(None, (2, 2), kernel, (a, b, c))
    assert np.array_equal(c, a.astype("f") @ b.astype("f"))

    report = smalti.compile(kernel, (a, b, c), arch="sm_90").explain()
    assert "wgmma m64n128k16" in report
    assert "load: TMA" in report
    assert "spills: none" in report
    assert "serialized" not in report
