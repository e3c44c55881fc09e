"""Ops that compare each element with a number, and their gradients.

A half type cannot hold most numbers, so it matters which side is converted. `threshold` widens the
element to float32, and the shrinks round the number to the element's dtype. PyTorch's
decompositions do not keep to that, and choose the other branch for an element at the bound.
"""

import tenuto as tn
from tenuto._torch.ops.table import aten, lowers
from tenuto._torch.ops.values import Number, widened


def _is_at_most(x: tn.Tensor, limit: Number) -> tn.Tensor:
    if x.dtype == tn.bool:
        raise TypeError("bools have no threshold")
    wide = widened(x)
    return wide <= tn.full([], limit, dtype=wide.dtype)


@lowers(aten.threshold.default)
def _threshold(x: tn.Tensor, limit: Number, value: Number) -> tn.Tensor:
    return tn.masked_fill(x, _is_at_most(x, limit), value)


@lowers(aten.threshold_backward.default)
def _threshold_backward(g: tn.Tensor, x: tn.Tensor, limit: Number) -> tn.Tensor:
    return tn.masked_fill(g, _is_at_most(x, limit), 0)


def _is_within(x: tn.Tensor, limit: Number) -> tn.Tensor:
    if not x.is_floating_point():
        raise TypeError("only floats can shrink")
    return x.abs() <= tn.full([], limit, dtype=x.dtype)


@lowers(aten.hardshrink.default)
def _hardshrink(x: tn.Tensor, limit: Number) -> tn.Tensor:
    return tn.masked_fill(x, _is_within(x, limit), 0)


@lowers(aten.softshrink.default)
def _softshrink(x: tn.Tensor, limit: Number) -> tn.Tensor:
    if isinstance(limit, int | float) and not limit >= 0:
        raise ValueError(f"lambda must not be negative, but is {limit}")
    return tn.where(_is_within(x, limit), x * 0, tn.where(x > 0, x - limit, x + limit))


@lowers(aten.hardshrink_backward.default, aten.softshrink_backward.default)
def _shrink_backward(g: tn.Tensor, x: tn.Tensor, limit: Number) -> tn.Tensor:
    return tn.masked_fill(g, _is_within(x, limit), 0)
