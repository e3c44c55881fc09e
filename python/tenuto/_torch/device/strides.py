"""Turns sizes and strides back into the views that give them.

Strides known only at launch would hide from the compiler which loops are contiguous. Nearly every
view is a box cut from a reshaped storage, and then permuted and expanded.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import tenuto as tn
from tenuto._torch.layout import inverse

Integers = tuple[int, ...]
Step = tuple[Callable[..., tn.Tensor], tuple[Any, ...]]


def memory_order(strides: Sequence[int]) -> list[int]:
    """The dimensions, from the outermost to the innermost."""
    return sorted(range(len(strides)), key=strides.__getitem__, reverse=True)


def dense_strides(sizes: Sequence[int], order: Sequence[int]) -> list[int]:
    strides, stride = [0] * len(sizes), 1
    for dim in reversed(order):
        strides[dim] = stride
        stride *= max(sizes[dim], 1)
    return strides


def _box(total: int, sizes: Integers, strides: Integers, dims: list[int]) -> list[int] | None:
    """A shape for the storage that has the strides of these dimensions, and one more for a gap."""
    bounds = [total, *(strides[dim] for dim in dims), 1]
    if any(outer % inner for outer, inner in itertools.pairwise(bounds)):
        return None
    box = [outer // inner for outer, inner in itertools.pairwise(bounds)]
    return box if all(sizes[dim] <= room for dim, room in zip(dims, box, strict=False)) else None


@functools.lru_cache(maxsize=4096)
def steps_to(shape: Integers, sizes: Integers, strides: Integers, offset: int) -> list[Step]:
    """The views that lead from a contiguous storage of that shape to the given layout."""
    total = math.prod(shape)
    if 0 in sizes and total == 0:
        return [(tn.reshape, (sizes,))]
    general: list[Step] = [(tn.as_strided, (sizes, strides, offset))]
    # A size of 1 keeps its place where it can, so that the graph is that of other sizes.
    ranked = sorted(range(len(sizes)), key=lambda d: (-strides[d], sizes[d] != 1))
    dims = [dim for dim in ranked if strides[dim] > 0]
    box = _box(total, sizes, strides, dims)
    if box is None:
        dims = [dim for dim in dims if sizes[dim] != 1]
        box = _box(total, sizes, strides, dims)
    if box is None or offset >= total:
        return general

    *starts, within_gap = (offset // math.prod(box[i + 1 :]) % box[i] for i in range(len(box)))
    has_gap = box[-1] != 1
    if not has_gap:
        box.pop()
    steps: list[Step] = [] if tuple(box) == shape else [(tn.reshape, (box,))]
    if has_gap:
        steps.append((tn.select, (-1, within_gap)))
    for i, (dim, start) in enumerate(zip(dims, starts, strict=True)):
        if start + sizes[dim] > box[i]:
            return general
        if sizes[dim] != box[i]:
            steps.append((tn.narrow, (i, start, sizes[dim])))
    if dims != sorted(dims):
        steps.append((tn.permute, (inverse([sorted(dims).index(dim) for dim in dims]),)))
    added = [dim for dim in range(len(sizes)) if dim not in dims]
    steps += [(tn.unsqueeze, (dim,)) for dim in added]
    if any(sizes[dim] != 1 for dim in added):
        steps.append((tn.broadcast_to, ([n if d in added else -1 for d, n in enumerate(sizes)],)))
    return steps
