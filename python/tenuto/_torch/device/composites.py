"""Ops that PyTorch would take apart before the device sees them. Whole, they cost fewer calls.

And the reverse: a few ops that the device takes apart."""

from typing import Any

import torch
from torch._ops import OpOverload

import tenuto as tn
from tenuto._torch.device import padded_batch, private_api
from tenuto._torch.device.kernels import operand
from tenuto._torch.device.private_api import Kernel
from tenuto._torch.device.result_layout import like_first
from tenuto._torch.device.storage import wrap
from tenuto._torch.fallback import REFUSALS
from tenuto._torch.ops.table import Function, aten

_ORDINARY = (torch.Tensor, torch.nn.Parameter)


def _may_record_whole(args: tuple[Any, ...]) -> bool:
    wants_gradients = torch.is_grad_enabled()
    for arg in args:
        if isinstance(arg, torch.Tensor) and (
            type(arg) not in _ORDINARY or arg.is_neg() or (wants_gradients and arg.requires_grad)
        ):
            return False
    return not private_api.is_transformed()


def _whole(op: OpOverload, function: Function, by_parts: Kernel | None = None) -> Kernel:
    def kernel(*args: Any, **kwargs: Any) -> Any:
        if _may_record_whole(args):
            try:
                value = function(*map(operand, args), **kwargs)
                return wrap(value, like_first(args, value.shape) if by_parts else None)
            except REFUSALS:
                pass  # its parts refuse it again, or raise PyTorch's own error
        return by_parts(*args, **kwargs) if by_parts else private_api.by_parts(op, *args, **kwargs)

    return kernel


def _has_no_dropout(*args: Any) -> bool:
    return len(args) < 5 or args[4] == 0


def _attention(*args: Any, **kwargs: Any) -> tn.Tensor:
    if not _has_no_dropout(*args):
        raise ValueError("dropout draws from the device's generator")
    return tn.scaled_dot_product_attention(*args, **kwargs)


def _attention_with_gradients(*args: Any, **kwargs: Any) -> Any:
    """Through the fused op that has a derivative, where eager would choose that too."""
    query, key, value, mask, dropout_p, is_causal = args + (None, 0.0, False)[len(args) - 3 :]
    is_usual = query.dim() == 4 and key.shape == value.shape and query.size(0) == key.size(0)
    is_usual = is_usual and (query.size(1) == key.size(1) or kwargs.get("enable_gqa", False))
    is_usual = is_usual and not dropout_p and not private_api.is_transformed()
    # `sdpa_kernel` sets this for the CPU too. Only the unfused form has a second derivative.
    is_usual = is_usual and torch.backends.cuda.flash_sdp_enabled()
    if not is_usual or (mask is not None and (mask.requires_grad or is_causal)):
        return private_api.by_parts(aten.scaled_dot_product_attention.default, *args, **kwargs)
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.where(mask, 0.0, float("-inf")).to(query.dtype)
    fused = aten._scaled_dot_product_flash_attention_for_cpu.default
    return fused(query, key, value, 0.0, is_causal, attn_mask=mask, scale=kwargs.get("scale"))[0]


def _lstm_cell(*args: Any) -> tuple[torch.Tensor, ...]:
    """The fused op's derivative holds on to the new cell, which on the CPU may be changed."""
    hidden, cell, workspace = private_api.with_own_derivative(
        aten._thnn_fused_lstm_cell.default, *args
    )
    return hidden, cell.clone() if cell.requires_grad else cell, workspace


def _add_outer_in_place(
    x: torch.Tensor, rows: torch.Tensor, columns: torch.Tensor, **factors: Any
) -> torch.Tensor:
    """PyTorch's definition for other devices would resize `x`."""
    if x.shape != (rows.numel(), columns.numel()):
        raise RuntimeError(f"addr_: the product does not have the shape {list(x.shape)}")
    return torch.addr(x, rows, columns, **factors, out=x)


_WHOLE: dict[OpOverload, Function] = {
    aten.linear.default: tn.linear,
    aten.matmul.default: tn.matmul,
    aten.layer_norm.default: lambda *args: tn.layer_norm(*args[:5]),
}
_TAKEN_APART: dict[OpOverload, Kernel] = {
    aten._nested_tensor_from_mask_left_aligned.default: padded_batch.is_left_aligned,
    aten._nested_tensor_from_mask.default: padded_batch.from_mask,
    aten.addr_.default: _add_outer_in_place,
    aten.equal.default: lambda a, b: a.shape == b.shape and bool((a == b).all()),
}


def register() -> None:
    attention = aten.scaled_dot_product_attention.default
    kernels = {attention: _whole(attention, _attention, _attention_with_gradients)}
    for op, function in _WHOLE.items():
        kernels[op] = _whole(op, function)
    for op, kernel in kernels.items():
        private_api.implement(op, kernel)
        private_api.implement(op, kernel, above_autograd=True)
    private_api.implement(aten._thnn_fused_lstm_cell.default, _lstm_cell, above_autograd=True)
    for op, kernel in _TAKEN_APART.items():
        private_api.implement(op, kernel)
