"""Functions of a real matrix that follow from its eigenvalues or its singular values."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten


def _is_real_matrix(a: Tensor) -> bool:
    return a.dim() >= 2 and a.dtype in (torch.float32, torch.float64)


def _symmetric(vectors: Tensor, values: Tensor) -> Tensor:
    """The product alone would be symmetric only up to rounding."""
    product = vectors * values.unsqueeze(-2) @ vectors.mT
    return (product + product.mT) / 2


def _polar(a: Tensor) -> Any:
    if not _is_real_matrix(a) or a.size(-2) < a.size(-1):
        return NotImplemented
    u, values, vh = torch.linalg.svd(a, full_matrices=False)
    return u @ vh, _symmetric(vh.mT, values)


def _square_root(a: Tensor) -> Any:
    if not _is_real_matrix(a) or a.size(-2) != a.size(-1):
        return NotImplemented
    values, vectors = torch.linalg.eigh(a)
    return _symmetric(vectors, values.clamp_min(0).sqrt())


def _pseudoinverse(
    a: Tensor, *, atol: Tensor | None = None, rtol: Tensor | None = None, hermitian: bool = False
) -> Any:
    if not _is_real_matrix(a):
        return NotImplemented
    if a.numel() == 0:
        return a.new_zeros(a.mT.shape)
    if hermitian:
        values, u = torch.linalg.eigh(a)
        vh = u.mT
    else:
        u, values, vh = torch.linalg.svd(a, full_matrices=False)
    if atol is None:
        atol = a.new_zeros((), dtype=torch.float64)
    if rtol is None:
        longer = torch.sym_max(a.size(-2), a.size(-1))
        rtol = (atol <= 0).double() * torch.finfo(a.dtype).eps * longer
    largest = values.abs().amax(-1, keepdim=True)
    least = torch.maximum(atol.unsqueeze(-1), rtol.unsqueeze(-1) * largest)
    return vh.mT * torch.where(values.abs() > least, 1 / values, 0).unsqueeze(-2) @ u.mT


MATRIX_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    getattr(aten, name).default: function
    for name, function in {"linalg_polar": _polar, "linalg_matrix_sqrth": _square_root}.items()
    if hasattr(aten, name)  # older releases have neither
}
MATRIX_FUNCTIONS[aten.linalg_pinv.atol_rtol_tensor] = _pseudoinverse
