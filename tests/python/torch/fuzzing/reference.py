"""PyTorch eager on the CPU, a statement at a time."""

import contextlib

import torch

from fuzzing.libraries import PyTorch
from fuzzing.program import Kind
from fuzzing.vocabulary import default_dtype, new_scope


def has_own_elements(x):
    """Writing to elements that share memory has no defined result."""
    if x.is_contiguous():
        return True
    places = torch.arange(x.untyped_storage().nbytes() // x.element_size())
    return len(places.as_strided(x.shape, x.stride(), x.storage_offset()).unique()) == x.numel()


class Eager:
    def __init__(self, route, call):
        self.route = route
        self.scope = new_scope(PyTorch(), call, is_reference=True)

    def execute(self, statement):
        exec(statement.line, self.scope)
        if self.route != "api" or statement.kind in (Kind.WRITE, Kind.ATTEMPT):
            return
        # In Tenuto's own API a result that is no view is contiguous, which decides what a later
        # reshape shares.
        result = self.scope[statement.name]
        if not any(torch._C._is_alias_of(result, self.scope[x]) for x in statement.operands):
            self.scope[statement.name] = result.contiguous()

    def in_float64(self, statement, disturbance=0.0):
        """The statement's value, with each operand's elements off by that share of themselves."""
        scope = self.scope | {"autocast": contextlib.nullcontext}
        generator = torch.Generator().manual_seed(0)
        for name in statement.operands:
            x = scope[name]
            if x.is_floating_point() or statement.kind is Kind.POINTWISE:
                noise = torch.randn(x.shape, generator=generator, dtype=torch.float64)
                scope[name] = x.double() * (1 + disturbance * noise.sign() * (1 + noise.abs()) / 2)
        with default_dtype(torch.float64):
            exec(statement.line, scope)
        return scope[statement.name].double()
