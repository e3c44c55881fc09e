"""The workloads in PyTorch. Each is a function and a stream of inputs whose sizes all differ."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

WIDTH, HEADS, LAYERS = 384, 12, 6  # the dimensions of all-MiniLM-L6-v2


@dataclass(frozen=True)
class Workload:
    fn: Callable[..., Any]  # fn(weights, *inputs)
    weights: Callable[[], list[Tensor]]
    inputs: Callable[[int], tuple[Tensor, ...]]  # for one size
    sizes: range

    def stream(self, count: int) -> list[tuple[Tensor, ...]]:
        """Inputs for `count` distinct sizes, the same on every run."""
        torch.manual_seed(1)
        return [self.inputs(n) for n in random.Random(0).sample(self.sizes, count)]


def matrix(rows: int, cols: int) -> Tensor:
    return torch.randn(rows, cols) / cols**0.5


def gated_gelu(w: Sequence[Tensor], x: Tensor, gate: Tensor) -> Tensor:
    return F.gelu(x + w[0], approximate="tanh") * torch.sigmoid(gate) + x


def add_layer_norm(w: Sequence[Tensor], x: Tensor, residual: Tensor) -> Tensor:
    return F.layer_norm(x + residual, (768,), w[0], w[1])


def masked_softmax(w: Sequence[Tensor], scores: Tensor, keep: Tensor) -> Tensor:
    return torch.softmax((scores * 0.125).masked_fill(~keep, -1e9), -1)


def blend_uint8(w: Sequence[Tensor], a: Tensor, b: Tensor) -> Tensor:
    mixed = torch.clamp(torch.maximum(a, b) - (torch.minimum(a, b) >> 2), 16, 235)
    return torch.where(a > 127, mixed, 255 - mixed)


def overlapping_boxes(w: Sequence[Tensor], a: Tensor, b: Tensor) -> Tensor:
    """Pairwise intersection over union, then the pairs that overlap: a data-dependent size."""
    area_a, area_b = ((t[:, 2] - t[:, 0]) * (t[:, 3] - t[:, 1]) for t in (a, b))
    side = (
        torch.minimum(a[:, None, 2:], b[:, 2:]) - torch.maximum(a[:, None, :2], b[:, :2])
    ).clamp(min=0)
    shared = side[..., 0] * side[..., 1]
    iou = shared / (area_a[:, None] + area_b - shared)
    return iou[iou > 0.3] * 2 - 1


def boxes(n: int) -> Tensor:
    corner = torch.rand(n, 2)
    return torch.cat([corner, corner + 0.05 + 0.3 * torch.rand(n, 2)], 1)


def small_lstm(w: Sequence[Tensor], x: Tensor, h: Tensor, c: Tensor) -> Tensor:
    """Eight steps on tensors so small that overhead per op dominates."""
    for step in range(8):
        i, f, g, o = (F.linear(x[step], w[0], w[2]) + F.linear(h, w[1])).chunk(4, -1)
        c = torch.sigmoid(f) * c + torch.sigmoid(i) * torch.tanh(g)
        h = torch.sigmoid(o) * torch.tanh(c)
    return h


def transformer_weights() -> list[Tensor]:
    weights = []
    for _ in range(LAYERS):
        for rows, cols in (
            (3 * WIDTH, WIDTH),
            (WIDTH, WIDTH),
            (4 * WIDTH, WIDTH),
            (WIDTH, 4 * WIDTH),
        ):
            weights += [matrix(rows, cols), torch.randn(rows) / 10]
        weights += [1 + torch.randn(WIDTH) / 10, torch.randn(WIDTH) / 10]
        weights += [1 + torch.randn(WIDTH) / 10, torch.randn(WIDTH) / 10]
    return weights


def block(
    w: Sequence[Tensor], x: Tensor, past: Sequence[Tensor] = ()
) -> tuple[Tensor, Tensor, Tensor]:
    q, k, v = (
        t.unflatten(-1, (HEADS, -1)).transpose(1, 2) for t in F.linear(x, w[0], w[1]).chunk(3, -1)
    )
    if past:
        k, v = torch.cat([past[0], k], 2), torch.cat([past[1], v], 2)
    attended = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
    x = F.layer_norm(x + F.linear(attended, w[2], w[3]), (WIDTH,), w[8], w[9])
    hidden = F.gelu(F.linear(x, w[4], w[5]))
    return F.layer_norm(x + F.linear(hidden, w[6], w[7]), (WIDTH,), w[10], w[11]), k, v


def encoder(w: Sequence[Tensor], x: Tensor) -> Tensor:
    for layer in range(LAYERS):
        x, _, _ = block(w[12 * layer : 12 * layer + 12], x)
    return x


def decode_step(w: Sequence[Tensor], x: Tensor, *cache: Tensor) -> tuple[Tensor, ...]:
    """One new token against a cache of n earlier ones. Returns its state and the cache of n + 1."""
    grown = []
    for layer in range(LAYERS):
        x, k, v = block(w[12 * layer : 12 * layer + 12], x, cache[2 * layer : 2 * layer + 2])
        grown += [k, v]
    return x, *grown


def pixels(n: int) -> Tensor:
    return torch.randint(0, 256, (n, 1280, 3), dtype=torch.uint8)


randn = torch.randn
WORKLOADS = {
    "gated_gelu": Workload(
        gated_gelu,
        lambda: [randn(1024)],
        lambda n: (randn(n, 1024), randn(n, 1024)),
        range(32, 512),
    ),
    "add_layer_norm": Workload(
        add_layer_norm,
        lambda: [randn(768), randn(768)],
        lambda n: (randn(n, 768), randn(n, 768)),
        range(32, 512),
    ),
    "masked_softmax": Workload(
        masked_softmax, list, lambda n: (randn(12, n, n), torch.rand(n) > 0.1), range(32, 256)
    ),
    "blend_uint8": Workload(blend_uint8, list, lambda n: (pixels(n), pixels(n)), range(120, 720)),
    "overlapping_boxes": Workload(
        overlapping_boxes, list, lambda n: (boxes(n), boxes(n // 2 + 7)), range(100, 1000)
    ),
    "small_lstm": Workload(
        small_lstm,
        lambda: [matrix(128, 32), matrix(128, 32), randn(128)],
        lambda n: (randn(8, n, 32), randn(n, 32), randn(n, 32)),
        range(2, 27),
    ),
    "encoder": Workload(
        encoder, transformer_weights, lambda n: (randn(1, n, WIDTH),), range(8, 256)
    ),
    "decode_step": Workload(
        decode_step,
        transformer_weights,
        lambda n: (
            randn(1, 1, WIDTH),
            *(randn(1, HEADS, n, WIDTH // HEADS) for _ in range(2 * LAYERS)),
        ),
        range(16, 512),
    ),
}
