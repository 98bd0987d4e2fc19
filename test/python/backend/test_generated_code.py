"""Guards the speed of the benchmarked kernels by what they compile to."""

import re
from unittest import mock

import ml_dtypes
import numpy as np
import pytest

import smalti
import smalti.tile as ct
from examples.attention import attention
from examples.grouped_matmul import grouped_matmul
from examples.matmul import matmul, matmul_bias_gelu
from examples.norm import norm
from examples.rope import rope
from examples.row_sum import row_sum
from examples.softmax import softmax
from examples.swiglu import swiglu
from examples.transpose import transpose
from examples.vector_add import vector_add

TMA_LOAD = r"cp\.async\.bulk\.tensor\.\dd\.shared"
TMA_STORE = r"cp\.async\.bulk\.tensor\.\dd\.global"
SPECIALIZED = [TMA_LOAD, TMA_STORE, "stmatrix", r"setmaxnreg\.inc", r"setmaxnreg\.dec"]
PORTABLE = [r"mma\.sync", "ldmatrix", r"cp\.async\.cg"]
OTHER_ARCHITECTURES = ["sm_80", "sm_86", "sm_89", "sm_100", "sm_120"]


@pytest.fixture(autouse=True)
def as_benchmarked(monkeypatch):
    monkeypatch.setenv("SMALTI_DEBUG_WAITS", "0")


def array(*shape, dtype=ml_dtypes.bfloat16):
    return np.empty(shape, dtype)


def compiled(example, *arguments, arch="sm_90", **options):
    """The one kernel that `example` launches."""
    with mock.patch.object(ct, "launch") as launch:
        example(*arguments, **options)
    [(_, _, kernel, passed)] = [call.args for call in launch.call_args_list]
    return smalti.compile(kernel, passed, arch=arch)


def assert_has(kernel, *instructions):
    assert [each for each in instructions if not re.search(each, kernel.ptx)] == []


def assert_lean(kernel):
    """Everything is in registers, and the assembler undid nothing."""
    report = kernel.explain()
    assert "spills: none" in report
    assert "stack:" not in report
    assert "(C75" not in report


def global_access_bits(kernel, direction):
    """The widths of the kernel's loads or stores."""
    pattern = rf"\b{direction}\.[\w.:]*?global[\w.:]*?(?:\.v(\d))?\.[bfsu](\d+)\s"
    found = re.findall(pattern, kernel.ptx)
    return {int(count or 1) * int(bits) for count, bits in found}


def assert_gemm(kernel, instruction):
    # One step's products stay in flight while the next step's are issued.
    overlap = r"wgmma\.wait_group\.sync\.aligned 1"
    assert_has(kernel, instruction, overlap, "multicast::cluster", *SPECIALIZED)
    assert global_access_bits(kernel, "ld") == global_access_bits(kernel, "st") == set()
    assert_lean(kernel)


@pytest.mark.parametrize("order", ["C", "F"])
def test_gemm(order):
    a, b = array(512, 512), np.asarray(array(512, 512), order=order)
    kernel = compiled(matmul, a, b, array(512, 512), tiles=(128, 256, 64))
    assert_gemm(kernel, r"wgmma.*m64n256k16\.f32\.bf16\.bf16")


def test_gemm_with_bias_and_gelu():
    a, bias, out = array(512, 512), array(512), array(512, 512)
    kernel = compiled(matmul_bias_gelu, a, a, bias, out, tiles=(128, 256, 64))
    assert_gemm(kernel, r"wgmma.*m64n256k16\.f32\.bf16\.bf16")
    assert_has(kernel, r"tanh\.approx")


def test_float8_gemm():
    a, out = array(512, 512, dtype=ml_dtypes.float8_e4m3fn), array(512, 512)
    kernel = compiled(matmul, a, a.T, out, tiles=(128, 256, 128), fast_accumulation=True)
    assert_gemm(kernel, r"wgmma.*m64n256k32\.f32\.e4m3\.e4m3")


def test_gathered_rows_stay_pipelined():
    a, b, out = array(512, 512), array(2, 512, 512), array(512, 512)
    rows = array(512, dtype=np.int32)
    kernel = compiled(grouped_matmul, a, b, rows, rows, out, tiles=(128, 256, 64))
    assert_has(kernel, r"wgmma.*m64n256k16", r"cp\.async\.cg", *SPECIALIZED)
    assert_lean(kernel)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(("size", "tiles"), [(128, (128, 128)), (64, (192, 128))])
def test_attention(size, tiles, causal):
    q, out = array(1, 2, 768, size), array(1, 2, 768, size)
    kernel = compiled(attention, q, q, q, out, causal=causal, tiles=tiles)
    scores = rf"wgmma.*m64n{tiles[1]}k16"
    # The weights go from one product to the next in registers.
    values = rf"wgmma.*m64n{size}k16\S* \{{[^}}]*\}}, \{{"
    assert_has(kernel, scores, values, r"ex2\.approx\.ftz", *SPECIALIZED)
    assert_lean(kernel)


def rows():
    return array(64, 8192)


STREAMS = {
    softmax: lambda: (rows(), rows()),
    swiglu: lambda: (rows(), rows(), rows()),
    transpose: lambda: (rows(), array(8192, 64)),
    rope: lambda: (array(4, 32, 128), array(4, 64), array(4, 64), array(4, 32, 128)),
    norm: lambda: (rows(), array(8192), rows(), array(64, dtype=np.float32)),
    row_sum: lambda: (rows(), array(64, dtype=np.float32)),
}
# These also store one float32 for each row.
STORED_BITS = {norm: {32, 128}, row_sum: {32}}


@pytest.mark.parametrize("gather", [False, True])
@pytest.mark.parametrize("example", STREAMS)
def test_streams_move_whole_vectors(example, gather):
    kernel = compiled(example, *STREAMS[example](), gather=gather)
    loaded = global_access_bits(kernel, "ld")
    is_prefetched = not loaded and "cp.async" in kernel.ptx
    assert loaded == {128} or is_prefetched
    assert global_access_bits(kernel, "st") == STORED_BITS.get(example, {128})
    assert_lean(kernel)


def test_vector_add_moves_whole_vectors():
    kernel = compiled(vector_add, array(8192), array(8192), array(8192))
    assert global_access_bits(kernel, "ld") == global_access_bits(kernel, "st") == {128}
    assert_lean(kernel)


@pytest.mark.parametrize("arch", OTHER_ARCHITECTURES)
def test_portable_gemm(arch):
    a, out = array(512, 512), array(512, 512)
    kernel = compiled(matmul, a, a, out, tiles=(128, 128, 32), arch=arch)
    assert_has(kernel, *PORTABLE)
    assert_lean(kernel)


@pytest.mark.parametrize("arch", OTHER_ARCHITECTURES)
def test_portable_attention(arch):
    q, out = array(1, 2, 512, 64), array(1, 2, 512, 64)
    kernel = compiled(attention, q, q, q, out, causal=True, tiles=(64, 64), arch=arch)
    assert_has(kernel, *PORTABLE)
    assert_lean(kernel)
