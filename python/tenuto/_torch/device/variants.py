"""Finds the functional op that an in-place or `out=` overload stands for."""

from collections.abc import Collection, Iterator

import torch
from torch._ops import OpOverload

_OPTIONS = {"layout", "device", "pin_memory", "generator"}


def _signature(op: OpOverload, *, is_factory: bool) -> list[tuple[str, bool]]:
    ignored = _OPTIONS | {"dtype"} if is_factory else _OPTIONS
    formals = (f for f in op._schema.arguments if not f.is_out and f.name not in ignored)
    return [(str(formal.type), formal.kwarg_only) for formal in formals]


def _overloads(namespace: str, name: str) -> Iterator[OpOverload]:
    packet = getattr(getattr(torch.ops, namespace), name, None)
    return (getattr(packet, overload) for overload in (packet.overloads() if packet else ()))


def variants_of(ops: Collection[OpOverload]) -> dict[OpOverload, OpOverload]:
    """Maps each in-place and `out=` overload of these ops to the op."""
    found = {}
    for op in ops:
        name = op._opname.removesuffix("_functional")
        is_factory = any(formal.name == "layout" for formal in op._schema.arguments)
        wanted = _signature(op, is_factory=is_factory)
        in_place = name.replace("__", "__i", 1) if name.endswith("__") else f"{name}_"
        for other in (*_overloads(op.namespace, name), *_overloads(op.namespace, in_place)):
            outs = sum(formal.is_out for formal in other._schema.arguments)
            is_variant = outs == len(op._schema.returns) if other._opname == name else not outs
            if is_variant and _signature(other, is_factory=is_factory) == wanted:
                found[other] = op
    return found
