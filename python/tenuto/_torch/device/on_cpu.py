"""Runs an op that Tenuto lacks in PyTorch, on copies of its operands."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves, tree_map

from tenuto import _C
from tenuto._torch.device import placement
from tenuto._torch.device.private_api import NAME
from tenuto._torch.fallback import report_fallback


def _is_ours(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.device.type == NAME


def _written(op: OpOverload, args: Any, kwargs: Any) -> list[torch.Tensor]:
    formals = op._schema.arguments
    given = dict(zip((formal.name for formal in formals), args, strict=False)) | kwargs
    names = [f.name for f in formals if f.is_write or f.name in ("running_mean", "running_var")]
    return list(filter(_is_ours, tree_leaves([given.get(name) for name in names])))


@contextlib.contextmanager
def _drawing_for_the_device(op: OpOverload) -> Iterator[None]:
    """A random op follows the device's generator, and leaves the CPU's as it was."""
    if torch.Tag.nondeterministic_seeded not in op.tags:
        yield
        return
    state = torch.get_rng_state()
    torch.default_generator.manual_seed(_C.next_key())
    try:
        yield
    finally:
        torch.set_rng_state(state)


def run_on_cpu(op: OpOverload, args: Any, kwargs: Any, cause: str) -> Any:
    copies: dict[int, torch.Tensor] = {}
    originals: dict[int, torch.Tensor] = {}

    def to_cpu(value: Any) -> Any:
        if isinstance(value, torch.device) and value.type == NAME:
            return torch.device("cpu")
        if _is_ours(value) and id(value) not in copies:
            copies[id(value)] = placement.shown_on_cpu(value).clone()
            originals[id(copies[id(value)])] = value
        return copies.get(id(value), value)

    def to_device(value: Any) -> Any:
        if id(value) in originals:
            return originals[id(value)]
        return value.to(NAME) if isinstance(value, torch.Tensor) else value

    cpu_args, cpu_kwargs = tree_map(to_cpu, (args, kwargs))
    is_given_generator = any(isinstance(a, torch.Generator) for a in (*args, *kwargs.values()))
    with contextlib.nullcontext() if is_given_generator else _drawing_for_the_device(op):
        results = op(*cpu_args, **cpu_kwargs)  # a call that is simply wrong ends here
    report_fallback(str(op), cause, strict=_C.is_strict_by_default())
    _C.count_fallback()
    for target in _written(op, args, kwargs):
        placement.resize(target, copies[id(target)].shape).copy_(copies[id(target)])
    return tree_map(to_device, results)
