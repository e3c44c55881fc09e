"""Importing this adds the device "tenuto" to PyTorch. See docs/device.md."""

import tenuto
from tenuto._torch import device
from tenuto._torch.export import save_exported
from tenuto._torch.fallback import FallbackError, FallbackWarning

__all__ = ["FallbackError", "FallbackWarning", "save_exported", "sync"]

device.register()


def sync() -> None:
    """Computes every pending tensor on the device that is still held, and waits."""
    tenuto.sync()
