"""The functions that choose and query devices, and make streams and events."""

import contextlib
from collections.abc import Iterator, Sequence

from smalti import _native, _target
from smalti.cuda.cudadrv import _current, _streams, devices
from smalti.cuda.cudadrv._streams import Event, Stream
from smalti.cuda.cudadrv.devices import Context, Device


def is_available() -> bool:
    """Whether there is a GPU, or SMALTI_DEVICE=cpu has asked for the emulator."""
    return cuda_error() is None


def cuda_error() -> str | None:
    """Why `is_available` is false, if it is."""
    return None if _target.requested_device() == "cpu" else _target.gpu_problem()


def is_float16_supported() -> bool:
    """True: every device that Smalti runs on has float16."""
    return True


def is_bfloat16_supported() -> bool:
    """True: every device that Smalti runs on has bfloat16."""
    return True


def is_fp8_supported() -> bool:
    """Whether the current device converts 8-bit floats in hardware."""
    return get_current_device().supports_fp8


def detect() -> bool:
    """Prints the devices, and returns whether Smalti can use any."""
    usable = 0
    print(f"Found {len(devices.gpus)} CUDA devices")
    for device in devices.gpus:
        major, minor = device.compute_capability
        usable += major >= 8
        verdict = "supported" if major >= 8 else "too old: Smalti needs sm_80"
        print(f"{device.id}: {device.name}, sm_{major}{minor}, {device.uuid}, {verdict}")
    return usable > 0


def list_devices() -> Sequence[Device]:
    """All the devices. On the emulator there is one."""
    return devices.gpus


def current_context(devnum: int | None = None) -> Context:
    """This thread's context. With `devnum`, that device's becomes it first."""
    return devices.get_context(devnum)


def get_current_device() -> Device:
    """The device on which this thread allocates."""
    return devices.get_context().device


def select_device(device_id: int) -> Device:
    """Makes a device this thread's current one, for other libraries too."""
    return devices.get_context(device_id).device


def synchronize() -> None:
    """Waits for all the work on the current device."""
    devices.get_context().synchronize()


def close() -> None:
    """Waits for this thread's device, frees what is unused and deselects the device.

    The context is shared with other libraries, so it lives on, and so do arrays.
    """
    devices.reset()


def defer_cleanup() -> contextlib.AbstractContextManager[None]:
    """Frees nothing inside the block, since freeing waits for the device."""
    return devices.get_context().defer_cleanup()


def profile_start() -> None:
    """Tells an attached profiler to start collecting."""
    if (device := _current.ordinal()) is not None:
        _native.set_profiling(device, True)


def profile_stop() -> None:
    """Tells an attached profiler to stop collecting."""
    if (device := _current.ordinal()) is not None:
        _native.set_profiling(device, False)


@contextlib.contextmanager
def profiling() -> Iterator[None]:
    """Has an attached profiler collect for the block."""
    profile_start()
    try:
        yield
    finally:
        profile_stop()


def stream() -> Stream:
    """A new stream on the current device."""
    return Stream(_current.ordinal())


def default_stream() -> Stream:
    """The stream of work that names no stream. Unlike 0, it lets copies return early."""
    return Stream(_current.ordinal(), _streams.DEFAULT)


def legacy_default_stream() -> Stream:
    """The default stream that is ordered with all ordinary streams."""
    return Stream(_current.ordinal(), _streams.LEGACY)


def per_thread_default_stream() -> Stream:
    """The default stream of whichever thread uses it."""
    return Stream(_current.ordinal(), _streams.PER_THREAD)


def external_stream(ptr: int) -> Stream:
    """Another library's stream, by its handle. That library must keep it alive."""
    if not hasattr(ptr, "__index__") or not 0 <= int(ptr) < 1 << 64:
        raise TypeError(f"a stream's handle is an unsigned integer; got {ptr!r}")
    return Stream(_current.ordinal(), int(ptr))


def event(timing: bool = True) -> Event:
    """A new event on the current device. Without `timing` it is cheaper."""
    return Event(_current.ordinal(), bool(timing))
