"""Reasoning about the symbolic sizes and strides of fake tensors. Nothing here adds a guard."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import sympy
import torch
from torch.utils._sympy.functions import Max

Size: TypeAlias = int | torch.SymInt


def expression(number: Any) -> sympy.Expr:
    return number.node.expr if hasattr(number, "node") else sympy.sympify(number)


def static(size: Size) -> int | None:
    """The size, if it is the same on every call."""
    if isinstance(size, int):
        return size
    value = expression(size)
    return int(value) if value.is_Integer else None


def _if_not_empty(size: Size) -> int | sympy.Expr:
    """PyTorch multiplies strides by max(1, size), which matters only to an empty tensor."""
    if isinstance(size, int):
        return size
    return expression(size).replace(
        lambda term: isinstance(term, Max | sympy.Max) and 1 in term.args,
        lambda term: term.func(*(operand for operand in term.args if operand != 1)),
    )


def _same(a: int | sympy.Expr, b: int | sympy.Expr) -> bool:
    return bool(a == b or (not isinstance(a - b, int) and sympy.expand(a - b) == 0))


def dense_order(tensor: torch.Tensor) -> list[int] | None:
    """The permutation that makes the tensor contiguous, if there is one."""
    sizes = [_if_not_empty(size) for size in tensor.shape]
    strides = [_if_not_empty(stride) for stride in tensor.stride()]
    order = list(range(len(sizes)))
    if 0 in sizes:
        return order
    unplaced = [d for d in order if sizes[d] != 1]
    expected = 1
    for position in reversed(unplaced.copy()):
        dim = next((d for d in reversed(unplaced) if _same(strides[d], expected)), None)
        if dim is None:
            return None
        unplaced.remove(dim)
        order[position] = dim
        expected = expected * sizes[dim]
    return order


def fills_storage(tensor: torch.Tensor) -> bool:
    """Whether the tensor is dense and starts where its storage does."""
    return static(tensor.storage_offset()) == 0 and dense_order(tensor) is not None


def has_strides_of(tensor: torch.Tensor, order: Sequence[int]) -> bool:
    """Whether all its strides, even for sizes of 1, are those of a dense tensor in that order."""
    expected = 1
    for dim in reversed(order):
        if not _same(_if_not_empty(tensor.stride(dim)), expected):
            return False
        expected = expected * _if_not_empty(tensor.shape[dim])
    return True


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)
