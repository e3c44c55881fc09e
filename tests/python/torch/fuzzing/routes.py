"""Runs a whole program by one of the ways into Tenuto."""

import dataclasses

import tenuto as tn
import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd

from fuzzing.libraries import PyTorch, Tenuto
from fuzzing.program import Kind
from fuzzing.vocabulary import new_scope


@dataclasses.dataclass
class Outcome:
    """Of one call. An adopted value is also here as it was when made, under `first_` + its name."""

    values: dict
    fallbacks: int


class _AsTraced(torch.fx.Interpreter):
    """Eager's ops, held to the ranks and static sizes that the graph promises a backend."""

    def run_node(self, node):
        value, traced = super().run_node(node), node.meta.get("val")
        if isinstance(traced, torch.Tensor):
            for size, promised in zip(value.shape, traced.shape, strict=True):
                assert not isinstance(promised, int) or size == promised
        return value


# A backend with nothing of Tenuto in it, which shows what PyTorch's own tracing gets wrong.
AS_TRACED = aot_autograd(
    fw_compiler=lambda module, _: make_boxed_func(_AsTraced(module).run),
    keep_inference_input_mutations=True,
)


def _source(program):
    lines, results = ["def function(v0, v1):"], ["v0", "v1"]
    for statement in program.statements[2:]:
        lines.append(statement.line)
        if statement.is_adopted:
            lines.append(f"first_{statement.name} = {statement.name}.clone()")
            results.append(f"first_{statement.name}")
        if statement.is_read and statement.kind is not Kind.WRITE:
            results.append(statement.name)
    lines.append(f"return {{{', '.join(f'{name!r}: {name}' for name in results)}}}")
    return "\n    ".join(lines)


def outcomes(program, backend="tenuto"):
    """Yields one for each call. All the calls go through one function, compiled or not."""
    library = {"api": Tenuto(), "device": PyTorch("tenuto"), "compile": PyTorch("cpu", backend)}[
        program.route
    ]
    if program.route == "compile":
        torch._dynamo.reset()
    scope = new_scope(library, program.calls[0])
    exec(_source(program), scope)
    function = library.prepare(scope["function"])
    for call in program.calls:
        inputs = new_scope(library, call)
        for statement in program.statements[:2]:
            exec(statement.line, inputs)
        torch.manual_seed(call.salt)
        tn.manual_seed(call.salt)
        before = tn.metrics().fallbacks
        with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
            values = function(inputs["v0"], inputs["v1"])
        library.sync()
        for name, value in values.items():
            if isinstance(value, torch.Tensor | tn.Tensor):
                values[name] = library.get(value)
        yield Outcome(values, tn.metrics().fallbacks - before)
