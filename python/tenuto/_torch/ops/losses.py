"""The losses whose decompositions accept values that eager refuses, or lose a NaN."""

from typing import Any

import tenuto as tn
from tenuto import _C
from tenuto._torch.ops.table import Function, add, add_same_named, aten

add_same_named("""
    binary_cross_entropy binary_cross_entropy_backward smooth_l1_loss_backward nll_loss_backward
""")


def _nll_loss(*ranks: int) -> Function:
    def forward(x: tn.Tensor, *rest: Any) -> tuple[tn.Tensor, tn.Tensor]:
        if x.dim() not in ranks:
            raise ValueError(f"the input cannot have {x.dim()} dimensions")
        return _C.aten_nll_loss_forward(x, *rest)

    return forward


add(
    {
        aten.nll_loss_forward.default: _nll_loss(1, 2),
        aten.nll_loss2d_forward.default: _nll_loss(4),
        aten.nll_loss2d_backward.default: _C.aten_nll_loss_backward,
    }
)
