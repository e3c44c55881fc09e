"""Layers for which PyTorch has no decomposition, or one whose answers are not eager's.

Arguments that eager would refuse give NotImplemented, so that the error is eager's own.
"""

from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten
_NONE, _MEAN = 0, 1  # of the reductions of a loss


def _has_margins(x: Tensor, target: Tensor, p: Any, weight: Tensor | None) -> bool:
    if x.dtype not in (torch.float32, torch.float64) or target.dtype != torch.int64:
        return False
    if x.dim() > 2 or target.dim() > 1 or p not in (1, 2):
        return False
    rows, classes = torch.atleast_2d(x).shape
    if weight is not None and (weight.dtype != x.dtype or weight.shape != (classes,)):
        return False
    return bool(classes > 0 and target.numel() == rows)


def _margins(
    x: Tensor, target: Tensor, margin: Any, weight: Tensor | None
) -> tuple[Tensor, Tensor, Any]:
    """By how much each wrong class is too near, where the right class is, and each row's factor."""
    scores, labels = torch.atleast_2d(x), target.reshape(-1, 1)
    classes = scores.size(1)
    is_label = torch.arange(classes, device=x.device) == labels
    excess = margin - scores.gather(1, labels) + scores
    factors = 1.0 if weight is None else weight[labels]
    return torch.where((excess > 0) & ~is_label, excess, 0), is_label, factors


def _multi_margin_loss(
    x: Tensor,
    target: Tensor,
    p: Any = 1,
    margin: Any = 1,
    weight: Tensor | None = None,
    reduction: int = _MEAN,
) -> Any:
    if not _has_margins(x, target, p, weight):
        return NotImplemented
    excess, _, factors = _margins(x, target, margin, weight)
    losses = torch.where(excess > 0, excess**p * factors, 0).mean(1)
    if reduction == _NONE:
        return losses.reshape(target.shape)
    return losses.mean() if reduction == _MEAN else losses.sum()


def _multi_margin_loss_backward(
    gradient: Tensor,
    x: Tensor,
    target: Tensor,
    p: Any,
    margin: Any,
    weight: Tensor | None = None,
    reduction: int = _MEAN,
) -> Any:
    if not _has_margins(x, target, p, weight):
        return NotImplemented
    excess, is_label, factors = _margins(x, target, margin, weight)
    count = excess.numel() if reduction == _MEAN else excess.size(1)
    slopes = torch.where(excess > 0, p * excess ** (p - 1) * factors, 0) / count
    slopes = torch.where(is_label, -slopes.sum(1, keepdim=True), slopes)
    return (slopes * gradient.reshape(-1, 1)).reshape(x.shape)


def _rrelu(
    x: Tensor,
    noise: Tensor,
    lower: Any = 1 / 8,
    upper: Any = 1 / 3,
    training: bool = False,
    generator: torch.Generator | None = None,
) -> Any:
    """Also gives the slopes, for the backward pass."""
    if not x.is_floating_point() or lower > upper or noise.shape != x.shape:
        return NotImplemented
    if not training:
        return aten.leaky_relu(x, (lower + upper) / 2), noise.clone()
    slopes = torch.where(x <= 0, aten.uniform(x, lower, upper, generator=generator), 1)
    return x * slopes, slopes


def _rrelu_into_noise(x: Tensor, noise: Tensor, *rest: Any, **options: Any) -> Any:
    if (results := _rrelu(x, noise, *rest, **options)) is NotImplemented:
        return NotImplemented
    noise.copy_(results[1])
    return results[0]


def _rrelu_in_place(x: Tensor, *rest: Any, **options: Any) -> Any:
    result = _rrelu_into_noise(x, *rest, **options)
    return result if result is NotImplemented else x.copy_(result)


def _batch_norm_with_update(x: Tensor, *rest: Any) -> Any:
    """The last result is a workspace that only cuDNN fills."""
    *tensors, momentum, eps = rest
    results = aten.native_batch_norm(x, *tensors, True, momentum, eps)
    return *results, x.new_empty(0, dtype=torch.uint8)


def _batch_norm_backward(*arguments: Any) -> Any:
    return aten.native_batch_norm_backward(*arguments[:-1])


RARE_LAYERS = {
    aten.multi_margin_loss.default: _multi_margin_loss,
    aten.multi_margin_loss_backward.default: _multi_margin_loss_backward,
    aten.rrelu_with_noise_functional.default: _rrelu,
    aten.batch_norm_backward.default: _batch_norm_backward,
}
# These write to an argument, so only the device meets them.
WRITING_LAYERS = {
    aten.rrelu_with_noise.default: _rrelu_into_noise,
    aten.rrelu_with_noise_.default: _rrelu_in_place,
    aten._batch_norm_with_update.default: _batch_norm_with_update,
}
