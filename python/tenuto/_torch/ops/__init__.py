"""The table from ATen overloads to Tenuto's ops. Each module adds one family to it."""

from tenuto._torch.ops import (
    backward,
    creation,
    elementwise,
    indexing,
    layers,
    losses,
    random,
    reductions,
    refusals,
    views,
)
from tenuto._torch.ops.decompositions import DECOMPOSITIONS
from tenuto._torch.ops.mixed_norms import MIXED_NORMS
from tenuto._torch.ops.table import TABLE

__all__ = [
    "DECOMPOSITIONS",
    "MIXED_NORMS",
    "TABLE",
    "backward",
    "creation",
    "elementwise",
    "indexing",
    "layers",
    "losses",
    "random",
    "reductions",
    "refusals",
    "views",
]
