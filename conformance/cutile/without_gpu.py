"""When imported, makes PyTorch's device "cuda" the CPU, for runs on the emulator."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


class _Stream:
    cuda_stream = 0

    def synchronize(self) -> None:
        """The emulator's launches are over when they return."""


def _on_cpu(value: object) -> object:
    is_device = isinstance(value, str | torch.device)
    return "cpu" if is_device and str(value).startswith("cuda") else value


class _OnCpu(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        arguments: tuple[Any, ...] = (),
        keywords: dict[str, Any] | None = None,
    ) -> Any:
        if function is torch.Tensor.cuda:
            return arguments[0].clone()
        keywords = {name: _on_cpu(value) for name, value in (keywords or {}).items()}
        return function(*map(_on_cpu, arguments), **keywords)


_OnCpu().__enter__()
torch.cuda.Stream = torch.cuda.current_stream = torch.cuda.default_stream = _Stream
torch.cuda.stream = contextlib.nullcontext
torch.cuda.synchronize = _Stream().synchronize
torch.cuda.get_device_capability = lambda device=None: (9, 0)
