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
    "launch": "launch:launch",
    "compile": "compile_time:compile_time",
    "cutile": "cutile:cutile",
    "sample-scripts": "samples:scripts",
    "samples": "samples:kernels",
}
