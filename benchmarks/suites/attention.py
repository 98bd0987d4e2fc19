"""The suites of attention, forward and backward.

Every case has 16384 tokens and 2048 features, which its batch and heads divide. A causal
case is credited with half the operations, and a backward pass with 2.5 times as many.
"""

import itertools
from collections.abc import Iterator, Sequence

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from benchmarks.checking import empty, random
from benchmarks.contest import Candidate, Case, compare, library
from benchmarks.ours import candidate, shape_label
from benchmarks.results import OURS
from benchmarks.worker import Worker
from examples.attention import attention
from examples.attention_backward import attention_backward

Choices = Sequence[tuple[int, int]]

TOKENS, FEATURES = 16384, 2048
LENGTHS = [1024, 2048, 4096, 8192, 16384]
TILES = {
    64: [(192, 128), (256, 64), (128, 128), (192, 96)],
    128: [(128, 128), (128, 176)],
}
KEY_TILES = {64: [(128, 64), (128, 128), (192, 64)], 128: [(128, 64), (128, 32)]}
QUERY_TILES = {64: [(128, 128), (192, 64), (192, 96)], 128: [(128, 64), (128, 128)]}


def forward(worker: Worker) -> None:
    kinds = itertools.product(TILES, (False, True), LENGTHS)
    triton = not worker.options.no_triton
    compare(worker, [forward_case(*kind, TILES[kind[0]], triton) for kind in kinds])


def backward(worker: Worker) -> None:
    kinds = itertools.product(TILES, (False, True), [4096])
    triton = not worker.options.no_triton
    cases = [
        backward_case(*kind, KEY_TILES[kind[0]], QUERY_TILES[kind[0]], triton)
        for kind in kinds
    ]
    compare(worker, cases)


def forward_case(
    size: int, causal: bool, length: int, choices: Choices, triton: bool = False
) -> Case:
    shape = (TOKENS // length, FEATURES // size, length, size)
    q, k, v, out = random(*shape), random(*shape), random(*shape), empty(*shape)

    def cudnn() -> torch.Tensor:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return torch.nn.functional.scaled_dot_product_attention(
                q, k, v, is_causal=causal
            )

    def reference() -> list[torch.Tensor]:
        parts = [_scores(a, b, causal).softmax(-1) @ c for a, b, c in _chunks(q, k, v)]
        return [torch.cat(parts).view(shape)]

    ours = [
        candidate(
            shape_label(tiles), {}, attention, q, k, v, out, causal=causal, tiles=tiles
        )
        for tiles in choices
    ]
    sides = {OURS: ours, "cuDNN": library(cudnn)}
    if triton:
        from benchmarks.peers import attention as peer

        sides["Triton"] = [
            Candidate(
                str(config), launches=[peer.attention(q, k, v, out, causal, config)]
            )
            for config in peer.CONFIGS[size]
            if not (causal and config.specialized)
        ]
    return Case(
        _name(shape, causal), "TFLOP/s", _work(length, causal), sides, [out], reference
    )


def backward_case(
    size: int,
    causal: bool,
    length: int,
    key_choices: Choices,
    query_choices: Choices,
    triton: bool = False,
) -> Case:
    shape = (TOKENS // length, FEATURES // size, length, size)
    q, k, v, d_out = (random(*shape) for _ in range(4))
    outs, sums = [], []
    for a, b, c in _chunks(q, k, v):
        scores = _scores(a, b, causal)
        outs.append(scores.softmax(-1) @ c)
        sums.append(scores.logsumexp(-1))
    out, log_sum_exp = (
        torch.cat(outs).view(shape).to(q.dtype),
        torch.cat(sums).view(shape[:3]),
    )
    gradients = (empty(*shape), empty(*shape), empty(*shape))
    deltas = empty(*shape[:3], dtype=torch.float32)
    arrays = (q, k, v, out, log_sum_exp, d_out, gradients, deltas)

    def reference() -> list[torch.Tensor]:
        parts = []
        for a, b, c, o, do in _chunks(q, k, v, out, d_out):
            p = _scores(a, b, causal).softmax(-1)
            ds = p * (do @ c.mT - (o * do).sum(-1, keepdim=True)) * size**-0.5
            parts.append((ds @ b, ds.mT @ a, p.mT @ do, (o * do).sum(-1)))
        results = zip(zip(*parts, strict=True), (*gradients, deltas), strict=True)
        return [torch.cat(each).view(like.shape) for each, like in results]

    ours = [
        candidate(
            f"{shape_label(keys)}, {shape_label(queries)}",
            {},
            attention_backward,
            *arrays,
            causal=causal,
            key_tiles=keys,
            query_tiles=queries,
        )
        for keys, queries in itertools.product(key_choices, query_choices)
    ]
    sides = {OURS: ours}
    if triton:
        from benchmarks.peers import attention_backward as peer

        sides["Triton"] = [
            Candidate(
                f"{keys}, {queries}",
                launches=peer.attention_backward(*arrays, causal, keys, queries),
            )
            for keys, queries in itertools.product(peer.KEY_CONFIGS, peer.QUERY_CONFIGS)
        ]
    work = 2.5 * _work(length, causal)
    return Case(
        _name(shape, causal), "TFLOP/s", work, sides, [*gradients, deltas], reference
    )


def _name(shape: tuple[int, ...], causal: bool) -> str:
    return f"{shape_label(shape)} {'causal' if causal else 'full'}"


def _work(length: int, causal: bool) -> float:
    return 4 * TOKENS * FEATURES * length / (2 if causal else 1)


def _chunks(*arrays: torch.Tensor) -> Iterator[tuple[torch.Tensor, ...]]:
    """The arrays in float32, as many heads at a time as have a GiB of scores."""
    heads = max(1, 2**28 // arrays[0].shape[2] ** 2)
    return zip(*(each.flatten(0, 1).float().split(heads) for each in arrays), strict=True)


def _scores(q: torch.Tensor, k: torch.Tensor, causal: bool) -> torch.Tensor:
    scores = (q * q.shape[-1] ** -0.5) @ k.mT
    if causal:
        positions = torch.arange(q.shape[1], device=q.device)
        scores.masked_fill_(positions[:, None] < positions, float("-inf"))
    return scores
