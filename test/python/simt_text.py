"""Launches small simt kernels written in MLIR text, on the current device.

A kernel's body can use these values without defining them:

    %t, %block   the thread's and the block's index along x
    %smem        the base of shared memory
    %first       whether the thread is its block's first
    %c12         that i32 constant
    %s12         the shared address %smem + 12
    %x, %x_row   the array `x`, and its row for this thread of the grid
"""

import re
from types import SimpleNamespace

import ml_dtypes
import numpy as np

from smalti import _native
from smalti._dispatcher import Dispatcher, Parameter

# By their names in MLIR, or in simt's enumeration of mma types.
DTYPES = {
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "tf32": np.float32,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "s8": np.int8,
    "u8": np.uint8,
}


class _TextKernel(Dispatcher):
    def __init__(self, text, names):
        super().__init__("kernel", [Parameter(name) for name in names])
        self._traced = SimpleNamespace(module=text, written=range(len(names)))

    def _trace(self, arguments, overlap, arch):
        return self._traced

    def _make_error(self, text, call_chain):
        lines = self._traced.module.splitlines()
        return ValueError(text + "".join(f"\n{lines[p[1] - 1]}" for p in call_chain))


def _parameters(arrays, maps):
    parameters = []
    starts = {}
    for name, array in arrays.items():
        starts[name] = len(parameters)
        parameters.append(f"%{name}: !llvm.ptr<1>")
        parameters += [f"%{name}.{i}: i32" for i in range(2 * array.ndim)]
    for name, (box, swizzle) in maps.items():
        base, rank = starts[name], arrays[name].ndim
        extents = list(range(base + rank, base, -1))
        parameters.append(
            f"%{name}_map: !simt.tensor_map {{simt.tensor_map = #simt.tensor_map_spec<"
            f"base = {base}, element_bytes = {arrays[name].itemsize}, "
            f"extents = {extents}, strides = {[i + rank for i in extents[1:]]}, "
            f"box = {list(box[::-1])}, swizzle = {swizzle}>}}"
        )
    return ", ".join(parameters)


def _prelude(body, threads, arrays):
    offsets = set(re.findall(r"%s(\d+)\b", body))
    numbers = {"0", str(threads), *offsets, *re.findall(r"%c(\d+)\b", body)}
    lines = [f"%c{n} = arith.constant {n} : i32" for n in sorted(numbers)]
    lines += [
        "%t = simt.special_register thread_x",
        "%block = simt.special_register block_x",
        "%smem = simt.shared_base",
        "%first = arith.cmpi eq, %t, %c0 : i32",
        f"%.before = arith.muli %block, %c{threads} : i32",
        "%.row = arith.addi %.before, %t : i32",
    ]
    lines += [f"%s{n} = arith.addi %smem, %c{n} : i32" for n in sorted(offsets)]
    lines += [
        f"%{name}_row = llvm.getelementptr %{name}[%.row] : (!llvm.ptr<1>, i32) "
        f"-> !llvm.ptr<1>, !llvm.array<{array.strides[0]} x i8>"
        for name, array in arrays.items()
        if f"%{name}_row" in body
    ]
    return "\n".join(lines)


def run(body, threads=32, blocks=1, shared=0, cluster=1, maps=None, **arrays):
    """Launches `body`. `maps` gives an array `x` a tensor map `%x_map`, of a box
    in NumPy's order of dimensions and a swizzle."""
    launch = (
        f"threads = {threads}, shared_bytes = {shared}, cluster = {cluster}, "
        f"min_blocks = {int('set_registers' in body)}"
    )
    text = f"""module attributes {{smalti.arch = "sm_90"}} {{
        func.func @kernel({_parameters(arrays, maps or {})})
            attributes {{simt.kernel = #simt.launch<{launch}>}} {{
        {_prelude(body, threads, arrays)}
        {body}
        return
        }} }}"""
    kernel = _TextKernel(text, list(arrays))
    _native.launch(None, (blocks // cluster,), kernel, tuple(arrays.values()))


def names(prefix, count):
    return ", ".join(f"%{prefix}{i}" for i in range(count))


def types(element, count):
    return ", ".join([element] * count)


def _element(array, element, index):
    return (
        f"%{array}_at{index} = llvm.getelementptr %{array}_row[{index}] "
        f": (!llvm.ptr<1>) -> !llvm.ptr<1>, {element}\n"
    )


def load(array, element, count=1):
    """Loads the thread's row of `array` as %array0, %array1 and so on."""
    return "".join(
        _element(array, element, i)
        + f"%{array}{i} = simt.load %{array}_at{i} : {element}\n"
        for i in range(count)
    )


def store(array, element, count=1):
    """Stores %array0, %array1 and so on as the thread's row of `array`."""
    return "".join(
        _element(array, element, i)
        + f"simt.store %{array}{i}, %{array}_at{i} : {element}\n"
        for i in range(count)
    )


def _each_chunk(array, size, threads, body):
    return f"""
        scf.for %chunk = %t to %c{size // 16} step %c{threads} : i32 {{
          %offset = arith.muli %chunk, %c16 : i32
          %local = arith.addi %smem, %offset : i32
          %global = llvm.getelementptr %{array}[%offset]
              : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i8
          {body}
        }}"""


def fill_shared(array, size, threads=32):
    """Copies `array` to the start of shared memory, for every op to see."""
    body = """%data = simt.load %global : vector<4xi32>
              simt.store_shared %data, %local : vector<4xi32>"""
    return f"""{_each_chunk(array, size, threads, body)}
        simt.fence async_shared
        simt.barrier %c0, {threads}\n"""


def dump_shared(array, size, threads=32):
    """Copies the start of shared memory to `array`."""
    body = """%data = simt.load_shared %local : vector<4xi32>
              simt.store %data, %global : vector<4xi32>"""
    return f"simt.barrier %c0, {threads}{_each_chunk(array, size, threads, body)}\n"


def swizzled(offsets, width):
    """Where a swizzle of `width` bytes puts these byte offsets: Swizzle<B, 4, 3>
    in CuTe's notation."""
    return offsets ^ (offsets // 128 % max(width // 16, 1) * 16)
