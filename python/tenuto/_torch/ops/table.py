"""How the arguments of a traced call reach an entry of the table in aten/table."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch._ops import OpOverload

from tenuto import _C
from tenuto._torch.fallback import Unsupported
from tenuto._torch.ops.values import LateNumber, Recorded, dtype_of, shaped_like

aten = torch.ops.aten

# These depend on how eager would lay out a storage, which only the table's caller knows.
STORAGE_OPS = (aten.as_strided.default, aten.as_strided_scatter.default)

_ENTRIES = {entry.name: entry for entry in _C.aten_entries()}
_MUST_BE_UNSET = {"generator", "pin_memory"}


class Entry:
    def __init__(self, op: OpOverload, native: _C.AtenEntry) -> None:
        self.native = native
        self._formals = op._schema.arguments
        self._is_pointwise = torch.Tag.pointwise in op.tags
        self._is_factory = any(formal.name == "layout" for formal in self._formals)
        self._gives_one = [str(result.type) for result in op._schema.returns] == ["Tensor"]

    def arguments(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], dtype: torch.dtype | None
    ) -> list[Any]:
        """PyTorch leaves out those that are at their defaults, and the table takes them all."""
        given = {formal.name: arg for formal, arg in zip(self._formals, args, strict=False)}
        given |= kwargs
        if self._is_factory:
            given["dtype"] = dtype
        for name in _MUST_BE_UNSET:
            if given.get(name):
                raise Unsupported(f"Tenuto takes no {name}")
        kept = (formal for formal in self._formals if not _C.is_left_out(formal.name))
        return [given.get(formal.name, formal.default_value) for formal in kept]

    def __call__(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], dtype: torch.dtype | None
    ) -> Any:
        """Records the op. Only a factory needs `dtype`, which is its result's."""
        values = self.arguments(args, kwargs, dtype)
        tensors = [shaped_like(v) for v in values if isinstance(v, Recorded)]
        floats = [tensor for tensor in tensors if tensor.is_floating_point()]
        default_float = dtype_of(torch.get_default_dtype())

        def convert(value: Any) -> Any:
            if isinstance(value, torch.dtype):
                part = dtype_of(value.to_real())
                return _C.ComplexDtype(part) if value.is_complex else part
            if not isinstance(value, LateNumber):
                return list(value) if isinstance(value, list | tuple) else value
            # A float that is held in a tensor ranks below real tensors, as a Python float does.
            number = value.tensor
            could_promote = self._is_pointwise and not any(tensor.dim() for tensor in floats)
            if could_promote and number.is_floating_point():
                return number.to(floats[0].dtype if floats else default_float)
            return number

        results = self.native.record([*map(convert, values)], default_float)
        return results[0] if self._gives_one else results


@functools.cache
def find(op: object) -> Entry:
    name = op.name().removeprefix("aten::") if isinstance(op, OpOverload) else None
    if name not in _ENTRIES:
        raise Unsupported("Tenuto has no such op")
    return Entry(op, _ENTRIES[name])


def all_ops() -> list[OpOverload]:
    """Those of ATen. The table also has a few of other libraries, which may not be loaded."""
    names = (name.partition(".") for name in _ENTRIES if "::" not in name)
    return [getattr(getattr(aten, base), overload or "default") for base, _, overload in names]
