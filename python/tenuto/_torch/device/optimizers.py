"""The ops behind `fused=True` and GradScaler, as plain ones. Tenuto fuses those itself."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from tenuto._torch.device import native

aten = torch.ops.aten

Tensors = Sequence[Tensor]
Rate: TypeAlias = float | Tensor


def _wide(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


@dataclasses.dataclass
class _Step:
    """What every optimiser's step takes. `found_inf` cancels it, with no value being read."""

    maximize: bool
    grad_scale: Tensor | None = None
    found_inf: Tensor | None = None

    def store(self, target: Tensor, value: Tensor) -> None:
        if self.found_inf is not None:
            value = torch.where(self.found_inf.reshape(()) == 1, target, value)
        target.copy_(value)

    def descent(self, gradient: Tensor, x: Tensor, weight_decay: float) -> Tensor:
        """The gradient to step `x` against. The caller's is left unscaled."""
        wide = _wide(gradient)
        if self.grad_scale is not None:
            wide = wide / self.grad_scale.reshape(())
            self.store(gradient, wide)
        wide = -wide if self.maximize else wide
        return wide + weight_decay * x if weight_decay else wide


def _adam(
    weights: Tensors,
    gradients: Tensors,
    means: Tensors,
    squares: Tensors,
    peaks: Tensors,
    counts: Tensors,
    *,
    lr: Rate,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    amsgrad: bool,
    is_decoupled: bool,
    **common: Any,
) -> None:
    step = _Step(**common)
    for i, weight in enumerate(weights):
        x, count = _wide(weight), counts[i].double()
        g = step.descent(gradients[i], x, 0 if is_decoupled else weight_decay)
        if weight_decay and is_decoupled:
            x = x * (1 - lr * weight_decay)
        mean = _wide(means[i]).lerp(g, 1 - beta1)
        square = beta2 * _wide(squares[i]) + (1 - beta2) * g * g
        step.store(means[i], mean)
        step.store(squares[i], square)
        if amsgrad:
            square = torch.maximum(_wide(peaks[i]), square)
            step.store(peaks[i], square)
        deviation = square.sqrt() / (1 - beta2**count).sqrt() + eps
        step.store(weight, x - lr / (1 - beta1**count) * mean / deviation)


def _sgd(
    weights: Tensors,
    gradients: Tensors,
    velocities: Tensors,
    *,
    weight_decay: float,
    momentum: float,
    lr: Rate,
    dampening: float,
    nesterov: bool,
    is_first_step: bool,
    **common: Any,
) -> None:
    step = _Step(**common)
    for i, weight in enumerate(weights):
        x = _wide(weight)
        g = step.descent(gradients[i], x, weight_decay)
        if momentum:
            velocity = g if is_first_step else momentum * _wide(velocities[i]) + (1 - dampening) * g
            step.store(velocities[i], velocity)
            g = g + momentum * velocity if nesterov else velocity
        step.store(weight, x - lr * g)


def _adagrad(
    weights: Tensors,
    gradients: Tensors,
    sums: Tensors,
    counts: Tensors,
    *,
    lr: Rate,
    lr_decay: float,
    weight_decay: float,
    eps: float,
    **common: Any,
) -> None:
    step = _Step(**common)
    for i, weight in enumerate(weights):
        x = _wide(weight)
        g = step.descent(gradients[i], x, weight_decay)
        total = _wide(sums[i]) + g * g
        step.store(sums[i], total)
        rate = lr / (1 + (counts[i].double() - 1) * lr_decay)
        step.store(weight, x - rate * g / (total.sqrt() + eps))


def _unscale(gradients: Tensors, found_inf: Tensor, inverse_scale: Tensor) -> None:
    for gradient in gradients:
        found_inf.masked_fill_(~gradient.isfinite().all(), 1)
        gradient.copy_(_wide(gradient) * inverse_scale.reshape(()))


def _update_scale(
    scale: Tensor, good_steps: Tensor, found_inf: Tensor, growth: float, backoff: float, period: int
) -> Tensor:
    failed, count, grown = found_inf.reshape(()) != 0, good_steps + 1, scale * growth
    kept = torch.where((count == period) & grown.isfinite(), grown, scale)
    good_steps.copy_(torch.where(failed | (count == period), 0, count))
    return scale.copy_(torch.where(failed, scale * backoff, kept))


def register() -> None:
    steps: dict[Any, native.Kernel] = {
        aten._fused_adam_: functools.partial(_adam, is_decoupled=False),
        aten._fused_adamw_: functools.partial(_adam, is_decoupled=True),
        aten._fused_sgd_: _sgd,
        aten._fused_adagrad_: _adagrad,
    }
    for packet, kernel in steps.items():
        native.implement(packet.default, kernel)
        native.implement(packet.tensor_lr, kernel)
    native.implement(aten._amp_foreach_non_finite_check_and_unscale_.default, _unscale)
    native.implement(aten._amp_update_scale_.default, _update_scale)
