"""How ATen's overloads become Tenuto's ops: through the table, or by PyTorch's decompositions."""

from tenuto._torch.ops import refusals
from tenuto._torch.ops.decompositions import DECOMPOSITIONS
from tenuto._torch.ops.mixed_norms import MIXED_NORMS

__all__ = ["DECOMPOSITIONS", "MIXED_NORMS"]

refusals.guard(DECOMPOSITIONS)
