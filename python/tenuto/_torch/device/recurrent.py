"""A recurrent network as one op for each layer and direction, and not one for each step."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch._C import DispatchKey
from torch.autograd import forward_ad

from tenuto._torch.device import native, packing

aten = torch.ops.aten
_BY_MODE = [aten.rnn_relu, aten.rnn_tanh, aten.lstm, aten.gru]  # as oneDNN numbers them
_LSTM_MODE = 2
_MOST_PADDING = 8  # how many times its size a packed batch may grow to
_SATURATING = 1e30


def _by_steps(op: Any, *arguments: Any) -> tuple[Tensor, ...]:
    """PyTorch's own loop."""
    return tuple(op._op_dk(DispatchKey.CompositeImplicitAutograd, *arguments))


def _suits(
    mode: int, x: Tensor, states: list[Tensor], weights: list[Tensor], options: Sequence[Any]
) -> bool:
    """PyTorch's own loop takes the rest, and words any error."""
    has_biases, layers, _, _, is_bidirectional = options
    count = layers * (1 + is_bidirectional)
    return (
        x.dtype in (torch.float32, torch.float64)
        and all(each.dtype == x.dtype and each.device == x.device for each in [*states, *weights])
        and x.numel() > 0
        and len(states) == 1 + (mode == _LSTM_MODE)
        and states[0].shape == states[-1].shape  # or else it has projections
        and (len(weights), len(states[0])) == (count * (4 if has_biases else 2), count)
        and not torch.is_autocast_enabled(native.NAME)
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._len_torch_dispatch_stack()
        and forward_ad._current_level < 0
    )


def _forward(
    mode: int, is_reversed: bool, saves: bool, x: Tensor, hidden: Tensor, cell: Tensor, *own: Tensor
) -> tuple[Tensor, ...]:
    settings = mode, own[1].size(1), 1, True, False, False, saves
    return tuple(aten.mkldnn_rnn_layer(x, *own, hidden, cell, is_reversed, [], *settings))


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
        settings = is_reversed, mode, own[1].size(1), 1, True, True, False
        of_x, *of_own, of_hidden, of_cell = aten.mkldnn_rnn_layer_backward(
            x, *own, hidden, cell, output, hidden, cell, *gradients, *settings, [], False, saved
        )
        return None, None, of_x, of_hidden, of_cell, *of_own


def _differentiable_gradients(
    mode: int, is_reversed: bool, inputs: list[Tensor], gradients: tuple[Tensor, ...]
) -> list[Tensor | None]:
    """By running the layer again, a step at a time."""
    # Each is a new view, or one that was computed from another would add to its gradient.
    inputs = [each.view_as(each) for each in inputs]
    x, hidden, cell, *own = inputs
    states = [hidden[None], cell[None]] if mode == _LSTM_MODE else hidden[None]
    op, settings = _BY_MODE[mode].input, (True, 1, 0.0, True, False, False)
    output, *ends = _by_steps(op, x.flip(0) if is_reversed else x, states, own, *settings)
    results = [output.flip(0) if is_reversed else output, *(end[0] for end in ends)]
    wanted = [each for each in inputs if each.requires_grad]
    given = gradients[: len(results)]
    found = iter(torch.autograd.grad(results, wanted, given, create_graph=True, allow_unused=True))
    return [next(found) if each.requires_grad else None for each in inputs]


def _layer(
    mode: int, is_reversed: bool, x: Tensor, starts: list[Tensor], own: list[Tensor]
) -> list[Tensor]:
    """The output, and then the last states."""
    inputs = x, starts[0], starts[-1], *own
    if torch.is_grad_enabled() and any(each.requires_grad for each in inputs):
        results = _Layer.apply(mode, is_reversed, *inputs)
    else:
        results = _forward(mode, is_reversed, False, *inputs)
    return list(results[: 1 + len(starts)])


