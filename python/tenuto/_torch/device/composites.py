"""Ops that PyTorch would take apart before the device sees them. Whole, they cost fewer calls.

And the reverse: ops that PyTorch fuses by hand, which the device takes apart."""

from typing import Any

import torch
import torch.nn.functional as F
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
    is_usual = query.dim() == 4 and query.shape[:2] == key.shape[:2] and key.shape == value.shape
    is_usual = is_usual and not dropout_p and not private_api.is_transformed()
    # `sdpa_kernel` sets this for the CPU too. Only the unfused form has a second derivative.
    is_usual = is_usual and torch.backends.cuda.flash_sdp_enabled()
    if not is_usual or (mask is not None and (mask.requires_grad or is_causal)):
        return private_api.by_parts(aten.scaled_dot_product_attention.default, *args, **kwargs)
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.where(mask, 0.0, float("-inf")).to(query.dtype)
    fused = aten._scaled_dot_product_flash_attention_for_cpu.default
    return fused(query, key, value, 0.0, is_causal, attn_mask=mask, scale=kwargs.get("scale"))[0]


def _multi_head_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    width: int,
    heads: int,
    in_weight: torch.Tensor,
    in_bias: torch.Tensor,
    out_weight: torch.Tensor,
    out_bias: torch.Tensor,
    mask: torch.Tensor | None = None,
    need_weights: bool = True,
    average_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[torch.Tensor, torch.Tensor | None]:
    projections = zip((query, key, value), in_weight.chunk(3), in_bias.chunk(3), strict=True)
    q, k, v = (F.linear(*each).unflatten(-1, (heads, -1)).transpose(1, 2) for each in projections)
    scores = q @ k.mT * (width // heads) ** -0.5
    if mask is not None:
        is_padding = mask_type == 1
        scores.masked_fill_((mask[:, None, None] if is_padding else mask).bool(), float("-inf"))
    weights = scores.softmax(-1)
    result = F.linear((weights @ v).transpose(1, 2).flatten(2), out_weight, out_bias)
    return result, (weights.mean(1) if average_weights else weights) if need_weights else None


def _encoder_layer(x: torch.Tensor, *args: Any) -> torch.Tensor:
    attention, (use_gelu, norm_first, eps), weights = args[:6], args[6:9], args[9:17]
    mask, mask_type = (*args[17:], None, None)[:2]

    def attend(x: torch.Tensor) -> torch.Tensor:
        return _multi_head_attention(x, x, x, *attention, mask, False, False, mask_type)[0]  # type: ignore[call-arg]

    def feed_forward(x: torch.Tensor) -> torch.Tensor:
        return F.linear((F.gelu if use_gelu else F.relu)(F.linear(x, *weights[4:6])), *weights[6:])

    for part, (scale, shift) in [(attend, weights[:2]), (feed_forward, weights[2:4])]:
        if norm_first:
            x = x + part(F.layer_norm(x, x.shape[-1:], scale, shift, eps))
        else:
            x = F.layer_norm(x + part(x), x.shape[-1:], scale, shift, eps)
    return x


def _biased(gates: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    return gates if bias is None else gates + bias


def _lstm_cell(
    inputs: torch.Tensor,
    hidden: torch.Tensor,
    cell: torch.Tensor,
    input_bias: torch.Tensor | None = None,
    hidden_bias: torch.Tensor | None = None,
) -> tuple[torch.Tensor, ...]:
    gates = _biased(inputs, input_bias) + _biased(hidden, hidden_bias)
    admit, keep, news, show = gates.chunk(4, 1)
    cell = keep.sigmoid() * cell + admit.sigmoid() * news.tanh()
    return show.sigmoid() * cell.tanh(), cell, gates


def _gru_cell(
    inputs: torch.Tensor,
    hidden: torch.Tensor,
    state: torch.Tensor,
    input_bias: torch.Tensor | None = None,
    hidden_bias: torch.Tensor | None = None,
) -> tuple[torch.Tensor, ...]:
    x, h = _biased(inputs, input_bias).chunk(3, 1), _biased(hidden, hidden_bias).chunk(3, 1)
    news = (x[2] + (x[0] + h[0]).sigmoid() * h[2]).tanh()
    return (state - news) * (x[1] + h[1]).sigmoid() + news, news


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
    aten._native_multi_head_attention.default: _multi_head_attention,
    aten._transformer_encoder_layer_fwd.default: _encoder_layer,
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
    # The last result of each is only for a fused backward op, which these do without.
    kernels[aten._thnn_fused_lstm_cell.default] = _lstm_cell
    kernels[aten._thnn_fused_gru_cell.default] = _gru_cell
    for op, kernel in kernels.items():
        private_api.implement(op, kernel)
        private_api.implement(op, kernel, above_autograd=True)
    for op, kernel in _TAKEN_APART.items():
        private_api.implement(op, kernel)
