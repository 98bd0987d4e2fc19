"""Describes device arrays to other libraries: the CUDA array interface and DLPack."""

from typing import TYPE_CHECKING, Any

from smalti.cuda.cudadrv import _streams

if TYPE_CHECKING:
    from smalti.cuda.cudadrv.devicearray import DeviceNDArrayBase

# DLPack's codes, by NumPy's kind of dtype or by ml_dtypes' name.
_KINDS = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_NAMES = {"bfloat16": 4, "float8_e4m3fn": 10, "float8_e5m2": 12, "float8_e8m0fnu": 14}
_CPU, _CUDA = 1, 2
_UNORDERED = -1


def interface(array: "DeviceNDArrayBase") -> dict[str, Any]:
    stream = None
    if array.stream:
        # The interface forbids 0, and calls the default stream 1.
        stream = array._queue()._handle or _streams.LEGACY
    description = {
        "version": 3,
        "shape": array.shape,
        "strides": None if array._layout.is_contiguous("C") else array.strides,
        "typestr": array.dtype.str,
        "data": (array._address, array._read_only),
        "stream": stream,
    }
    if array.dtype.names:
        description["descr"] = array.dtype.descr
    return description


def dlpack_device(array: "DeviceNDArrayBase") -> tuple[int, int]:
    return (_CPU, 0) if array._device is None else (_CUDA, array._device)


def dlpack(array: "DeviceNDArrayBase", stream: object, **options: Any) -> Any:
    """A capsule, whose contents are ready for the consumer's `stream`."""
    dtype = array.dtype
    builtin = dtype.isbuiltin != 2 and dtype.isnative and dtype.char not in "gG"
    code = _KINDS.get(dtype.kind) if builtin else _NAMES.get(dtype.name)
    if code is None:
        raise BufferError(f"DLPack has no type for {dtype}")
    if any(stride % dtype.itemsize for stride, _ in array._layout.steps()):
        raise BufferError("DLPack needs strides that are whole elements")
    if stream != _UNORDERED:
        consumer = _streams.as_stream(stream, array._device)
        _streams.order(array._queue(), consumer, array._device)
    return array._export(code).__dlpack__(**options)
