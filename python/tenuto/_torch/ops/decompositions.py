"""The ops that PyTorch rewrites into the table's before Tenuto sees them.

The list is explicit because a decomposition may round differently from eager. Softmax, norms,
variance, attention, convolution and integer division stay whole for that reason.
"""

from typing import Any

import torch
from torch._decomp import get_decompositions

from tenuto._torch.ops.determinants import DETERMINANTS
from tenuto._torch.ops.lists import LISTS
from tenuto._torch.ops.matrix_functions import MATRIX_FUNCTIONS
from tenuto._torch.ops.rare_layers import RARE_LAYERS

_FORWARD = """
    _prelu_kernel _unsafe_masked_index _unsafe_masked_index_put_accumulate _weight_norm_interface
    addmv addr affine_grid_generator alias_copy as_strided_copy binary_cross_entropy_with_logits
    block_diag celu channel_shuffle deg2rad diag_embed diagonal_copy dist expand_copy glu
    hann_window heaviside huber_loss linalg_cross logaddexp2 logit logspace mse_loss mvlgamma nansum
    narrow_copy norm permute_copy rad2deg renorm rot90 sinc smooth_l1_loss soft_margin_loss
    special_entr special_xlog1py split split_with_sizes_copy squeeze_copy t_copy trace
    transpose_copy tril_indices triu_indices unbind_copy unfold_copy unsafe_split
    unsafe_split_with_sizes unsqueeze_copy vdot view_copy
"""

_BACKWARD = """
    _prelu_kernel_backward diagonal_backward elu_backward glu_backward hardsigmoid_backward
    hardswish_backward hardtanh_backward huber_loss_backward leaky_relu_backward
    log_sigmoid_backward logit_backward mish_backward mse_loss_backward native_batch_norm_backward
    native_group_norm_backward rrelu_with_noise_backward softplus_backward
"""

_MEAN = 1  # of the reductions of a loss

DECOMPOSITIONS = get_decompositions(
    [getattr(torch.ops.aten, name) for name in (_FORWARD + _BACKWARD).split()]
)
DECOMPOSITIONS |= DETERMINANTS | LISTS | MATRIX_FUNCTIONS | RARE_LAYERS
DECOMPOSITIONS[torch.ops.aten._weight_norm_interface_backward.default] = (
    torch.ops.aten._weight_norm_differentiable_backward.default
)

_clamping_index = DECOMPOSITIONS[torch.ops.aten._unsafe_masked_index.default]


def _masked_index(x: torch.Tensor, mask: torch.Tensor, indices: list[Any], fill: Any) -> Any:
    """The decomposition clamps a negative index to 0, where eager counts it from the end."""
    wrapped = [
        None if index is None else torch.where(index < 0, index + size, index)
        for index, size in zip(indices, x.shape, strict=False)
    ]
    return _clamping_index(x, mask, wrapped, fill)


DECOMPOSITIONS[torch.ops.aten._unsafe_masked_index.default] = _masked_index


def _keep_dtype_of_input(op: Any, position: int) -> None:
    """The decomposition of `op` promotes with the target, where eager keeps the input's dtype."""
    promoting = DECOMPOSITIONS[op]

    def decompose(*arguments: Any, **options: Any) -> Any:
        x, result = arguments[position], promoting(*arguments, **options)
        return result.to(x.dtype) if x.is_floating_point() else result

    DECOMPOSITIONS[op] = decompose


def _soft_margin_backward(
    gradient: torch.Tensor, x: torch.Tensor, target: torch.Tensor, reduction: int
) -> torch.Tensor:
    """PyTorch's decomposition takes 1 from a sigmoid, which loses a small gradient's digits."""
    odds = torch.exp(-target * x.to(torch.promote_types(x.dtype, torch.float32)))
    count = x.numel() if reduction == _MEAN else 1
    return (-target * odds / (1 + odds) * gradient / count).to(x.dtype)


DECOMPOSITIONS[torch.ops.aten.soft_margin_loss_backward.default] = _soft_margin_backward
# PyTorch's decomposition takes a view first, which the strides may not allow.
DECOMPOSITIONS[torch.ops.aten.view_copy.default] = lambda x, sizes: x.reshape(sizes).clone(
    memory_format=torch.contiguous_format
)
_keep_dtype_of_input(torch.ops.aten.huber_loss.default, 0)
_keep_dtype_of_input(torch.ops.aten.soft_margin_loss.default, 0)
