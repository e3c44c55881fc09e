"""Stands in for the nested tensor that nn.TransformerEncoder makes of a padded batch.

The device has no nested tensors. But the encoder then hides the padding mask from its layers, and
its results at the padding are zeros, so the mask has to travel with the values.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten

_KEY_PADDING_MASK = 1  # a mask_type
# The ops that mix positions, and how many arguments they have before the mask.
_ATTENTIONS = {
    aten._native_multi_head_attention.default: 9,
    aten._transformer_encoder_layer_fwd.default: 18,
}


class PaddedBatch(torch.Tensor):  # type: ignore[misc]
    padded: torch.Tensor  # [batch, length, width]
    is_padding: torch.Tensor  # [batch, length]
    is_nested = True  # so that no module takes a path that would need the mask

    def __new__(cls, padded: torch.Tensor, is_padding: torch.Tensor) -> "PaddedBatch":
        batch: PaddedBatch = torch.Tensor._make_wrapper_subclass(
            cls, padded.shape, padded.stride(), dtype=padded.dtype, device=padded.device
        )
        batch.padded, batch.is_padding = padded, is_padding
        return batch

    def to_padded_tensor(self, fill: float, _sizes: Sequence[int] | None = None) -> torch.Tensor:
        return self.padded.masked_fill(self.is_padding[..., None], fill)

    @classmethod
    def __torch_dispatch__(cls, op: OpOverload, _types: Any, args: Any, kwargs: Any = None) -> Any:
        """A layer that has hooks runs its parts one by one, so any op may arrive here."""
        mask = next(x for x in tree_leaves((args, kwargs)) if isinstance(x, cls)).is_padding
        args, kwargs = tree_map_only(cls, lambda batch: batch.padded, (args, kwargs or {}))
        if op in _ATTENTIONS:
            args = [*args, *(formal.default_value for formal in op._schema.arguments[len(args) :])]
            args[_ATTENTIONS[op]], args[-1] = mask, _KEY_PADDING_MASK
        return tree_map_only(torch.Tensor, lambda x: cls(x, mask), op(*args, **kwargs))


def is_left_aligned(_values: torch.Tensor, is_kept: torch.Tensor) -> bool:
    return not (is_kept[:, 1:] & ~is_kept[:, :-1]).any()


def from_mask(values: torch.Tensor, is_kept: torch.Tensor, mask_check: bool = True) -> PaddedBatch:
    """As in eager, a row ends at its first padding."""
    if mask_check and not is_left_aligned(values, is_kept):
        raise RuntimeError("_nested_tensor_from_mask: the padding must be at the ends of the rows")
    is_padding = (~is_kept).cumsum(1) > 0
    # A weight of zero would not hide a NaN in the padding.
    return PaddedBatch(values.masked_fill(is_padding[..., None], 0), is_padding)
