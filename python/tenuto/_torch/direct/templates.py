"""The ATen ops that one call of PyTorch's API comes to, for operands of a given layout."""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._ops import OpOverload
from torch.fx.node import map_aggregate
from torch.utils._python_dispatch import TorchDispatchMode

from tenuto._torch.nodes import LAYOUT_QUERIES, aten
from tenuto._torch.ops import DECOMPOSITIONS, MIXED_NORMS

_DECOMPOSITIONS = DECOMPOSITIONS | MIXED_NORMS
_QUERIES = {*LAYOUT_QUERIES, torch.ops.prim.device.default, torch.ops.prim.layout.default}


class NeedsAotAutograd(Exception):
    """The graph does something that only AOTAutograd can trace. The message says what."""


@dataclasses.dataclass(frozen=True)
class Slot:
    """A tensor of a template. The operands have the first numbers, and then each result has one."""

    number: int


@dataclasses.dataclass(frozen=True)
class Step:
    op: OpOverload
    args: Any
    kwargs: Any
    fake: Any  # a tensor, or several
    overwrites: bool  # the call was in place, so the result is its first operand from now on


@dataclasses.dataclass(frozen=True)
class Template:
    steps: list[Step]
    result: Any  # as the call gives it, with slots for tensors


def _signature(op: OpOverload) -> list[tuple[str, bool]]:
    return [(str(formal.type), formal.kwarg_only) for formal in op._schema.arguments]


def _out_of_place(op: OpOverload) -> OpOverload:
    """The names of the overloads may differ: `pow_.Scalar` is `pow.Tensor_Scalar`."""
    packet = getattr(aten, op._opname.removesuffix("_"), ())
    for functional in (getattr(packet, name) for name in packet):
        is_elementwise = (
            torch.Tag.pointwise in functional.tags and not functional._schema.is_mutable
        )
        if op.namespace == "aten" and is_elementwise and _signature(functional) == _signature(op):
            return functional
    raise NeedsAotAutograd(f"{op} writes to a tensor")


def _reads_data(op: OpOverload, args: Any) -> bool:
    if op is aten.index.Tensor:
        return any(i is not None and i.dtype in (torch.bool, torch.uint8) for i in args[1])
    return torch.Tag.data_dependent_output in op.tags or torch.Tag.dynamic_output_shape in op.tags


def is_dense(tensor: torch.Tensor) -> bool:
    return bool(tensor.layout == torch.strided and (tensor.is_cpu or tensor.is_cuda))


def layout_of(tensor: torch.Tensor) -> tuple[Any, ...]:
    """All that tracing can learn of a tensor."""
    numbers = (*tensor.shape, *tensor.stride(), tensor.storage_offset())
    flags = tensor.device, tensor.requires_grad, tensor.is_conj(), tensor.is_neg()
    return tensor.dtype, *flags, *(n if isinstance(n, int) else n.node.expr for n in numbers)


class _Tracer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, operands: list[torch.Tensor]) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self._tensors: list[torch.Tensor] = []  # keeps their ids apart
        self._slots: dict[int, Slot] = {}
        for operand in operands:
            self._number(operand)

    def _number(self, tensor: object) -> None:
        if not isinstance(tensor, torch.Tensor) or not is_dense(tensor):
            raise NeedsAotAutograd("an op gives something else than dense tensors")
        self._slots[id(tensor)] = Slot(len(self._tensors))
        self._tensors.append(tensor)

    def slot_of(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor) and id(value) not in self._slots:
            raise NeedsAotAutograd("a tensor comes from no op")
        return self._slots[id(value)] if isinstance(value, torch.Tensor) else value

    def __torch_dispatch__(self, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if op in _QUERIES:
            return op(*args, **kwargs)
        if op is aten.lift_fresh.default:
            result = op(*args)
            return self._add(Step(aten.lift_fresh_copy.default, args, {}, result, False))
        with self:
            for rewrite in (_DECOMPOSITIONS.get(op), op.decompose):
                if rewrite and (result := rewrite(*args, **kwargs)) is not NotImplemented:
                    return result
        if _reads_data(op, args):
            raise NeedsAotAutograd(f"{op} reads data")
        overwrites = op._schema.is_mutable
        op = _out_of_place(op) if overwrites else op
        result = op(*args, **kwargs)
        if overwrites and (op in _DECOMPOSITIONS or layout_of(result) != layout_of(args[0])):
            raise NeedsAotAutograd(f"{op} in place gives another layout")
        slots, named_slots = map_aggregate((args, kwargs), self.slot_of)
        self._add(Step(op, slots, named_slots, result, overwrites))
        return args[0] if overwrites else result

    def _add(self, step: Step) -> Any:
        self.steps.append(step)
        for tensor in step.fake if isinstance(step.fake, list | tuple) else [step.fake]:
            self._number(tensor)
        return step.fake


def trace(call: Callable[..., Any], operands: list[torch.Tensor], fake_mode: Any) -> Template:
    """`call` takes a stand-in for each operand. One fake tensor may describe several of those."""
    with fake_mode, enable_python_dispatcher():
        stand_ins = [x.detach().requires_grad_(x.requires_grad) for x in operands]
        with _Tracer(stand_ins) as tracer:
            result = call(stand_ins)
    return Template(tracer.steps, map_aggregate(result, tracer.slot_of))
