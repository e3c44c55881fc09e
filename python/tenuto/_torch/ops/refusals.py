"""Calls that eager's kernels refuse, though a decomposition would take them.

Such a call is handed back to PyTorch, which raises its own error. So a rule that is too strict
costs a fallback, and never a wrong error.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._ops import OpOverload
from torch._prims_common import is_expandable_to

Decomposition = Callable[..., Any]
# Takes an op's arguments, and tells whether eager does.
Rule = Callable[..., bool]


def _tensors(args: tuple[Any, ...]) -> Iterator[Any]:
    return (arg for arg in args if isinstance(arg, torch.Tensor))


def _has_float(*args: Any, **_: Any) -> bool:
    return any(x.is_floating_point() for x in _tensors(args))


def _first_is_float(x: Any, *_: Any, **__: Any) -> bool:
    return bool(x.is_floating_point())


def _has_no_bool(*args: Any, dtype: object = None, out: object = None, **_: Any) -> bool:
    dtypes = [dtype, *(x.dtype for x in _tensors((*args, out)))]
    return torch.bool not in dtypes


def _has_one_dtype(*args: Any, **_: Any) -> bool:
    return len({x.dtype for x in _tensors(args)}) <= 1


def _expands(x: torch.Tensor | None, sizes: Sequence[Any]) -> bool:
    return x is None or bool(is_expandable_to(x.shape, sizes))


def _addend_fits(x: torch.Tensor, matrix: torch.Tensor, *_: Any, **__: Any) -> bool:
    return _expands(x, matrix.shape[:1])


def _logits_fit(x: torch.Tensor, target: torch.Tensor, *rest: Any, **_: Any) -> bool:
    """Eager computes in a copy of the target, which must hold floats and cannot grow."""
    return target.is_floating_point() and all(_expands(w, x.shape) for w in rest[:2])


def _has_positive_order(_x: torch.Tensor, p: int, **_: Any) -> bool:
    return p >= 1


def _has_no_negative_beta(*args: Any, beta: float = 1.0, **_: Any) -> bool:
    return bool((args[3] if len(args) > 3 else beta) >= 0)


_RULES: dict[Rule, str] = {
    _has_float: "huber_loss logaddexp2 mse_loss smooth_l1_loss",
    _first_is_float: """
        _prelu_kernel _weight_norm_interface affine_grid_generator celu glu soft_margin_loss
    """,
    _has_no_bool: "linalg_cross logspace trace",
    _has_one_dtype: "_prelu_kernel heaviside huber_loss_backward linalg_cross vdot",
    _addend_fits: "addmv",
    _logits_fit: "binary_cross_entropy_with_logits",
    _has_positive_order: "mvlgamma",
    _has_no_negative_beta: "smooth_l1_loss",
}


def _guarded(decomposition: Decomposition, rule: Rule) -> Decomposition:
    @functools.wraps(decomposition)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        return decomposition(*args, **kwargs) if rule(*args, **kwargs) else NotImplemented

    return guarded


def guard(decompositions: dict[OpOverload, Decomposition]) -> None:
    for rule, names in _RULES.items():
        for op, decomposition in decompositions.items():
            if op._opname in names.split():
                decompositions[op] = _guarded(decomposition, rule)
