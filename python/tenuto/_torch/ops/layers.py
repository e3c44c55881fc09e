"""Convolution, pooling, norms, resizing and attention."""

from typing import Any

import tenuto as tn
from tenuto import _C
from tenuto._torch.fallback import Unsupported
from tenuto._torch.ops.table import add, add_same_named, aten, lowers
from tenuto._torch.ops.values import known

add_same_named("""
    convolution im2col col2im max_pool2d_with_indices max_pool3d_with_indices avg_pool2d avg_pool3d
    adaptive_max_pool2d adaptive_max_pool3d native_layer_norm native_group_norm grid_sampler_2d
    upsample_nearest1d upsample_nearest2d upsample_nearest3d
    upsample_linear1d upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d
""")

add(
    {
        aten._adaptive_avg_pool2d.default: tn.adaptive_avg_pool2d,
        aten._adaptive_avg_pool3d.default: tn.adaptive_avg_pool3d,
        aten._upsample_nearest_exact1d.default: tn.upsample_nearest_exact1d,
        aten._upsample_nearest_exact2d.default: tn.upsample_nearest_exact2d,
        aten._upsample_nearest_exact3d.default: tn.upsample_nearest_exact3d,
        aten.native_batch_norm.default: tn.native_batch_norm,
        aten._native_batch_norm_legit.default: tn.native_batch_norm,
        aten._native_batch_norm_legit.no_stats: lambda x, weight, bias, *rest: tn.native_batch_norm(
            x, weight, bias, None, None, *rest
        ),
        aten._native_batch_norm_legit_no_training.default: lambda x, w, b, mean, var, *rest: (
            tn.native_batch_norm(x, w, b, mean, var, False, *rest)
        ),
    }
)


@lowers(aten._native_batch_norm_legit_functional.default)
def _batch_norm(
    x: tn.Tensor,
    weight: tn.Tensor | None,
    bias: tn.Tensor | None,
    mean: tn.Tensor,
    variance: tn.Tensor,
    *rest: Any,
) -> tuple[tn.Tensor, ...]:
    """The running statistics come back as results, in place of being changed."""
    mean, variance = mean.clone(), variance.clone()
    return *tn.native_batch_norm(x, weight, bias, mean, variance, *rest), mean, variance


@lowers(aten._embedding_bag.default, aten._embedding_bag_forward_only.default)
def _embedding_bag(*args: Any) -> tuple[tn.Tensor, ...]:
    has_padding = args[-1] >= 0
    return tn.embedding_bag(*(args if has_padding else args[:-1]))


@lowers(aten._scaled_dot_product_flash_attention_for_cpu.default)
def attention(
    query: tn.Tensor,
    key: tn.Tensor,
    value: tn.Tensor,
    dropout_p: float,
    is_causal: bool,
    attn_mask: tn.Tensor | None,
    scale: float | None,
) -> tuple[tn.Tensor, tn.Tensor]:
    if dropout_p > 0:
        raise Unsupported("this form of attention has no dropout")
    if known(query.size(-1) - value.size(-1)):
        raise Unsupported("this form of attention has one width for queries and values")
    return _C.aten_fused_attention(query, key, value, attn_mask, is_causal, scale)
