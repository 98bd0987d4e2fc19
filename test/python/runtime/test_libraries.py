"""PyTorch's and CuPy's arrays, streams and graphs, on a real GPU."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from handwritten import add, adder
from smalti import cuda

pytestmark = pytest.mark.gpu


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.mark.parametrize(
    "dtype", ["bool", "int64", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]
)
def test_torch_views(torch, dtype):
    x = torch.arange(48, device="cuda").reshape(6, 8).to(getattr(torch, dtype))[1:, 3:].T
    kernel, y = adder(), torch.empty(x.shape, dtype=x.dtype, device="cuda")
    add(x, y, kernel=kernel)
    assert torch.equal(x.float(), y.float())
    assert kernel.traces[0][0][0].dtype == dtype


def test_torch_parameters_and_host_tensors(torch):
    x, y = torch.nn.Parameter(torch.randn(5, device="cuda")), torch.zeros(5)
    add(x, y)
    assert torch.equal(x.cpu(), y)


@pytest.mark.parametrize("explicit", [True, False])
def test_a_launch_is_ordered_on_its_stream_and_does_not_wait(torch, explicit):
    kernel, stream = adder(), torch.cuda.Stream()
    x = torch.zeros(4, dtype=torch.int32, device="cuda")
    add(x, x, 1, kernel=kernel)
    x.fill_(0)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(1_000_000_000)
        x.fill_(10)
        add(x, x, 1, stream if explicit else None, kernel)
    assert not stream.query()
    stream.synchronize()
    assert x.tolist() == [11] * 4


def test_a_graph_captures_a_first_launch_and_outlives_the_kernel(torch):
    x = torch.zeros((1, 2, 3), dtype=torch.int64, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        add(x, x, 5, torch.cuda.current_stream())
        add(x, x, 1)
    gc.collect()
    graph.replay()
    graph.replay()
    assert x.flatten().tolist() == [12] * 6


def test_host_arrays_are_refused_during_capture(torch):
    x, host = torch.zeros(4, dtype=torch.int32, device="cuda"), np.zeros(4, np.int32)
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        add(x, x, 1)
        with pytest.raises(RuntimeError, match="cannot be captured"):
            add(host, x, 1, torch.cuda.current_stream())


def test_a_thread_with_no_context_can_launch(torch):
    x = torch.zeros(4, dtype=torch.int32, device="cuda")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(add, x, x, 2).result()
    assert x.tolist() == [2] * 4


@pytest.mark.parametrize("explicit", [True, False])
def test_cupy_arrays_and_streams(cupy, explicit):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.arange(48, dtype=cupy.int32).reshape(6, 8)[::-2, 1:]
        y = cupy.zeros(x.shape, cupy.int32)
        add(x, y, 3, stream if explicit else None)
        np.testing.assert_array_equal(y.get(), x.get() + 3)


def test_an_array_with_only_dlpack(cupy):
    x = cupy.zeros(4, cupy.int32)

    class Wrapper:
        shape = x.shape
        __dlpack__ = x.__dlpack__
        __dlpack_device__ = x.__dlpack_device__

    add(Wrapper(), Wrapper(), 4)
    assert x.tolist() == [4] * 4


@cuda.jit
def accumulate(x, y):
    i, j = cuda.grid(2)
    y[i, j] += x[i, j]


@pytest.mark.parametrize("dtype", ["int16", "bfloat16", "complex64"])
def test_a_thread_kernel_takes_torch_and_cupy_views(torch, cupy, dtype):
    x = torch.arange(48, device="cuda").reshape(6, 8).to(getattr(torch, dtype))[1:, 3:].T
    y = torch.ones_like(x) if dtype == "bfloat16" else cupy.ones((5, 10), dtype)[:, ::2]
    accumulate[(5, 5), 1](x, y)
    assert y.tolist() == (x + 1).tolist()


def test_a_thread_launch_follows_torchs_stream_and_can_be_captured(torch):
    x, y = torch.zeros(2, 1, 1, device="cuda")
    accumulate[1, 1](x, y)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        x.fill_(3)
        accumulate[1, 1](x, y)
    assert y.item() == 3
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        accumulate[1, 1, torch.cuda.current_stream()](x, y)
    graph.replay()
    graph.replay()
    assert y.item() == 9
