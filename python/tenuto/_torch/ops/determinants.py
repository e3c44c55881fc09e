"""The ops behind `det` and `slogdet`, which also give the LU factors for the derivative.

Eager factors the transpose of a contiguous real matrix, which saves it a copy, and its derivative
counts on that. The table never sees strides, so the choice is made here.
"""

from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten


def _factor(a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Terms whose product is the determinant, then the factors and the pivots."""
    if a.dim() < 2 or a.size(-1) != a.size(-2):
        raise RuntimeError(f"linalg.det: A must be batches of square matrices, not {list(a.shape)}")
    factors, pivots, _ = torch.linalg.lu_factor_ex(a.mT if a.is_contiguous() else a)
    is_swapped = pivots != torch.arange(1, a.size(-1) + 1, device=a.device)
    diagonal = factors.diagonal(0, -2, -1)
    return torch.where(is_swapped, -diagonal, diagonal), factors, pivots


def _det(a: Tensor) -> Any:
    if a.is_complex():
        return NotImplemented
    terms, *rest = _factor(a)
    return terms.prod(-1), *rest


def _slogdet(a: Tensor) -> Any:
    if a.is_complex():
        return NotImplemented
    terms, *rest = _factor(a)
    return terms.sign().prod(-1), terms.abs().log().sum(-1), *rest


DETERMINANTS = {aten._linalg_det.default: _det, aten._linalg_slogdet.default: _slogdet}
