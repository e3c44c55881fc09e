"""Dtypes, sizes and numbers, as they cross from PyTorch to Tenuto."""

import dataclasses
from typing import Any

import torch

import tenuto as tn
from tenuto import _C
from tenuto._torch.fallback import Unsupported

Size = int | tn.SymInt
Recorded = tn.Tensor | _C.Pairs

DTYPES = {getattr(torch, dtype.name): dtype for dtype in tn.dtype}


@dataclasses.dataclass(frozen=True)
class LateNumber:
    """A Python float or bool that differs from call to call, held as a tensor of rank 0."""

    tensor: tn.Tensor


def dtype_of(dtype: torch.dtype) -> tn.dtype:
    if dtype not in DTYPES:
        raise Unsupported(f"Tenuto has no {dtype}")
    return DTYPES[dtype]


def require_supported(tensor: torch.Tensor) -> None:
    dtype_of(tensor.dtype.to_real())
    if tensor.device.type not in ("cpu", "cuda"):
        raise Unsupported(f"a tensor is on the device {tensor.device}")
    if tensor.layout != torch.strided or tensor.is_nested:
        raise Unsupported(f"a tensor is nested or has the layout {tensor.layout}")
    if tensor.is_neg():
        raise Unsupported("a tensor is a lazily negated view")


def reals_of(value: Recorded) -> tn.Tensor:
    """Those of a complex tensor have a last dimension of 2."""
    return value.tensor if isinstance(value, _C.Pairs) else value


def shaped_like(value: Recorded) -> tn.Tensor:
    return value.tensor.select(-1, 0) if isinstance(value, _C.Pairs) else value


def constant(tensor: torch.Tensor) -> Recorded:
    """A copy that the program keeps."""
    require_supported(tensor)
    if tensor.is_complex():
        return _C.Pairs(reals_of(constant(torch.view_as_real(tensor.resolve_conj()))))
    if tensor.dim() == 0:
        return _C.scalar_tensor(tensor.item(), dtype_of(tensor.dtype))
    if tensor.numel() == 0:
        return tn.zeros(list(tensor.shape), dtype=dtype_of(tensor.dtype))
    return tn.from_dlpack(tensor.detach().cpu()).clone()


def known(size: Any) -> int | None:
    """The size, if Tenuto knows it while recording."""
    return None if isinstance(size, tn.SymInt) and size.is_symbolic() else int(size)


def sizes_of(x: tn.Tensor) -> list[Size]:
    return [x.size(dim) for dim in range(x.dim())]
