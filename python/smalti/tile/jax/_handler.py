"""Serves XLA's custom call: reads its frame, and launches the code that it carries."""

import ctypes
import functools
import json
import math
from collections.abc import Sequence
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import numpy as np

from smalti import _native
from smalti._compiler import Artifact
from smalti.tile._replay import Replay

TARGET = "cutile_launch"
FORMAT = "smalti call 1"
# XLA's buffers are aligned to this, and the kernels are compiled for it.
ALIGNMENT = 16
# "input" or "output" with a buffer's place and its element's bytes, or "number" with one.
Source = tuple[str, Any, int]


class Call(NamedTuple):
    """What the attribute `call` holds, after the format."""

    key: str
    grid: list[int]
    sources: list[Source]
    widths: list[bool]
    written: list[int]


# What follows is the part of XLA's C interface, version 0.3, that a handler needs.
_VERSION = (0, 3)
_METADATA_EXTENSION, _INTERNAL_ERROR = 1, 13


def _struct(**fields: Any) -> Any:
    """Nearly all start with their size and a list of extensions."""
    members = [("size", c_size_t), ("extension", c_void_p), *fields.items()]
    return type("Struct", (ctypes.Structure,), {"_fields_": members})


class _Text(ctypes.Structure):
    _fields_ = (("start", c_void_p), ("length", c_size_t))


_Version = _struct(major=c_int, minor=c_int)
_Buffer = _struct(dtype=c_int, data=c_void_p, rank=c_int64, extents=POINTER(c_int64))
_Buffers = _struct(count=c_int64, kinds=c_void_p, items=POINTER(POINTER(_Buffer)))
_Attributes = _struct(
    count=c_int64, kinds=c_void_p, names=c_void_p, items=POINTER(POINTER(_Text))
)
_NewError = _struct(message=c_char_p, code=c_int)
_StreamQuery = _struct(context=c_void_p, stream=c_void_p)
_Api = _struct(
    version=_Version,
    internal=c_void_p,
    create_error=CFUNCTYPE(c_void_p, POINTER(_NewError)),
    others=c_void_p * 3,
    get_stream=CFUNCTYPE(c_void_p, POINTER(_StreamQuery)),
)
_Frame = _struct(
    api=POINTER(_Api),
    context=c_void_p,
    stage=c_int,
    inputs=_Buffers,
    outputs=_Buffers,
    attributes=_Attributes,
)


class _Metadata(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("version", _Version), ("traits", ctypes.c_uint32))


class _Extension(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("kind", c_int),
        ("next", c_void_p),
        ("metadata", POINTER(_Metadata)),
    )


_kernels: dict[str, Replay] = {}


def strides_of(shape: Sequence[int], element_bytes: int) -> tuple[int, ...]:
    return tuple(element_bytes * math.prod(shape[at + 1 :]) for at in range(len(shape)))


def _handle(on_gpu: bool, pointer: Any) -> int | None:
    frame = pointer.contents
    if frame.extension:
        extension = _Extension.from_address(frame.extension)
        if extension.kind == _METADATA_EXTENSION:
            version = extension.metadata.contents.version
            version.major, version.minor = _VERSION
            extension.metadata.contents.traits = 0
            return None
    try:
        return _launch(frame, on_gpu)
    except Exception as error:
        message = f"{type(error).__name__}: {error}".encode()
        request = _NewError(ctypes.sizeof(_NewError), None, message, _INTERNAL_ERROR)
        return int(frame.api.contents.create_error(request))


def _launch(frame: Any, on_gpu: bool) -> int | None:
    # Attributes come in the order of their names.
    described, code = (frame.attributes.items[at].contents for at in range(2))
    version, *fields = json.loads(ctypes.string_at(described.start, described.length))
    if version != FORMAT:
        raise ValueError(f"the call is in the format {version!r}; export it again")
    call = Call(*fields)
    if call.key not in _kernels:
        artifact = Artifact.from_bytes(ctypes.string_at(code.start, code.length))
        _kernels.setdefault(call.key, Replay(artifact, call.widths, call.written))

    query = _StreamQuery(ctypes.sizeof(_StreamQuery), None, frame.context)
    if on_gpu and (error := frame.api.contents.get_stream(query)):
        return int(error)
    buffers = {"input": frame.inputs.items, "output": frame.outputs.items}
    arguments = tuple(
        value if kind == "number" else _view(buffers[kind][value].contents, size, on_gpu)
        for kind, value, size in call.sources
    )
    _native.launch(query.stream, tuple(call.grid), _kernels[call.key], arguments)
    return None


def _view(buffer: Any, element_bytes: int, on_gpu: bool) -> object:
    address, shape = buffer.data or 0, tuple(buffer.extents[: buffer.rank])
    if address % ALIGNMENT:
        raise ValueError(f"XLA passed a buffer that is not aligned to {ALIGNMENT} bytes")
    interface = {
        "version": 3,
        "data": (address, False),
        "shape": shape,
        "strides": strides_of(shape, element_bytes),
        "typestr": f"<u{element_bytes}",
    }
    if on_gpu:
        return SimpleNamespace(__cuda_array_interface__=interface)
    return np.asarray(SimpleNamespace(__array_interface__=interface))


# XLA keeps only the addresses of these.
_HANDLERS = {
    platform: CFUNCTYPE(c_void_p, POINTER(_Frame))(functools.partial(_handle, on_gpu))
    for platform, on_gpu in [("cpu", False), ("CUDA", True)]
}
for _platform, _function in _HANDLERS.items():
    jax.ffi.register_ffi_target(TARGET, jax.ffi.pycapsule(_function), platform=_platform)
