"""Programs that are built against an installed runtime, and launch exported kernels."""

import ctypes
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from smalti import cuda

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
MATMUL = ["matmul_kernel", *["bfloat16[:, ::1]"] * 3, "(128, 256, 64)", "False"]
NUMBERS = ["float64[::1]", "bool", "int8", "uint32", "int64", "float32", "float64"]
NUMBER_VALUES = "true, -3, 4000000000u, -5000000000, 1.5f, 0.1"


def test_the_install_holds_the_runtime_alone(prefix):
    files = [each for each in prefix.rglob("*") if each.is_file()]
    assert sorted(str(each.relative_to(prefix)) for each in files) == [
        "include/smalti_runtime.h",
        "lib/cmake/Smalti/SmaltiConfig.cmake",
        "lib/cmake/Smalti/SmaltiConfigVersion.cmake",
        "lib/cmake/Smalti/SmaltiTargets-release.cmake",
        "lib/cmake/Smalti/SmaltiTargets.cmake",
        "lib/libsmalti-runtime.so",
        "lib/libsmalti-runtime.so.1",
    ]
    library = prefix / "lib/libsmalti-runtime.so"
    needed = subprocess.check_output(["ldd", library], text=True).lower()
    assert not any(name in needed for name in ["llvm", "python", "cuda", "boost"])
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True)
    assert all(name.startswith("smalti_") for name in symbols.split())


def test_the_example_outside_the_tree(tmp_path, prefix, toolkit, mock, export):
    source, build = tmp_path / "example", tmp_path / "build"
    shutil.copytree(ROOT / "examples/cpp", source, ignore=lambda *_: ["build"])
    on_gpu = os.environ["SMALTI_DEVICE"] == "cuda"
    arch = [] if on_gpu else ["--arch", "sm_90"]
    kernels = ROOT / "examples/matmul.py"
    assert export(*MATMUL, *arch, "-o", "example/matmul", module=kernels) == 0
    found = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCUDAToolkit_ROOT={toolkit}"]
    subprocess.run(["cmake", "-S", source, "-B", build, "-GNinja", *found], check=True)
    subprocess.run(["cmake", "--build", build], check=True)

    def run(**variables):
        options = {"cwd": source, "capture_output": True, "text": True}
        done = subprocess.run([build / "matmul"], env=os.environ | variables, **options)
        return done.returncode, done.stdout + done.stderr

    mocked = {"LD_LIBRARY_PATH": str(mock)}
    right = (0, "the 1000 x 520 product is right\n")
    assert (run() if on_gpu else run(**mocked, MOCK_MATMUL="1")) == right
    if not on_gpu:
        assert run(**mocked) == (1, "matmul: the product is wrong in row 0, column 0\n")


@pytest.fixture
def on_gpu(build):
    """Calls `k_launch(kernel, arguments)`, where p[i] is the address of array i."""

    def run(arguments, *arrays):
        source = f"""#include "k.h"
            #define S(tag, ...) ((struct tag){{__VA_ARGS__}})
            const char *run(const char *cubin, size_t bytes, void **p) {{
              struct smalti_kernel *kernel;
              bool ok = k_load(cubin, bytes, 0, &kernel) && k_launch(kernel, {arguments});
              return ok ? "ok" : smalti_last_error();
            }}\n"""
        function = ctypes.CDLL(build(source, "-shared", "-fPIC")).run
        function.restype = ctypes.c_char_p
        copies = [cuda.to_device(each) for each in arrays]
        addresses = [each.__cuda_array_interface__["data"][0] for each in copies]
        pointers = (ctypes.c_void_p * len(arrays))(*addresses)
        cubin = Path("k.cubin").read_bytes()
        assert function(cubin, ctypes.c_size_t(len(cubin)), pointers) == b"ok"
        cuda.synchronize()
        return copies[-1].copy_to_host()

    return run


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("kernel", "block"),
    [("tile_numbers", ""), ("thread_numbers", "S(smalti_dim3, 1, 1, 1), 0,")],
)
def test_numbers_reach_the_kernel(export, on_gpu, kernel, block):
    assert export(kernel, *NUMBERS, "-o", "k") == 0
    out = "S(k_arg_out, p[0], {6}, {1})"
    call = f"S(smalti_dim3, 1, 1, 1), {block} NULL, {out}, {NUMBER_VALUES}"
    assert [*on_gpu(call, np.zeros(6))] == [1, -3, 4e9, -5e9, 1.5, 0.1]


@pytest.mark.gpu
def test_a_thread_kernel_with_strides_and_shared_memory(export, on_gpu):
    assert export("reverse", "float32[:, :]", "float32[:, ::1]", "-o", "k") == 0
    x = np.arange(96 * 5, dtype=np.float32).reshape(96, 5)
    call = """S(smalti_dim3, 5, 1, 1), S(smalti_dim3, 96, 1, 1), 60000, NULL,
        S(k_arg_x, p[0], {5, 96}, {1, 5}), S(k_arg_out, p[1], {5, 96}, {96, 1})"""
    assert (on_gpu(call, x, np.zeros((5, 96), np.float32)) == x.T[:, ::-1]).all()


@pytest.mark.gpu
def test_a_tile_kernel_with_fewer_assumptions(export, on_gpu):
    described = ["float32[::1]", "float32[::1]", "float32", "SIZE"]
    assert export("scale", *described, "-o", "k", "--unaligned", "--large", "x") == 0
    x = np.arange(1002, dtype=np.float32)
    call = """S(smalti_dim3, 4, 1, 1), NULL, S(k_arg_x, (float *)p[0] + 1, {1001}, {1}),
        S(k_arg_y, p[1], {1001}, {1}), 2"""
    assert [*on_gpu(call, x, np.zeros_like(x))] == [*(2 * x[1:]), 0]
