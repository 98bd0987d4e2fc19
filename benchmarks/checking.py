"""Random inputs, and the test that a result must pass before it is timed."""

import functools
from collections.abc import Callable, Sequence

import torch

Reference = Callable[[], Sequence[torch.Tensor]]

_MULTIPROCESSORS_OF_AN_H100 = 132


@functools.cache
def device() -> str:
    """With no GPU, arrays have only shapes, which is enough to compile for them."""
    return "cuda" if torch.cuda.is_available() else "meta"


def random(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.randn(*shape, device=device()).to(dtype)


def empty(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.empty(*shape, device=device(), dtype=dtype)


def multiprocessors() -> int:
    if device() == "meta":
        return _MULTIPROCESSORS_OF_AN_H100
    return int(torch.cuda.get_device_properties(0).multi_processor_count)


class Expected:
    """Float32 results, and how far each element may be from them.

    That is `tolerance` times the sum of the element's magnitude, its row's and the whole
    array's, so that a sum that happens to cancel is not held to its own small size. A
    share `strays` of the elements may be further, if the computation is chaotic.
    """

    def __init__(self, reference: Reference, tolerance: float, strays: float = 0) -> None:
        self._strays = strays
        self._values = reference()
        self._bounds = []
        for value in self._values:
            rows = value.square().mean(-1, keepdim=True)
            self._bounds.append(
                tolerance * (value.abs() + rows.sqrt() + rows.mean().sqrt())
            )

    def check(self, run: Callable[[], object], outputs: Sequence[torch.Tensor]) -> None:
        """Poisons the outputs and runs. A call that returns a tensor is judged by it."""
        for output in outputs:
            output.fill_(float("nan") if output.is_floating_point() else -1)
        returned = run()
        results = [returned] if isinstance(returned, torch.Tensor) else outputs
        triples = zip(results, self._values, self._bounds, strict=True)
        for index, (result, value, bound) in enumerate(triples):
            wrong = ~((result.float() - value).abs() <= bound)
            if wrong.sum() > self._strays * wrong.numel():
                first = wrong.flatten().to(torch.uint8).argmax()
                at = tuple(int(i) for i in torch.unravel_index(first, wrong.shape))
                raise AssertionError(
                    f"result {index} is wrong in {int(wrong.sum())} of {wrong.numel()} "
                    f"elements; at {at} it is {float(result[at]):.4g}, "
                    f"not {float(value[at]):.4g}"
                )