class _Ragged:
    """Runs a layer on the rows of a packed batch, as a batch that is padded at the end."""

    def __init__(self, batch_sizes: Tensor) -> None:
        batch = int(batch_sizes[0])
        sequences = torch.arange(batch, device="cpu")
        times = torch.arange(len(batch_sizes), device="cpu")[:, None]
        self._is_live = sequences < batch_sizes[:, None]
        last_times = self._is_live.sum(0) - 1
        self._ends = last_times * batch + sequences
        # Of each row, going forwards and backwards.
        self._places = [(t * batch + sequences)[self._is_live] for t in (times, last_times - times)]

    def __call__(
        self, mode: int, is_reversed: bool, x: Tensor, starts: list[Tensor], own: list[Tensor]
    ) -> list[Tensor]:
        # One more feature marks the padding. Its weights shut the gates there, so that an LSTM's
        # cell stays exactly as it was, and no state grows.
        places = self._places[is_reversed].to(x.device)
        padded = x.new_zeros(self._is_live.numel(), x.size(1)).index_copy(0, places, x)
        marked = torch.cat([padded, (~self._is_live).view(-1, 1).to(x)], 1)
        signs = [-1, 1, 0, 0] if mode == _LSTM_MODE else [-1]
        shutting = torch.tensor(signs, device="cpu").repeat_interleave(len(own[0]) // len(signs))
        weight = torch.cat([own[0], shutting[:, None].to(x) * _SATURATING], 1)
        steps = marked.unflatten(0, self._is_live.shape)
        output, _, *cell = _layer(mode, False, steps, starts, [weight, *own[1:]])
        return [packing.rows_at(output, places), packing.rows_at(output, self._ends), *cell]


def _layers(
    run: Callable[..., list[Tensor]],
    x: Tensor,
    states: list[Tensor],
    weights: list[Tensor],
    options: Sequence[Any],
) -> tuple[Tensor, ...]:
    has_biases, layers, dropout, is_training, is_bidirectional = options
    directions, each, ends = 1 + is_bidirectional, 4 if has_biases else 2, []
    for layer in range(layers):
        outputs = []
        for direction in range(directions):
            i = layer * directions + direction
            own = weights[i * each : (i + 1) * each]
            biases = own[2:] or [x.new_zeros(len(own[0]))] * 2
            output, *end = run(direction == 1, x, [state[i] for state in states], own[:2] + biases)
            outputs.append(output)
            ends.append(end)
        # The op's gradient holds on to its output, which the caller may change.
        x = torch.cat(outputs, -1)
        if layer + 1 < layers:
            x = F.dropout(x, dropout, is_training)
    return x, *(torch.stack(states) for states in zip(*ends, strict=True))


def _padded(mode: int, x: Tensor, given: Any, weights: list[Tensor], *rest: Any) -> Any:
    *options, is_batch_first = rest
    states = given if mode == _LSTM_MODE else [given]
    if x.dim() != 3 or not _suits(mode, x, states, weights, options):
        return _by_steps(_BY_MODE[mode].input, x, given, weights, *rest)
    x = x.transpose(0, 1) if is_batch_first else x
    output, *ends = _layers(functools.partial(_layer, mode), x, states, weights, options)
    return output.transpose(0, 1) if is_batch_first else output, *ends


def _packed(
    mode: int, x: Tensor, batch_sizes: Tensor, given: Any, weights: list[Tensor], *options: Any
) -> Any:
    states = given if mode == _LSTM_MODE else [given]
    if (
        x.dim() != 2
        or not _suits(mode, x, states, weights, options)
        or not batch_sizes.is_cpu
        or batch_sizes.sum() != len(x)
        or len(batch_sizes) * batch_sizes[0] > _MOST_PADDING * len(x)
    ):
        return _by_steps(_BY_MODE[mode].data, x, batch_sizes, given, weights, *options)
    return _layers(functools.partial(_Ragged(batch_sizes), mode), x, states, weights, options)


def register() -> None:
    for mode, packet in enumerate(_BY_MODE):
        for op, network in (packet.input, _padded), (packet.data, _packed):
            native.implement(op, functools.partial(network, mode))
            native.implement(op, functools.partial(network, mode), above_autograd=True)
