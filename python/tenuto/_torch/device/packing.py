"""Packs and pads sequences with one gather.

PyTorch copies each run of steps that have one batch size, so every mix of lengths would be another
graph. Its own ops still find the places, on the CPU, and word any error.
"""

from typing import Any

import torch
from torch import Tensor

from tenuto._torch.device import native

aten = torch.ops.aten


def _numbered(*sizes: int) -> Tensor:
    return torch.arange(torch.Size(sizes).numel(), device="cpu").view(sizes)


def rows_at(x: Tensor, places: Tensor) -> Tensor:
    """The places are on the CPU, and count along the first two dimensions."""
    return x.flatten(0, 1).index_select(0, places.to(x.device))


def pack(x: Tensor, lengths: Tensor, is_batch_first: bool) -> tuple[Tensor, Tensor]:
    # An empty tensor has its own error, which comes first.
    numbers = _numbered(*x.shape[:2]) if x.numel() else _numbered(*x.shape)
    places, batch_sizes = aten._pack_padded_sequence(numbers, lengths, is_batch_first)
    return rows_at(x, places), batch_sizes


def pad(
    data: Tensor, batch_sizes: Tensor, is_batch_first: bool, fill: Any, total_length: int
) -> tuple[Tensor, Tensor]:
    count = len(data)
    places, lengths = aten._pad_packed_sequence(
        _numbered(count), batch_sizes, is_batch_first, count, total_length
    )
    with_filling = torch.cat([data, data.new_full((1, *data.shape[1:]), fill)])
    rows = with_filling.index_select(0, places.flatten().to(data.device))
    return rows.unflatten(0, places.shape), lengths


def register() -> None:
    for op, kernel in (aten._pack_padded_sequence, pack), (aten._pad_packed_sequence, pad):
        native.implement(op.default, kernel)
        native.implement(op.default, kernel, above_autograd=True)
