"""Streams, events and the choice of device."""

import asyncio
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from smalti import cuda


def test_a_callback_sees_the_work_before_it():
    stream, host, seen = cuda.stream(), cuda.pinned_array(1000), []
    cuda.to_device(np.ones(1000), stream).copy_to_host(host)
    stream.add_callback(lambda *args: seen.append((*args, host.sum())), "tag")
    stream.synchronize()
    assert seen == [(stream, 0, "tag", 1000)]


def test_a_callback_may_drop_device_memory():
    stream = cuda.stream()
    held = [cuda.device_array(8) for _ in range(200)] + [cuda.stream(), cuda.event()]
    stream.add_callback(lambda *_: held.clear())
    stream.synchronize()
    assert not held


def test_a_callbacks_exception_becomes_a_warning():
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        stream = cuda.stream()
        stream.add_callback(lambda *_: 1 / 0)
        stream.synchronize()


def test_a_stream_can_be_awaited():
    async def wait(stream):
        return await stream.async_done()

    stream = cuda.stream()
    assert asyncio.run(wait(stream)) is stream


def test_handles():
    defaults = (
        cuda.default_stream,
        cuda.legacy_default_stream,
        cuda.per_thread_default_stream,
    )
    assert [int(make()) for make in defaults] == [0, 1, 2]
    own = cuda.stream()
    borrowed = cuda.external_stream(own.handle)
    assert borrowed.external and borrowed.__cuda_stream__() == (0, own.handle)
    del borrowed
    array = cuda.to_device(np.arange(3), SimpleNamespace(ptr=own.handle.value))
    assert array.__cuda_array_interface__["stream"] == own.handle
    assert array[2] == 2


def test_events_order_and_time_streams():
    first, second, start, end = cuda.stream(), cuda.stream(), cuda.event(), cuda.event()
    start.record(first)
    device = cuda.to_device(np.arange(100_000), first)
    end.record(first)
    end.wait(second)
    host = device.copy_to_host(stream=second)
    second.synchronize()
    assert end.query() and host[-1] == 99_999
    assert cuda.event_elapsed_time(start, end) > 0
    with pytest.raises(RuntimeError, match="without timing"):
        cuda.event(timing=False).elapsed_time(end)


def test_the_device_describes_itself(capsys):
    device = cuda.get_current_device()
    assert cuda.is_available() and cuda.detect()
    assert device.name in capsys.readouterr().out
    assert device.compute_capability >= (8, 0) and device.MULTIPROCESSOR_COUNT > 0
    free, total = cuda.current_context().get_memory_info()
    assert 0 < free <= total
    with pytest.raises(IndexError, match="no device 99"):
        cuda.select_device(99)


def test_arrays_outlive_threads_and_closing():
    made = []

    def work():
        with cuda.gpus[0], cuda.defer_cleanup(), cuda.profiling():
            made.append(cuda.to_device(np.arange(4)))
        cuda.close()

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert made[0][3] == 3
