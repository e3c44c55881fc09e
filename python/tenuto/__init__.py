"""Lazy tensors with symbolic shapes, under PyTorch's names. See docs/python.md."""

from tenuto import _C, _call_sites, _numpy
from tenuto._C import *  # noqa: F403
from tenuto._picture import Picture

__all__ = ["Picture"]
__all__ += _C.__all__

_C.set_call_site_namer(_call_sites.current)
_C.Tensor.__array_ufunc__ = _numpy.array_ufunc  # type: ignore[attr-defined]
