"""Kernels written as MLIR, which test the launcher and the targets with no front end."""

import contextlib
import os
from types import SimpleNamespace
from unittest import mock

import ml_dtypes  # noqa: F401 (gives NumPy the names of the narrow floats)
import numpy as np

from smalti import _native
from smalti._dispatcher import Dispatcher, Parameter


class MlirKernel(Dispatcher):
    """A kernel whose text is `source`, or `source(*facts)`. It records its traces."""

    def __init__(self, source, parameters, written=()):
        super().__init__(
            "handwritten",
            [Parameter(each) if isinstance(each, str) else each for each in parameters],
        )
        self.source = source
        self.written = written
        self.traces = []

    def _trace(self, arguments, overlap, arch):
        self.traces.append((arguments, overlap))
        text = self.source(*arguments) if callable(self.source) else self.source
        return SimpleNamespace(module=text, written=self.written)

    def _make_error(self, text, call_chain):
        return RuntimeError(text, call_chain)


@contextlib.contextmanager
def on_device(device):
    """Launches on "cpu" or "cuda", so that one test can compare the two."""
    try:
        with mock.patch.dict(os.environ, SMALTI_DEVICE=device):
            _native.forget_device()
            yield
    finally:
        _native.forget_device()


def simt_kernel(parameters, body, **launch):
    """The text of a kernel of one warp."""
    settings = {"shared_bytes": 0, "cluster": 1, "min_blocks": 0, "persistent": "false"}
    settings |= launch
    rest = ", ".join(f"{key} = {value}" for key, value in settings.items())
    attribute = f"simt.kernel = #simt.launch<threads = 32, {rest}>"
    head = f"func.func @handwritten({', '.join(parameters)}) attributes {{{attribute}}}"
    return f"{head} {{\n{body}\nreturn\n}}"


def adder():
    """y = x + amount on the bits of up to 3-D arrays, with a block for each element."""
    return MlirKernel(_adder_source, ["x", "y", "amount"], written=[1])


def add(x, y, amount=0, stream=None, kernel=None):
    _native.launch(stream, tuple(y.shape) or (1,), kernel or adder(), (x, y, amount))


def _adder_source(x, y, _):
    element = f"i{np.dtype(x.dtype).itemsize * 8}"
    parameters, lines = [], []
    for name, array in [("x", x), ("y", y)]:
        index = "i64" if array.wide else "i32"
        parameters.append(f"%{name}0: !llvm.ptr<1>")
        for kind in ("extent", "stride"):
            parameters += [f"%{name}_{kind}{d}: {index}" for d in range(array.rank)]
        for d in range(array.rank):
            at = f"%{name}_at{d}"
            widen = "arith.extsi" if array.wide else "arith.bitcast"
            lines += [
                f"{at}_block = simt.special_register block_{'xyz'[d]}",
                f"{at}_index = {widen} {at}_block : i32 to {index}",
                f"{at} = arith.muli {at}_index, %{name}_stride{d} : {index}",
                f"%{name}{d + 1} = llvm.getelementptr %{name}{d}[{at}]"
                f" : (!llvm.ptr<1>, {index}) -> !llvm.ptr<1>, {element}",
            ]
    convert = {"i32": "bitcast", "i64": "extsi"}.get(element, "trunci")
    lines += [
        "%first = simt.elect",
        f"%step = arith.{convert} %amount : i32 to {element}",
        f"%old = simt.load %x{x.rank} : {element}",
        f"%new = arith.addi %old, %step : {element}",
        f"simt.store %new, %y{y.rank} if %first : {element}",
    ]
    return simt_kernel([*parameters, "%amount: i32"], "\n".join(lines))
