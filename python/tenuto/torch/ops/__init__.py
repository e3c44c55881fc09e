"""The table from ATen overloads to Tenuto's ops. Each module adds one family to it."""

from tenuto.torch.ops import creation, elementwise, indexing, layers, random, reductions, views
from tenuto.torch.ops.decompositions import DECOMPOSITIONS
from tenuto.torch.ops.table import TABLE

__all__ = [
    "DECOMPOSITIONS",
    "TABLE",
    "creation",
    "elementwise",
    "indexing",
    "layers",
    "random",
    "reductions",
    "views",
]
