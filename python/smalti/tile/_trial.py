"""Runs a kernel once in another process, on copies of its arguments.

Nothing can stop a kernel but the end of its process. The child gets the compiled code, so
it needs neither the kernel's source nor the libraries of its arrays.
"""

from __future__ import annotations

import importlib
import os
import pickle
import select
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import IO, Any, NamedTuple

import numpy as np

from smalti import _native
from smalti._compiler import Artifact
from smalti._facts import Facts
from smalti.tile._errors import TileLaunchTimeoutError
from smalti.tile._replay import Replay, passed

# The child's clock also counts copying its arrays to the device, which this allows for.
_SPARE_SECONDS = 1.0
_BYTES_PER_SECOND = 2**29
# The system takes no infinite timeout.
_LONGEST_SECONDS = 2**24


class _Copy(NamedTuple):
    """An array's bytes, from its lowest element to its highest."""

    content: bytes
    # Where its first element is among them, and that element's address.
    offset: int
    address: int
    element_bytes: int
    shape: Sequence[int]
    strides: Sequence[int]


class Trials:
    """Keeps one child process for as long as its kernels end."""

    def __init__(self, stream: object, device: int | None, timeout: float) -> None:
        self._stream, self._device, self._timeout = stream, device, timeout
        self._child: subprocess.Popen[bytes] | None = None

    def run(
        self,
        artifact: Artifact,
        grid: object,
        facts: Sequence[Facts],
        values: Sequence[Any],
    ) -> None:
        """Returns if the kernel ends in time, and otherwise raises."""
        copies = [(self._copy(value), wide) for value, wide in passed(facts, values)]
        request = pickle.dumps((artifact, grid, copies))
        child = self._child = self._child or self._start()
        assert child.stdin and child.stdout
        try:
            _send(child.stdin, request)
            problem = pickle.load(child.stdout)  # The code is loaded.
            seconds = self._timeout + _SPARE_SECONDS + len(request) / _BYTES_PER_SECOND
            seconds = min(seconds, _LONGEST_SECONDS)
            if not problem:
                _send(child.stdin, pickle.dumps(seconds))
                if not select.select([child.stdout], [], [], seconds)[0]:
                    raise TileLaunchTimeoutError(
                        f"the kernel was stopped, having run for over {self._timeout:g} s"
                    )
                problem = pickle.load(child.stdout)
            if problem:
                raise problem
        except BaseException as error:
            self.close()  # A fault spoils the child's context too.
            if isinstance(error, EOFError | BrokenPipeError):
                raise RuntimeError("the process that tried the kernel died") from None
            raise

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.kill()
            child.communicate()

    def _start(self) -> subprocess.Popen[bytes]:
        settings = {"SMALTI_DEVICE": "cpu", "PYTHONPATH": os.pathsep.join(sys.path)}
        if (device := self._device) is not None:
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            name = visible.split(",")[device] if visible else str(device)
            settings |= {"SMALTI_DEVICE": "cuda", "CUDA_VISIBLE_DEVICES": name}
        return subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as trial; trial._serve()"],
            env=os.environ | settings,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def _copy(self, value: object) -> object:
        if isinstance(value, list):
            return [*map(self._copy, value)]
        if isinstance(value, int | float):
            return value
        return _Copy(*_native.copy_array(value, self._stream, self._device))


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(message)
    pipe.flush()


def _restore(value: object) -> object:
    """Makes each copy an array with its original's strides and alignment."""
    if isinstance(value, list):
        return [*map(_restore, value)]
    if not isinstance(value, _Copy):
        return value
    room = np.empty(len(value.content) + 16, np.uint8)
    start = (value.address - value.offset - room.ctypes.data) % 16
    room[start : start + len(value.content)] = np.frombuffer(value.content, np.uint8)
    dtype = f"u{value.element_bytes}"
    return np.ndarray(value.shape, dtype, room, start + value.offset, value.strides)


def _serve() -> None:
    """Answers each request twice, with None or an error: once loaded, and once run."""
    requests, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # A kernel may print.
    while requests.peek():
        artifact, grid, copies = pickle.load(requests)
        try:
            kernel = Replay(artifact, [wide for _, wide in copies], range(len(copies)))
            arguments = tuple(_restore(value) for value, _ in copies)
            kernel._load((), _native.current_device() if _native.uses_gpu() else None)
            _send(answers, pickle.dumps(None))
            # This ends a kernel that hangs, even if the parent is no longer there to.
            signal.alarm(int(2 * pickle.load(requests) + 1))
            _native.launch(None, grid, kernel, arguments)
            if _native.uses_gpu():
                importlib.import_module("smalti.cuda").synchronize()
            signal.alarm(0)
            _send(answers, pickle.dumps(None))
        except Exception as error:
            _send(answers, pickle.dumps(error))
