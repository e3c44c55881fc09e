"""The table itself, and how a call's arguments reach an entry.

An entry only adapts arguments. Whatever computes is C++, in lazy/ops or in aten.

An entry takes the arguments of its overload's schema, with defaults filled in, except for those
that say where and how a result is stored. Only keyword-only arguments come by name. Among several
results it may give a function in place of one that is seldom used.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import torch
from torch._ops import OpOverload

import tenuto as tn
from tenuto import _C
from tenuto._torch.fallback import Unsupported
from tenuto._torch.ops.values import LateNumber, dtype_of, pytorchs_default_dtype

aten = torch.ops.aten
prims = torch.ops.prims

Function = Callable[..., Any]
AnyFunction = TypeVar("AnyFunction", bound=Function)

_PLACEMENT = {"layout", "device", "memory_format", "non_blocking", "requires_grad"}
_MUST_BE_UNSET = {"generator", "pin_memory"}
_DTYPES_BY_NUMBER = {4: torch.int64}
_READY = {tn.Tensor, tn.SymInt, int, bool, str, list, type(None)}


def _default(formal: torch.Argument) -> Any:
    """The schema spells a dtype as its number."""
    if "ScalarType" in str(formal.real_type) and formal.default_value is not None:
        return _DTYPES_BY_NUMBER[formal.default_value]
    return formal.default_value


class Entry:
    """An entry of the table. The device calls one for every op, so the schema is read only once."""

    def __init__(
        self, op: OpOverload, function: Function, called_as: OpOverload | None = None
    ) -> None:
        """PyTorch leaves out the arguments that are at their defaults. Those are the defaults of
        the overload that is `called_as` this one: `bernoulli_` has one that `bernoulli` lacks."""
        self.op = op
        self.function = function
        self.is_pointwise = torch.Tag.pointwise in op.tags
        formals, called = op._schema.arguments, (called_as or op)._schema.arguments
        defaults = {f.name: _default(f) for f in (*formals, *called)}
        self._defaults = [(f.name, _default(f)) for f in called if not f.kwarg_only]
        self._keywords = {f.name: defaults[f.name] for f in formals if f.kwarg_only}
        self._dropped = [f.name for f in formals if f.name in _PLACEMENT | _MUST_BE_UNSET]
        self.is_factory = "layout" in self._keywords

    def __call__(
        self,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        dtype: torch.dtype | None,
    ) -> Any:
        """Records the op. Only a factory needs `dtype`, which is its result's."""
        values = [*args, *(kwargs.get(*default) for default in self._defaults[len(args) :])]
        keywords = {name: kwargs.get(name, default) for name, default in self._keywords.items()}
        if self.is_factory:
            keywords["dtype"] = dtype
        for name in self._dropped:
            given = keywords.pop(name) if name in keywords else values.pop()
            if given and name in _MUST_BE_UNSET:
                raise Unsupported(f"Tenuto takes no {name}")
        kinds = {*map(type, values), *map(type, keywords.values())}
        if not kinds <= _READY:
            convert = self._converter([*values, *keywords.values()])
            values = [*map(convert, values)]
            keywords = {name: convert(value) for name, value in keywords.items()}
        if torch.get_default_dtype() is torch.float32:
            return self.function(*values, **keywords)
        with pytorchs_default_dtype():
            return self.function(*values, **keywords)

    def _converter(self, values: list[Any]) -> Callable[[Any], Any]:
        floats = [v for v in values if isinstance(v, tn.Tensor) and v.is_floating_point()]

        def convert(value: Any) -> Any:
            if isinstance(value, torch.dtype):
                return dtype_of(value)
            if not isinstance(value, LateNumber):
                return list(value) if isinstance(value, list | tuple) else value
            # A float that is held in a tensor ranks below real tensors, as a Python float does.
            number = value.tensor
            if (
                self.is_pointwise
                and number.is_floating_point()
                and not any(t.dim() for t in floats)
            ):
                return number.to(floats[0].dtype if floats else dtype_of(torch.get_default_dtype()))
            return number

        return convert


TABLE: dict[OpOverload, Entry] = {}
# These depend on how eager would lay out a storage, which only the table's caller knows.
STORAGE_OPS = (aten.as_strided.default, aten.as_strided_scatter.default)


def find(op: object) -> Entry:
    if op not in TABLE:
        raise Unsupported("Tenuto has no such op")
    return TABLE[op]


def add(entries: Mapping[OpOverload, Function]) -> None:
    for op, function in entries.items():
        if op in TABLE:
            raise ValueError(f"{op} is in the table twice")
        TABLE[op] = Entry(op, function)


def add_same_named(names: str) -> None:
    """Adds overloads, such as "abs max.dim", that are Tenuto's function of the same name, or where
    only ATen has that form `_C.aten_NAME`."""
    for name in names.split():
        base, _, overload = name.partition(".")
        function = getattr(_C, f"aten_{base.lstrip('_')}", None) or getattr(tn, base)
        add({getattr(getattr(aten, base), overload or "default"): function})


def lowers(*ops: OpOverload) -> Callable[[AnyFunction], AnyFunction]:
    def decorate(function: AnyFunction) -> AnyFunction:
        add(dict.fromkeys(ops, function))
        return function

    return decorate
