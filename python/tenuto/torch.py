"""Importing this adds the device "tenuto" to PyTorch. See docs/device.md."""

from tenuto import FallbackError, FallbackWarning, save_exported
from tenuto._torch import device

__all__ = ["FallbackError", "FallbackWarning", "save_exported", "sync"]

device.register()


def sync() -> None:
    """Computes every pending tensor on the device that is still held, and waits."""
    device.runtime.synchronize()
