"""The ops that PyTorch fuses by hand and calls only in eager, so that no traced graph has them."""

from typing import Any

from torch._ops import OpOverload

import tenuto as tn
from tenuto import _C
from tenuto._torch.ops.table import Function, aten


def _encoder_layer(x: tn.Tensor, width: int, heads: int, *rest: Any) -> tn.Tensor:
    attention, options, norms, feed_forward = rest[:4], rest[4:7], rest[7:11], rest[11:15]
    return _C.aten_transformer_encoder_layer(
        x, width, heads, attention, norms, feed_forward, *options, *rest[15:]
    )


def _lstm_cell_backward(g: Any, g_cell: Any, cell: Any, _next: Any, *rest: Any) -> list[tn.Tensor]:
    return _C.aten_fused_lstm_cell_backward(g, g_cell, cell, *rest)


FUSED: dict[OpOverload, Function] = {
    aten._native_multi_head_attention.default: tn.native_multi_head_attention,
    aten._transformer_encoder_layer_fwd.default: _encoder_layer,
    aten._thnn_fused_lstm_cell.default: _C.aten_fused_lstm_cell,
    aten._thnn_fused_lstm_cell_backward_impl.default: _lstm_cell_backward,
    aten._thnn_fused_gru_cell.default: _C.aten_fused_gru_cell,
    aten._thnn_fused_gru_cell_backward.default: _C.aten_fused_gru_cell_backward,
}
