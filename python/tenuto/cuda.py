"""Whether there is a GPU. See docs/gpu.md."""

from tenuto._C import cuda_device_count as device_count
from tenuto._C import cuda_is_available as is_available

__all__ = ["device_count", "is_available"]
