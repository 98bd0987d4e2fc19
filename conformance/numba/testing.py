"""Stands in for numba.cuda.testing. The assertions are the suite's own."""

import importlib
import shutil
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from smalti import cuda

_support = importlib.import_module("suite.support")
_config = importlib.import_module("numba.cuda.config")

test_data_dir = Path(_support.__file__ or "").parent / "data"


class CUDATestCase(_support.TestCase):  # type: ignore[misc, name-defined]
    FLOAT16_RTOL = np.finfo(np.float16).eps

    def setUp(self) -> None:
        for setting in ("CUDA_LOW_OCCUPANCY_WARNINGS", "CUDA_WARN_ON_IMPLICIT_COPY"):
            self.addCleanup(setattr, _config, setting, getattr(_config, setting))
            setattr(_config, setting, 0)

    def tearDown(self) -> None:
        """Tests call this by name."""


class ForeignArray:
    """An array of another library, which has only the CUDA array interface."""

    def __init__(self, array: Any) -> None:
        self._arr = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__


def cc_X_or_above(major: int, minor: int) -> bool:
    return cuda.get_current_device().compute_capability >= (major, minor)


def _run(test: Any) -> Any:
    return test


def _never_skip(reason: str) -> Callable[[Any], Any]:
    return _run


def skip_without_nvdisasm(reason: str) -> Any:
    return unittest.skipUnless(shutil.which("nvdisasm"), reason)


def skip_with_nvdisasm(reason: str) -> Any:
    return unittest.skipIf(bool(shutil.which("nvdisasm")), reason)


# The emulator is held to what a GPU does, and not to what Numba's simulator does.
skip_unless_cudasim = unittest.skip
xfail_unless_cudasim = unittest.expectedFailure

skip_on_cudasim = skip_on_arm = skip_on_wsl2 = skip_under_cuda_memcheck = _never_skip
skip_if_external_memmgr = skip_if_nvjitlink_missing = _never_skip
skip_on_nvjitlink_13_1_sm_120 = _never_skip
skip_unless_cc_53 = skip_unless_cc_60 = skip_unless_cc_75 = _run
skip_if_cudadevrt_missing = skip_if_curand_kernel_missing = _run
skip_on_standalone_numba_cuda = _run
