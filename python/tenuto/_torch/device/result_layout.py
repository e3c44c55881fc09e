"""How eager lays out an op's result in memory. That decides what `view` accepts afterwards, and
whether `reshape` and `contiguous` give a view or a copy."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._ops import OpOverload
from torch._prims_common import suggest_memory_format

from tenuto._torch.device.strides import Integers

# The dimensions from the outermost to the innermost, or None for a contiguous result.
Order = list[int] | None
Rule = Callable[[Sequence[Any], Sequence[Any]], Order]  # of the arguments and the result's sizes

FORMATS = {torch.channels_last: [0, 2, 3, 1], torch.channels_last_3d: [0, 2, 3, 4, 1]}


@functools.lru_cache(maxsize=4096)
def _shared_order(sizes: Integers, layouts: tuple[tuple[Integers, Integers], ...]) -> Order:
    """The memory order that ATen derives from the operands' sizes and strides, if not row-major."""
    strides = [
        [0] * (len(sizes) - len(own))
        + [
            step if size == sizes[d - len(own)] else 0
            for d, (size, step) in enumerate(zip(own, steps, strict=True))
        ]
        for own, steps in layouts
    ]

    def lies_outside(a: int, b: int) -> bool | None:
        """The first operand that steps along both dimensions, and can tell them apart, decides."""
        for steps in strides:
            if steps[a] and steps[b] and (steps[a] != steps[b] or sizes[a] > sizes[b]):
                return steps[a] >= steps[b]
        return None

    # From the innermost out. A dimension moves inwards, and jumps over those it has no order with.
    order = list(reversed(range(len(sizes))))
    for start in range(1, len(order)):
        moving = start
        for inner in reversed(range(start)):
            verdict = lies_outside(order[inner], order[moving])
            if verdict is False:
                break
            if verdict:
                order[inner], order[moving], moving = order[moving], order[inner], inner
    order.reverse()
    return None if order == sorted(order) else order


def _like_all(args: Sequence[Any], sizes: Sequence[Any]) -> Order:
    tensors = [arg for arg in args if isinstance(arg, torch.Tensor)]
    if all(map(torch.Tensor.is_contiguous, tensors)):
        return None
    return _shared_order(tuple(map(int, sizes)), tuple((t.shape, t.stride()) for t in tensors))


def like_first(args: Sequence[Any], sizes: Sequence[Any]) -> Order:
    return _like_all(args[:1], sizes) if args[0].dim() == len(sizes) else None


def _same_format(args: Sequence[Any], sizes: Sequence[Any]) -> Order:
    inputs = args[0] if isinstance(args[0], list) else args[:1]
    if len(sizes) not in (4, 5) or any(map(torch.Tensor.is_contiguous, inputs)):
        return None
    formats = set(map(suggest_memory_format, inputs))
    return FORMATS.get(formats.pop()) if len(formats) == 1 else None


def _convolved(args: Sequence[Any], sizes: Sequence[Any]) -> Order:
    """Channels come last if they do in either the input or the weight."""
    return _same_format(args[:1], sizes) or _same_format(args[1:], sizes)


def _indexed(args: Sequence[Any], sizes: Sequence[Any]) -> Order:
    """Like an elementwise op of the indices, and of a source that does not step along them."""
    source, given = args
    if all(t is None or t.is_contiguous() for t in (source, *given)):
        return None
    taken: list[bool] = []
    indices = []
    for index in given:
        is_mask = index is not None and index.dtype in (torch.bool, torch.uint8)
        taken += [index is not None] * (index.dim() if is_mask else 1)
        indices += [] if index is None or is_mask else [index]
    kept = [step for d, step in enumerate(source.stride()) if d >= len(taken) or not taken[d]]
    first = taken.index(True)
    before = first if all(taken[first : first + sum(taken)]) else 0
    after, shape = (1,) * (len(kept) - before), tuple(map(int, sizes))
    steps = (*kept[:before], *[0] * (len(shape) - len(kept)), *kept[before:])
    layouts = [((*index.shape, *after), (*index.stride(), *[0] * len(after))) for index in indices]
    return _shared_order(shape, ((shape, steps), *layouts))


def _contiguous(_args: Sequence[Any], _sizes: Sequence[Any]) -> Order:
    return None


# By the op's name, for those that do not go by their pointwise tag.
_RULES: dict[str, Rule] = {
    r"masked_fill|pow\.Scalar": _contiguous,
    r"floor_divide|hardswish|(hard|soft)shrink_backward": _like_all,
    r"threshold_backward": lambda args, sizes: _like_all(args[1::-1], sizes),
    r"_to_copy|flip|sort|native_dropout|index_put|index_fill": like_first,
    r"(slice|select|diagonal)_scatter|_scaled_dot_product_flash_attention_for_cpu": like_first,
    r"cat|roll|constant_pad_nd|_?native_(batch|group)_norm(_legit\w*)?": _same_format,
    r"\w*(_pad|pool|upsample\w*)[23]d(_with_indices)?": _same_format,
    r"convolution": _convolved,
    r"index": _indexed,
    r"nonzero": lambda _args, _sizes: [1, 0],
}


def rule_for(op: OpOverload) -> Rule:
    usual = _like_all if torch.Tag.pointwise in op.tags else _contiguous
    rules = (rule for name, rule in _RULES.items() if re.match(rf"aten\.({name})\b", str(op)))
    return next(rules, usual)
