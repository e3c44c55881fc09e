"""Calls that eager's kernels refuse, though a decomposition or Tenuto's own op would take them.

Such a call is handed back to PyTorch, which raises its own error. So a rule that is too strict
costs a fallback, and never a wrong error.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._prims_common import is_expandable_to

import tenuto as tn
from tenuto._torch.fallback import Unsupported
from tenuto._torch.ops import backward, indexing, layers, views  # noqa: F401 (they fill the table)
from tenuto._torch.ops.decompositions import DECOMPOSITIONS
from tenuto._torch.ops.table import TABLE, Function

# Takes an op's arguments, with tensors of PyTorch's or of Tenuto's, and tells whether eager does.
Rule = Callable[..., bool]


def _tensors(args: tuple[Any, ...]) -> Iterator[Any]:
    return (arg for arg in args if isinstance(arg, torch.Tensor | tn.Tensor))


def _has_float(*args: Any, **_: Any) -> bool:
    return any(x.is_floating_point() for x in _tensors(args))


def _first_is_float(x: Any, *_: Any, **__: Any) -> bool:
    return bool(x.is_floating_point())


def _has_no_bool(*args: Any, dtype: object = None, out: object = None, **_: Any) -> bool:
    dtypes = [dtype, *(x.dtype for x in _tensors((*args, out)))]
    return not any(each is torch.bool or each is tn.bool for each in dtypes)


def _has_one_dtype(*args: Any, **_: Any) -> bool:
    return len({x.dtype for x in _tensors(args)}) <= 1


def _can_convolve(x: tn.Tensor, *rest: Any) -> bool:
    dilation, is_transposed = rest[4:6]
    is_plain = not is_transposed and all(step == 1 for step in dilation)
    return x.is_floating_point() or x.dtype == tn.int64 or is_plain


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
    _has_float: "huber_loss logaddexp logaddexp2 mse_loss smooth_l1_loss",
    _first_is_float: """
        _prelu_kernel _weight_norm_interface affine_grid_generator celu glu soft_margin_loss
        max_pool2d_with_indices_backward max_pool3d_with_indices_backward
    """,
    _has_no_bool: """
        index_reduce isin linalg_cross logspace trace reflection_pad1d reflection_pad2d
        reflection_pad3d replication_pad1d replication_pad2d replication_pad3d
    """,
    _has_one_dtype: """
        _log_softmax_backward_data _prelu_kernel _softmax_backward_data heaviside
        huber_loss_backward linalg_cross vdot
    """,
    lambda x, *_: x.is_floating_point() or x.dtype == tn.bool: "col2im im2col",
    _can_convolve: "convolution",
    _addend_fits: "addmv",
    _logits_fit: "binary_cross_entropy_with_logits",
    _has_positive_order: "mvlgamma",
    _has_no_negative_beta: "smooth_l1_loss",
}


def _guarded(function: Function, rule: Rule, *, is_decomposition: bool) -> Function:
    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        if rule(*args, **kwargs):
            return function(*args, **kwargs)
        if is_decomposition:
            return NotImplemented
        raise Unsupported("eager may refuse these arguments")

    return guarded


def _guard(name: str, rule: Rule) -> None:
    packet = getattr(torch.ops.aten, name)
    for op in (getattr(packet, overload) for overload in packet.overloads()):
        if op in DECOMPOSITIONS:
            DECOMPOSITIONS[op] = _guarded(DECOMPOSITIONS[op], rule, is_decomposition=True)
        elif op in TABLE:
            TABLE[op].function = _guarded(TABLE[op].function, rule, is_decomposition=False)


for _rule, _names in _RULES.items():
    for _name in _names.split():
        _guard(_name, _rule)
