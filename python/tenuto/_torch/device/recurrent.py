"""A recurrent network as one op for each layer and direction, and not one for each step."""

import functools
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch._C import DispatchKey
from torch.autograd import forward_ad

from tenuto._torch.device import native

aten = torch.ops.aten
_BY_MODE = [aten.rnn_relu.input, aten.rnn_tanh.input, aten.lstm.input, aten.gru.input]  # oneDNN's
_LSTM_MODE = 2


def _by_steps(mode: int, x: Tensor, states: list[Tensor], *rest: Any) -> tuple[Tensor, ...]:
    """PyTorch's own loop."""
    given = states if mode == _LSTM_MODE else states[0]
    return tuple(_BY_MODE[mode]._op_dk(DispatchKey.CompositeImplicitAutograd, x, given, *rest))


def _suits(x: Tensor, states: list[Tensor], weights: list[Tensor]) -> bool:
    """PyTorch's own loop takes the rest, and words any error."""
    tensors = [x, *states, *weights]
    return (
        x.dtype in (torch.float32, torch.float64)
        and all(each.dtype == x.dtype and each.device == x.device for each in tensors)
        and x.dim() == 3
        and x.numel() > 0
        and states[0].shape == states[-1].shape  # or else it has projections
        and not torch.is_autocast_enabled(native.NAME)
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._len_torch_dispatch_stack()
        and forward_ad._current_level < 0
    )


def _forward(
    mode: int, is_reversed: bool, saves: bool, x: Tensor, hidden: Tensor, cell: Tensor, *own: Tensor
) -> tuple[Tensor, ...]:
    settings = is_reversed, [], mode, own[1].size(1), 1, True, False, False, saves
    return tuple(aten.mkldnn_rnn_layer(x, *own, hidden, cell, *settings))


class _Layer(torch.autograd.Function):  # type: ignore[misc]
    """The op's own second derivative holds only for an LSTM."""

    @staticmethod
    def forward(ctx: Any, mode: int, is_reversed: bool, *inputs: Tensor) -> tuple[Tensor, ...]:
        output, hidden, cell, saved = _forward(mode, is_reversed, True, *inputs)
        ctx.save_for_backward(*inputs, output, saved)
        ctx.settings = mode, is_reversed
        return output, hidden, cell

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, output, saved = ctx.saved_tensors
        (x, hidden, cell, *own), (mode, is_reversed) = inputs, ctx.settings
        if torch.is_grad_enabled():
            return None, None, *_differentiable_gradients(mode, is_reversed, inputs, gradients)
        settings = is_reversed, mode, own[1].size(1), 1, True, True, False, [], False
        of_x, *of_own, of_hidden, of_cell = aten.mkldnn_rnn_layer_backward(
            x, *own, hidden, cell, output, hidden, cell, *gradients, *settings, saved
        )
        return None, None, of_x, of_hidden, of_cell, *of_own


def _differentiable_gradients(
    mode: int, is_reversed: bool, inputs: list[Tensor], gradients: tuple[Tensor, ...]
) -> list[Tensor | None]:
    """By running the layer again, a step at a time."""
    # Each is a new view, or one that was computed from another would add to its gradient.
    inputs = [each.view_as(each) for each in inputs]
    x, hidden, cell, *own = inputs
    states, settings = [hidden[None], cell[None]], (True, 1, 0.0, True, False, False)
    output, *ends = _by_steps(mode, x.flip(0) if is_reversed else x, states, own, *settings)
    results = [output.flip(0) if is_reversed else output, *(end[0] for end in ends)]
    wanted = [each for each in inputs if each.requires_grad]
    given = gradients[: len(results)]
    found = iter(torch.autograd.grad(results, wanted, given, create_graph=True, allow_unused=True))
    return [next(found) if each.requires_grad else None for each in inputs]


def _network(
    mode: int, x: Tensor, given: Any, weights: list[Tensor], *options: Any
) -> tuple[Tensor, ...]:
    has_biases, layers, dropout, is_training, is_bidirectional, is_batch_first = options
    states = given if mode == _LSTM_MODE else [given]
    directions, each = 1 + is_bidirectional, 4 if has_biases else 2
    count = layers * directions
    if (
        len(states) != 1 + (mode == _LSTM_MODE)
        or not _suits(x, states, weights)
        or (len(weights), len(states[0])) != (count * each, count)
    ):
        return _by_steps(mode, x, states, weights, *options)
    saves = torch.is_grad_enabled() and any(t.requires_grad for t in [x, *states, *weights])
    x, ends = x.transpose(0, 1) if is_batch_first else x, []
    for layer in range(layers):
        outputs = []
        for direction in range(directions):
            i = layer * directions + direction
            own = weights[i * each : (i + 1) * each]
            biases = own[2:] or [x.new_zeros(len(own[0]))] * 2
            inputs = x, states[0][i], states[-1][i], *own[:2], *biases
            if saves:
                output, *end = _Layer.apply(mode, direction == 1, *inputs)
            else:
                output, *end = _forward(mode, direction == 1, False, *inputs)
            outputs.append(output)
            ends.append(end[: len(states)])
        # The op's gradient holds on to its output, which the caller may change.
        x = torch.cat(outputs, 2)
        if layer + 1 < layers:
            x = F.dropout(x, dropout, is_training)
    last_states = (torch.stack(states) for states in zip(*ends, strict=True))
    return x.transpose(0, 1) if is_batch_first else x, *last_states


def register() -> None:
    for mode, op in enumerate(_BY_MODE):
        native.implement(op, functools.partial(_network, mode))
        native.implement(op, functools.partial(_network, mode), above_autograd=True)
