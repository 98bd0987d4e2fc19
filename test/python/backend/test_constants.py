"""Constant tiles of unequal elements, which only hand-written or imported IR has."""

import ml_dtypes
import numpy as np
import pytest

import smalti.tile as ct
from handwritten import MlirKernel

TEXT = """
func.func @handwritten(%p: !llvm.ptr<1>, %n: i32, %s: i32) attributes {{tile.kernel}} {{
  %c = arith.constant dense<{values}> : tensor<4x64x{element}>
  %wide = arith.{widen} %c : tensor<4x64x{element}> to tensor<4x64xf64>
  %turned = tile.permute %wide [1, 0] : tensor<4x64xf64> to tensor<64x4xf64>
  %flat = tile.reshape %turned : tensor<64x4xf64> to tensor<256xf64>
  %zero = arith.constant 0 : i32
  %a = tile.array %p shape [%n] strides [%s] : !tile.array<1, f64>, i32
  tile.store %flat, %a[%zero] alias 0 : tensor<256xf64>, !tile.array<1, f64>, i32
  return
}}
"""


@pytest.mark.parametrize(
    ("element", "dtype"),
    [
        ("i1", np.bool_),
        ("i16", np.uint16),
        ("i64", np.uint64),
        ("f8E4M3FN", ml_dtypes.float8_e4m3fn),
        ("bf16", ml_dtypes.bfloat16),
        ("tf32", np.float16),
    ],
)
def test_every_element_arrives(element, dtype):
    values = np.random.default_rng(0).integers(0, 4, (4, 64)).astype(dtype) * dtype(97)
    is_integer = element.startswith("i")
    listed = str(values.astype(int if is_integer else float).tolist())
    text = TEXT.format(
        values=listed, element=element, widen="uitofp" if is_integer else "extf"
    )
    out = np.zeros(256)
    ct.launch(None, (1,), MlirKernel(text, ["out"], written=[0]), (out,))
    assert np.array_equal(out, values.T.astype(float).reshape(-1))
