"""Whether there is a GPU, and its memory. See docs/gpu.md."""

from tenuto._C import cuda_device_count as device_count
from tenuto._C import cuda_empty_cache as empty_cache
from tenuto._C import cuda_is_available as is_available

__all__ = ["device_count", "empty_cache", "is_available"]
