"""Streams and events."""

import contextlib
import ctypes
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

from smalti import _native
from smalti.cuda.cudadrv import _current

if TYPE_CHECKING:
    import asyncio

DEFAULT, LEGACY, PER_THREAD = 0, 1, 2
_NAMES = {DEFAULT: "Default", LEGACY: "Legacy default", PER_THREAD: "Per-thread default"}


class _Handle(ctypes.c_void_p):
    """A CUstream, which programs read by `int` or, as in older Numbas, by `value`."""

    def __index__(self) -> int:
        return self.value or 0

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, int(self)

    def __eq__(self, other: Any) -> bool:
        return hasattr(other, "__index__") and int(self) == int(other)

    def __hash__(self) -> int:
        return hash(int(self))


class Stream(_native.Stream):
    """A queue of work on one device."""

    def __init__(
        self, device: int | None, handle: int | None = None, owner: object = None
    ) -> None:
        super().__init__(device, handle)
        self._owner = owner
        self.external = handle is not None and handle not in _NAMES

    @property
    def handle(self) -> _Handle:
        return _Handle(self._handle)

    def synchronize(self) -> None:
        """Waits for the work that is queued."""
        self._synchronize()

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[Self]:
        """Waits for the stream at the end of the block."""
        yield self
        self.synchronize()

    def add_callback(
        self, callback: Callable[[Self, int, Any], object], arg: object = None
    ) -> None:
        """Calls `callback(stream, status, arg)` once the work before it is done.

        The callback runs on a thread of the driver's. It holds up the stream, and
        must not use the GPU.
        """

        def run(status: int) -> None:
            try:
                callback(self, status, arg)
            except Exception as error:
                warnings.warn(f"a stream's callback raised {error!r}", stacklevel=1)

        self._add_callback(run)

    def async_done(self) -> "asyncio.Future[Self]":
        """A future that gives this stream when the work before it is done."""
        import asyncio

        loop = asyncio.get_running_loop()
        future: asyncio.Future[Self] = loop.create_future()

        def settle(status: int) -> None:
            if future.done():
                return
            if status:
                future.set_exception(RuntimeError(f"the stream has CUDA error {status}"))
            else:
                future.set_result(self)

        self.add_callback(lambda _, status, __: loop.call_soon_threadsafe(settle, status))
        return future

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle

    def __int__(self) -> int:
        return self._handle

    def __repr__(self) -> str:
        if self._handle in _NAMES:
            return f"<{_NAMES[self._handle]} CUDA stream>"
        return f"<{'External ' * self.external}CUDA stream {self._handle}>"


@functools.cache
def _default(device: int | None) -> Stream:
    return Stream(device, DEFAULT)


def as_stream(stream: Any, device: int | None) -> Stream:
    """Any library's stream as one of ours. 0 and None are the default of `device`."""
    if isinstance(stream, Stream):
        return stream
    if stream is None or (type(stream) is int and stream == 0):
        return _default(device)
    protocol = getattr(stream, "__cuda_stream__", None)
    if protocol is not None:
        handle = (protocol() if callable(protocol) else protocol)[1]
    else:
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or not 0 <= handle < 1 << 64:
        raise TypeError(
            "a stream is 0, a handle, or an object with __cuda_stream__, cuda_stream "
            f"or ptr; got {stream!r}"
        )
    return Stream(device, handle, stream) if handle else _default(device)


class Event(_native.Event):
    """A point in a stream's work. `handle` is its CUevent."""

    def __init__(self, device: int | None, timing: bool) -> None:
        super().__init__(device, timing)
        self._device = device

    def record(self, stream: object = 0) -> None:
        """Moves the event to the end of what `stream` has queued."""
        self._record(as_stream(stream, self._device))

    def wait(self, stream: object = 0) -> None:
        """Makes the later work of `stream` wait for the event."""
        self._hold_up(as_stream(stream, _current.ordinal()))

    def query(self) -> bool:
        """Whether the work before the event is done."""
        return self._is_done()

    def synchronize(self) -> None:
        """Waits for the work before the event."""
        self._synchronize()

    def elapsed_time(self, evtend: "Event") -> float:
        """The milliseconds from this event to `evtend`. Both must be done."""
        return self._milliseconds_until(evtend)


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    """The milliseconds between two events that are done."""
    return evtstart.elapsed_time(evtend)


def order(first: Stream, then: Stream, device: int | None) -> None:
    """Makes the later work of `then` wait for what `first`, on `device`, has queued."""
    if (first._handle or LEGACY) != (then._handle or LEGACY):
        event = Event(device, timing=False)
        event._record(first)
        event._hold_up(then)
