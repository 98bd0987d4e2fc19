"""What is measured. Each suite is a function of a `Worker`, named here for import."""

SUITES = {
    "gemm": "matmul:gemm",
    "gelu": "matmul:gelu",
    "fp8": "matmul:fp8",
    "ragged": "matmul:ragged",
    "grouped": "matmul:grouped",
    "attention": "attention:forward",
    "backward": "attention:backward",
    "memory": "memory:memory",
    "launch": "launch:tiles",
    "compile": "cold:against_triton",
    "cutile": "cutile:cutile",
    "cutile-compile": "cold:against_tileiras",
    "sample-scripts": "samples:scripts",
    "samples": "samples:kernels",
    "stand-in-scripts": "stand_in:scripts",
    "stand-in": "stand_in:kernels",
    "threads": "threads:threads",
    "thread-launch": "launch:threads",
    "thread-compile": "cold:against_numba",
    "emulator": "cold:against_the_simulator",
}
