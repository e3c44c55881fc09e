"""Lazy tensors with symbolic shapes, under PyTorch's names. See docs/python.md."""

from tenuto._C import *  # noqa: F403
from tenuto._C import __all__ as __all__
