"""A Triton kernel bound to its grid and arguments."""

from typing import Any

import torch
import triton
from triton.tools.tensor_descriptor import TensorDescriptor


class TritonLaunch:
    """Keywords are the kernel's constants and Triton's options."""

    def __init__(
        self, kernel: Any, grid: tuple[int, ...], /, *arguments: Any, **keywords: Any
    ) -> None:
        self._kernel = kernel
        self._grid = grid
        self._arguments = arguments
        self._keywords = keywords
        self.variant = f"{kernel.__name__} {keywords}"
        # Triton starts its driver at first use, which threads must not do all at once.
        triton.runtime.driver.active.get_current_device()

    def __call__(self) -> None:
        self._kernel[self._grid](*self._arguments, **self._keywords)

    def compile(self) -> str:
        code = self._kernel.warmup(*self._arguments, grid=self._grid, **self._keywords)
        code[self._grid]  # This builds the launcher and loads the code.
        spills = f", {4 * code.n_spills} B SPILT" if code.n_spills else ""
        return f"{code.n_regs} registers, {code.metadata.shared // 1024} KiB{spills}"


def tiled(tensor: torch.Tensor, rows: int, columns: int) -> TensorDescriptor:
    """A TMA descriptor of the tensor as one matrix, its leading axes merged."""
    return TensorDescriptor.from_tensor(
        tensor.view(-1, tensor.shape[-1]), [rows, columns]
    )
