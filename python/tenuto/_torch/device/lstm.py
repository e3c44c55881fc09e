"""`torch.lstm` as one op for each layer and direction, as on the CPU, and not one for each step."""

from typing import Any

import torch
import torch.nn.functional as F
from torch._C import DispatchKey
from torch.autograd import forward_ad

from tenuto._torch.device import native

aten = torch.ops.aten
_LSTM_MODE = 2  # oneDNN's number for it


def _suits(x: torch.Tensor, states: list[torch.Tensor], weights: list[torch.Tensor]) -> bool:
    """PyTorch's own loop takes the rest, and words any error."""
    tensors = [x, *states, *weights]
    return (
        x.dtype in (torch.float32, torch.float64)
        and all(each.dtype == x.dtype and each.device == x.device for each in tensors)
        and x.dim() == 3
        and x.numel() > 0
        and len(states) == 2
        and states[0].shape == states[1].shape  # or else it has projections
        and not torch.is_autocast_enabled(native.NAME)
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._len_torch_dispatch_stack()
        and forward_ad._current_level < 0
    )


def _lstm(
    x: torch.Tensor, states: list[torch.Tensor], weights: list[torch.Tensor], *options: Any
) -> tuple[torch.Tensor, ...]:
    has_biases, layers, dropout, is_training, is_bidirectional, is_batch_first = options
    directions, each = 1 + is_bidirectional, 4 if has_biases else 2
    count = layers * directions
    if not _suits(x, states, weights) or (len(weights), len(states[0])) != (count * each, count):
        by_steps = aten.lstm.input._op_dk
        return tuple(by_steps(DispatchKey.CompositeImplicitAutograd, x, states, weights, *options))
    saves = torch.is_grad_enabled() and any(t.requires_grad for t in [x, *states, *weights])
    x, ends = x.transpose(0, 1) if is_batch_first else x, []
    for layer in range(layers):
        outputs = []
        for direction in range(directions):
            i = layer * directions + direction
            own = weights[i * each : (i + 1) * each]
            biases = own[2:] or [x.new_zeros(len(own[0]))] * 2
            settings = _LSTM_MODE, own[1].size(1), layers, True, is_bidirectional, False, saves
            output, *end, _ = aten.mkldnn_rnn_layer(
                x, *own[:2], *biases, states[0][i], states[1][i], direction == 1, [], *settings
            )
            outputs.append(output)
            ends.append(end)
        # The op's gradient holds on to its output, which the caller may change.
        x = torch.cat(outputs, 2)
        if layer + 1 < layers:
            x = F.dropout(x, dropout, is_training)
    hidden, cell = (torch.stack(states) for states in zip(*ends, strict=True))
    return x.transpose(0, 1) if is_batch_first else x, hidden, cell


def register() -> None:
    native.implement(aten.lstm.input, _lstm)
    native.implement(aten.lstm.input, _lstm, above_autograd=True)
