"""Refuses to write into memory that the op also reads, where eager refuses that."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._ops import OpOverload
from torch._prims_common import is_non_overlapping_and_dense_or_false as is_dense

Check = Callable[[torch.Tensor, Sequence[Any]], None]  # of the target and the op's arguments

# These read other positions than they write, so even the very same tensor will not do...
_MOVES = re.compile(r"cat|gather|index|index_select|masked_select|take")
# ... and these may share only their first operand with the result.
_SCATTERS = re.compile(r"index_(add|copy|put|reduce)|_index_put_impl|scatter(_add|_reduce)?")


class OverlapError(RuntimeError):
    """Unlike a refusal, it is not passed on to PyTorch, which would only see copies."""


def _bytes(tensor: torch.Tensor) -> range:
    start = tensor.storage_offset() * tensor.element_size()
    return range(start, start + tensor.numel() * tensor.element_size())


def _clashes(target: torch.Tensor, source: torch.Tensor, *, may_be_same: bool) -> bool:
    """As in eager, tensors with gaps are taken not to clash."""
    if source is target:
        return not may_be_same and target.numel() > 0
    written, read = _bytes(target), _bytes(source)
    if not (written and read and is_dense(target) and is_dense(source)):
        return False
    if written == read and target.stride() == source.stride():
        return not may_be_same
    return written.start < read.stop and read.start < written.stop


def check_for(op: OpOverload) -> Check:
    """For the in-place and `out=` forms of a functional op."""
    is_scatter = bool(_SCATTERS.fullmatch(op._opname))
    is_strict = is_scatter or bool(_MOVES.fullmatch(op._opname))
    # A fill reads its one value first.
    is_pointwise = torch.Tag.pointwise in op.tags or op._opname == "copy"
    if not is_strict and (not is_pointwise or op._opname.endswith("fill")):
        return lambda _target, _args: None

    def check(target: torch.Tensor, args: Sequence[Any]) -> None:
        for arg in args[is_scatter:]:
            for source in arg if type(arg) is list else (arg,):
                is_alias = isinstance(source, torch.Tensor) and torch._C._is_alias_of(
                    source, target
                )
                if is_alias and _clashes(target, source, may_be_same=not is_strict):
                    raise OverlapError(
                        "some elements of an input and of the written-to tensor refer to a single "
                        "memory location; clone() the input first"
                    )

    return check


def repeats_elements(x: torch.Tensor) -> bool:
    steps = zip(x.shape, x.stride(), strict=True)
    return x.numel() > 0 and any(size > 1 and not step for size, step in steps)


def require_distinct_elements(target: torch.Tensor) -> None:
    if repeats_elements(target):
        raise OverlapError("elements of the written-to tensor refer to a single memory location")
