"""Lazy tensors with symbolic shapes, under PyTorch's names. See docs/python.md."""

import os as _os
from typing import Any as _Any

from tenuto import _C, _call_sites, _numpy, cuda, fft, linalg, special
from tenuto._C import *  # noqa: F403
from tenuto._picture import Picture
from tenuto._torch.fallback import FallbackError, FallbackWarning

__all__ = [
    "FallbackError",
    "FallbackWarning",
    "Picture",
    "cuda",
    "fft",
    "linalg",
    "save_exported",
    "special",
]
__all__ += _C.__all__

_C.set_call_site_namer(_call_sites.current)
_C.Tensor.__array_ufunc__ = _numpy.array_ufunc  # type: ignore[attr-defined]


def save_exported(path: str | _os.PathLike[str], program: _Any) -> None:
    """Compiles a program from `torch.export.export` into a file for `ExportedFunction`.

    The function takes the program's tensor inputs and gives its results, each flattened in order.
    """
    from tenuto._torch import export  # only this needs PyTorch

    export.save(path, program)
