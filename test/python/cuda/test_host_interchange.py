"""Device arrays with tile kernels, other libraries and other processes."""

import multiprocessing

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import smalti.tile as ct
from smalti import cuda


@ct.kernel
def increment(x):
    ct.store(x, (0,), ct.load(x, (0,), (8,)) + 1)


@pytest.mark.parametrize(
    "make", [cuda.device_array, cuda.mapped_array, cuda.managed_array]
)
def test_a_tile_kernel_takes_our_arrays_and_streams(make):
    x, stream = make(16, np.int32), cuda.stream()
    x[:] = 5
    ct.launch(stream, (1,), increment, (x[::-2],))
    stream.synchronize()
    assert_array_equal(x.copy_to_host(), [5, 6] * 8)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("library", "convert"),
    [
        ("torch", lambda torch, x: torch.from_dlpack(x)),
        ("torch", lambda torch, x: torch.as_tensor(x, device="cuda")),
        ("cupy", lambda cupy, x: cupy.from_dlpack(x)),
        ("cupy", lambda cupy, x: cupy.asarray(x)),
    ],
)
def test_other_libraries_share_the_memory(library, convert):
    ours = cuda.to_device(np.zeros((4, 6), np.float32), cuda.stream())
    theirs = convert(pytest.importorskip(library), ours[1:, ::2])
    theirs += 1
    cuda.as_cuda_array(theirs)[0] = 7
    assert_array_equal(np.asarray(ours).sum(1), [0, 21, 3, 3])


@pytest.mark.gpu
def test_another_process_opens_a_slice():
    device = cuda.to_device(np.arange(100))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        # Only what the child can import may be sent to it.
        code = "handle.open().copy_to_host()"
        host = pool.apply(eval, (code, {"handle": device[90:].get_ipc_handle()}))
    assert_array_equal(host, np.arange(90, 100))


@pytest.mark.emulator
def test_the_emulator_refuses_to_share_memory():
    with pytest.raises(RuntimeError, match="needs a GPU"):
        cuda.device_array(4).get_ipc_handle()
