"""The table itself, and how a call's arguments reach an entry.

An entry takes the arguments of its overload's schema, with defaults filled in, except for those
that say where and how a result is stored. Only keyword-only arguments come by name. Among several
results it may give a function in place of one that is seldom used.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import torch
from torch._ops import OpOverload

import tenuto as tn
from tenuto.torch.fallback import Unsupported
from tenuto.torch.ops.values import LateNumber, dtype_of

aten = torch.ops.aten
prims = torch.ops.prims

Function = Callable[..., Any]
AnyFunction = TypeVar("AnyFunction", bound=Function)

_PLACEMENT = {"layout", "device", "memory_format", "non_blocking", "requires_grad"}
_MUST_BE_UNSET = {"generator", "pin_memory"}


@dataclasses.dataclass(frozen=True)
class Lowering:
    op: OpOverload
    function: Function
    is_random: bool  # the function takes a key, an int64 tensor of rank 0, before the arguments

    def __call__(
        self,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        result: Any,
        new_key: Callable[[], tn.Tensor],
    ) -> Any:
        """Records the op. `result` is a fake or meta tensor that has the result's dtype."""
        formals = self.op._schema.arguments
        named = {
            formal.name: args[i] if i < len(args) else kwargs.get(formal.name, formal.default_value)
            for i, formal in enumerate(formals)
        }
        if "layout" in named:
            named["dtype"] = result.dtype
        for name in _MUST_BE_UNSET:
            if named.pop(name, None):
                raise Unsupported(f"Tenuto takes no {name}")
        named = {name: _convert(value) for name, value in named.items() if name not in _PLACEMENT}
        named = _promote_numbers(named, is_pointwise=torch.Tag.pointwise in self.op.tags)
        keywords = {f.name: named.pop(f.name) for f in formals if f.kwarg_only and f.name in named}
        keys = [new_key()] if self.is_random else []
        return self.function(*keys, *named.values(), **keywords)


def _convert(value: Any) -> Any:
    if isinstance(value, torch.dtype):
        return dtype_of(value)
    return list(value) if isinstance(value, list | tuple) else value


def _promote_numbers(named: dict[str, Any], *, is_pointwise: bool) -> dict[str, Any]:
    """Has a float that is held in a tensor rank below real tensors, as a Python float does."""
    floats = [v for v in named.values() if isinstance(v, tn.Tensor) and v.is_floating_point()]
    has_number = any(isinstance(value, float | LateNumber) for value in named.values())
    if is_pointwise and has_number and not floats and torch.get_default_dtype() != torch.float32:
        raise Unsupported("the default dtype is not float32")

    def promote(number: tn.Tensor) -> tn.Tensor:
        if not is_pointwise or not number.is_floating_point() or any(t.dim() for t in floats):
            return number
        return number.to(floats[0].dtype if floats else tn.float32)

    return {k: promote(v.tensor) if isinstance(v, LateNumber) else v for k, v in named.items()}


TABLE: dict[OpOverload, Lowering] = {}
# These depend on how eager would lay out a storage, which only the table's caller knows.
STORAGE_OPS = (aten.as_strided.default, aten.as_strided_scatter.default)


def find(op: object) -> Lowering:
    if op not in TABLE:
        raise Unsupported("Tenuto has no such op")
    return TABLE[op]


def add(entries: Mapping[OpOverload, Function], *, is_random: bool = False) -> None:
    for op, function in entries.items():
        if op in TABLE:
            raise ValueError(f"{op} is in the table twice")
        TABLE[op] = Lowering(op, function, is_random)


def add_same_named(names: str) -> None:
    """Adds overloads, such as "abs max.dim", that are Tenuto's function of the same name."""
    for name in names.split():
        base, _, overload = name.partition(".")
        add({getattr(getattr(aten, base), overload or "default"): getattr(tn, base)})


def lowers(*ops: OpOverload, is_random: bool = False) -> Callable[[AnyFunction], AnyFunction]:
    def decorate(function: AnyFunction) -> AnyFunction:
        add(dict.fromkeys(ops, function), is_random=is_random)
        return function

    return decorate
