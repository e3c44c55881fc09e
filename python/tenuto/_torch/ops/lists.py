"""The `_foreach` ops of optimisers and gradient clipping, as one op for each tensor."""

from collections.abc import Callable
from typing import Any

import torch

aten = torch.ops.aten

_LIKE_THEIR_NAMES = """
    abs acos add addcdiv addcmul asin atan ceil clamp_max clamp_min copy cos cosh div erf erfc exp
    expm1 floor frac lerp lgamma log log10 log1p log2 max mul neg pow reciprocal round rsqrt sigmoid
    sign sin sinh sqrt sub tan tanh trunc zero
"""


def _scaling(op: Any) -> Callable[..., Any]:
    return lambda x, a, b, value=1: op(x, a, b, value=value)


def _norm(x: torch.Tensor, order: Any = 2, dtype: torch.dtype | None = None) -> Any:
    return aten.linalg_vector_norm(x, order, dtype=dtype)


_FOR_ONE: dict[str, Callable[..., Any]] = {
    **{name: getattr(aten, name) for name in _LIKE_THEIR_NAMES.split()},
    "addcdiv": _scaling(aten.addcdiv),
    "addcmul": _scaling(aten.addcmul),
    "maximum": aten.clamp_min,
    "minimum": aten.clamp_max,
    "norm": _norm,
}


def _for_each(function: Callable[..., Any]) -> Callable[..., Any]:
    def decompose(*arguments: Any, **options: Any) -> Any:
        lengths = {len(x) for x in arguments if isinstance(x, list | tuple)}
        if len(lengths) != 1:
            return NotImplemented
        count = lengths.pop()
        columns = [x if isinstance(x, list | tuple) else [x] * count for x in arguments]
        return [function(*row, **options) for row in zip(*columns, strict=True)]

    return decompose


def _overloads(name: str) -> list[Any]:
    """Leaves out those that hold their scalars in one tensor, which would have to be read."""
    packet = getattr(aten, f"_foreach_{name}")
    unread = [x for x in packet.overloads() if x != "Tensor" or not name.startswith("addc")]
    return [getattr(packet, x) for x in unread if not x.endswith("out")]


LISTS = {op: _for_each(one) for name, one in _FOR_ONE.items() for op in _overloads(name)}
