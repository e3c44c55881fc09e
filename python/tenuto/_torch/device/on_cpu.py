"""Runs an op that Tenuto lacks in PyTorch, on copies of its operands."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves, tree_map

from tenuto import _C
from tenuto._torch.device import native
from tenuto._torch.device.native import NAME
from tenuto._torch.fallback import report_fallback


def is_ours(value: object) -> bool:
    return isinstance(value, torch.Tensor | torch.Generator) and value.device.type == NAME


class Copies:
    """The CPU's copies of a call's tensors."""

    def __init__(self) -> None:
        self._copies: dict[int, torch.Tensor] = {}
        self._originals: dict[int, torch.Tensor] = {}

    def to_cpu(self, value: Any) -> Any:
        if isinstance(value, torch.device) and value.type == NAME:
            return torch.device("cpu")
        if not is_ours(value):
            return value
        if isinstance(value, torch.Generator):
            return torch.Generator("cpu").manual_seed(_seed_from(value))
        if id(value) not in self._copies:
            self._copies[id(value)] = value.cpu()
            self._originals[id(self._copies[id(value)])] = value
        return self._copies[id(value)]

    def to_device(self, value: Any) -> Any:
        if id(value) in self._originals:
            return self._originals[id(value)]
        return value.to(NAME) if isinstance(value, torch.Tensor) else value

    def write_back(self, values: Any) -> None:
        for target in filter(is_ours, tree_leaves(values)):
            copy = self._copies[id(target)]
            target.resize_(copy.shape).copy_(copy)


def _seed_from(generator: torch.Generator | None) -> int:
    return int(torch.empty((), dtype=torch.int64, device=NAME).random_(generator=generator))


def _written(op: OpOverload, args: Any, kwargs: Any) -> list[Any]:
    formals = op._schema.arguments
    given = dict(zip((formal.name for formal in formals), args, strict=False)) | kwargs
    names = [f.name for f in formals if f.is_write or f.name in ("running_mean", "running_var")]
    return [given.get(name) for name in names]


@contextlib.contextmanager
def _drawing_for_the_device() -> Iterator[None]:
    """A random op follows the device's generator, and leaves the CPU's as it was."""
    state = torch.get_rng_state()
    torch.default_generator.manual_seed(_seed_from(None))
    try:
        yield
    finally:
        torch.set_rng_state(state)


def run_on_cpu(op: OpOverload, args: Any, kwargs: Any, cause: str) -> Any:
    copies = Copies()
    cpu_args, cpu_kwargs = tree_map(copies.to_cpu, (args, kwargs))
    is_given_generator = any(isinstance(a, torch.Generator) for a in (*args, *kwargs.values()))
    draws = torch.Tag.nondeterministic_seeded in op.tags and not is_given_generator
    with _drawing_for_the_device() if draws else contextlib.nullcontext():
        results = op(*cpu_args, **cpu_kwargs)  # a call that is simply wrong ends here
    report_fallback(str(op), cause, strict=_C.is_strict_by_default())
    _C.count_fallback()
    copies.write_back(_written(op, args, kwargs))
    return tree_map(copies.to_device, results)


def register() -> None:
    def missing(op: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
        return run_on_cpu(op, args, kwargs, "Tenuto has no such op")

    def refused(op: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
        return run_on_cpu(op, args, kwargs, native.last_refusal())

    native.kernels_of("_").fallback(missing, "PrivateUse1")
    # See RunOnCpu in python/device/library.cc.
    native.kernels_of("_").fallback(refused, "QuantizedPrivateUse1")
