"""Norms of a half type with float32 parameters, as under autocast.

Eager then keeps the mean and the deviation in float32, for the backward pass. Tracing claims that
they have the input's dtype, which would round a mean of 100 to within a half. So these
decompositions widen the input before tracing asks.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch._ops import OpOverload

aten = torch.ops.aten


def _on_widened_input(op: OpOverload) -> Callable[..., Any]:
    def decomposition(x: torch.Tensor, *rest: Any) -> Any:
        parameters = {arg.dtype for arg in rest if isinstance(arg, torch.Tensor)}
        if x.dtype not in (torch.float16, torch.bfloat16) or parameters != {torch.float32}:
            return NotImplemented
        result, *statistics = op(x.float(), *rest)
        return result.to(x.dtype), *statistics

    return decomposition


MIXED_NORMS = {
    op: _on_widened_input(op)
    for op in (
        aten.native_layer_norm.default,
        aten.native_group_norm.default,
        aten.native_batch_norm.default,
        aten._native_batch_norm_legit.no_stats,
        aten._native_batch_norm_legit_functional.default,
        aten._native_batch_norm_legit_no_training.default,
    )
}
