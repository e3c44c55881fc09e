"""Tenuto inside PyTorch: `torch.compile(model, backend="tenuto")`."""

from tenuto.torch.backend import compile_graph
from tenuto.torch.fallback import FallbackError, FallbackWarning

__all__ = ["FallbackError", "FallbackWarning", "compile_graph"]
