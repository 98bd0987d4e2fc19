"""`cuda.intrin` and `cuda.tensor_map`."""

import numpy as np
import pytest

import smalti
from smalti import cuda
from smalti.cuda import intrin, types
from smalti.cuda.tensor_map import TensorMapSwizzle, create_tensor_map_from_tensor

MATRIX = np.arange(1, 20 * 40 + 1, dtype=np.float32).reshape(20, 40)
FLOATS = types.CPointer(types.float32)


def _start_copy(box, tensor_map, x, y, mbarrier):
    intrin.prefetch_tensormap(tensor_map)
    intrin.mbarrier_arrive_expect_tx(mbarrier, box.size * 4)
    intrin.cp_async_bulk_tensor_2d(types.ptr(box), tensor_map, x, y, mbarrier)


@cuda.jit
def _copy_box(out, tensor_map, x, y):
    box = cuda.shared.array((8, 32), np.float32, alignment=1024)
    mbarriers = cuda.shared.array(2, np.uint64)
    mbarrier = types.ptr(mbarriers) + 8
    leads = intrin.elect_sync() and intrin.warp_idx() == 1
    if leads:
        intrin.mbarrier_init(mbarrier, 1)
        intrin.fence_mbarrier_init()
    intrin.barrier()
    if leads:
        _start_copy(box, tensor_map, x, y, mbarrier)
    intrin.mbarrier_try_wait(mbarrier, 0)
    i = cuda.threadIdx.x
    out[i // 32, i % 32] = box[i // 32, i % 32]


def test_a_box_is_padded_with_zeros():
    matrix, out = cuda.to_device(MATRIX), np.zeros((8, 32), np.float32)
    tensor_map = create_tensor_map_from_tensor(matrix, (32, 8), TensorMapSwizzle.NONE)
    _copy_box[1, 256](out, tensor_map, 16, 15)
    np.testing.assert_array_equal(out, np.pad(MATRIX[15:, 16:], ((0, 3), (0, 8))))


def test_a_box_is_swizzled_by_default():
    matrix, out = cuda.to_device(MATRIX.T), np.zeros((8, 32), np.float32)
    _copy_box[1, 256](out, create_tensor_map_from_tensor(matrix, (32, 8)), 0, 0)
    rows, columns = np.indices(out.shape)
    np.testing.assert_array_equal(out, MATRIX[rows, columns ^ rows * 4])


@pytest.mark.parametrize(
    ("key", "box", "message"),
    [
        (np.s_[0], (32, 8), "takes a matrix"),
        (np.s_[:, ::2], (32, 8), "contiguous axis"),
        (np.s_[:, 1:], (32, 8), "multiple of 16"),
        (np.s_[:], (64, 8), "swizzle"),
    ],
)
def test_a_bad_map_is_explained(key, box, message):
    with pytest.raises(ValueError, match=message):
        create_tensor_map_from_tensor(cuda.to_device(MATRIX)[key], box)


def test_blocks_know_their_cluster():
    @cuda.jit
    def kernel(out):
        row = out[cuda.blockIdx.x]
        row[0], row[1] = cuda.clusterIdx.x, cuda.clusterDim.x
        row[2], row[3] = intrin.cluster_ctarank(), intrin.block_idx_in_cluster()

    out = np.zeros((6, 4), np.int32)
    kernel[6, 1, 0, 0, 2](out)
    assert out.tolist() == [[i // 2, 2, i % 2, i // 2] for i in range(6)]


@cuda.jit
def _swap_rows(out, rows):
    """Each block of a pair copies its row in, and the other's row out."""
    mine = cuda.shared.array(32, np.float32, alignment=16)
    theirs = cuda.shared.array(32, np.float32, alignment=16)
    mbarrier = cuda.shared.array(1, np.uint64)
    i, rank = cuda.threadIdx.x, intrin.cluster_ctarank()
    if i == 0:
        intrin.mbarrier_init(mbarrier, cuda.blockDim.y)
        intrin.fence_mbarrier_init()
        intrin.mbarrier_arrive_expect_tx(mbarrier, 128)
        intrin.cp_async_bulk_load(mine, rows[rank], mbarrier, 128)
    cuda.syncthreads()
    intrin.mbarrier_try_wait(mbarrier, 0)
    cuda.threadfence()
    intrin.cluster_arrive_relaxed()
    intrin.cluster_wait()
    theirs[i] = FLOATS(intrin.mapa(mine, 1 - rank))[i]
    cuda.inline_ptx("fence.proxy.async;")
    intrin.cluster_arrive_relaxed()
    intrin.cluster_wait()
    cuda.syncthreads()
    if i == 0:
        intrin.cp_async_bulk_store(out[rank], theirs, 128)
        cuda.inline_ptx("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;")


@pytest.mark.gpu
def test_bulk_copies_and_a_peers_shared_memory():
    rows = MATRIX[:2, :32].copy()
    out = cuda.device_array_like(rows)
    _swap_rows[2, 32, 0, 0, 2](out, cuda.to_device(rows))
    np.testing.assert_array_equal(out.copy_to_host(), rows[::-1])


def test_the_kernels_assemble():
    rows = MATRIX[:2, :32].copy()
    tensor_map = create_tensor_map_from_tensor(cuda.to_device(MATRIX), (32, 8))
    for kernel, arguments in [(_swap_rows, (rows,)), (_copy_box, (tensor_map, 0, 0))]:
        assert smalti.compile(kernel, (rows, *arguments), arch="sm_90").cubin
