"""Gathers the classes of devices, streams and memory under Numba's names."""

from typing import Any

from smalti import _native
from smalti.cuda.cudadrv._memory import IpcHandle, MemoryPointer
from smalti.cuda.cudadrv._streams import Event, Stream, event_elapsed_time
from smalti.cuda.cudadrv.devices import Context, Device, MemoryInfo
from smalti.cuda.cudadrv.error import CudaAPIError

__all__ = [
    "Context",
    "CudaAPIError",
    "Device",
    "Event",
    "IpcHandle",
    "MemoryInfo",
    "MemoryPointer",
    "Stream",
    "device_memset",
    "device_pointer",
    "event_elapsed_time",
    "get_version",
]


def get_version() -> tuple[int, int]:
    """The newest CUDA that the driver supports, as (major, minor)."""
    major, rest = divmod(_native.driver_version(), 1000)
    return major, rest // 10


def device_pointer(obj: Any) -> int:
    """The address of a device array's first element, or of a run of memory."""
    return int(obj.device_ctypes_pointer.value or 0)


def device_memset(dst: Any, val: int, size: int, stream: object = 0) -> None:
    """Sets the first `size` bytes of a device array or a run of memory to `val`."""
    getattr(dst, "gpu_data", dst).memset(val, size, stream)
