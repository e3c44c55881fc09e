"""Saves a program from torch.export as an exported function."""

import operator
import os
from collections.abc import Callable
from typing import Any

import sympy
import torch
from torch.export import ExportedProgram
from torch.export._remove_effect_tokens_pass import _remove_effect_tokens
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node, map_arg
from torch.fx.experimental.symbolic_shapes import guarding_hint_or_throw
from torch.utils._sympy.printers import PythonPrinter

import tenuto as tn
from tenuto import _C
from tenuto._torch import nodes, size_guards
from tenuto._torch.fallback import REFUSALS, Unsupported
from tenuto._torch.layout import Size, expression, static
from tenuto._torch.nodes import aten, fake
from tenuto._torch.ops import DECOMPOSITIONS, MIXED_NORMS, values
from tenuto._torch.recorder import Recorder

# Each comparison as the pairs (low, high) for which low <= high must hold.
_BOUNDS: dict[Any, Callable[[Any, Any], list[tuple[Any, Any]]]] = {
    operator.eq: lambda a, b: [(a, b), (b, a)],
    operator.ge: lambda a, b: [(b, a)],
    operator.gt: lambda a, b: [(b + 1, a)],
    operator.le: lambda a, b: [(a, b)],
    operator.lt: lambda a, b: [(a + 1, b)],
    operator.ne: lambda a, b: [(1, abs(a - b))],
}


class _Exporter(Recorder):
    def __init__(self, program: ExportedProgram, guards: list[sympy.Basic]) -> None:
        super().__init__(program.graph_module)
        self._guards = guards
        self._program = program
        self._demands: list[tuple[Any, Any, str]] = []
        self._conditions: list[tuple[tn.Tensor, str]] = []
        self.inputs: list[Node] = []
        weights = {**program.state_dict, **program.constants}
        copies: dict[int, values.Recorded] = {}  # tied weights are stored once
        placeholders = program.graph.find_nodes(op="placeholder")
        for node, spec in zip(placeholders, program.graph_signature.input_specs, strict=True):
            if spec.kind != InputKind.USER_INPUT:
                weight = weights[spec.target]
                if id(weight) not in copies:
                    copies[id(weight)] = values.constant(weight.contiguous())
                self._recorded[node] = copies[id(weight)]
            elif isinstance(fake(node), torch.Tensor):
                self.inputs.append(node)

    def _can_import(self, node: Node) -> bool:
        return False

    def _import(self, node: Node) -> Any:
        if not isinstance(fake(node), torch.SymInt | torch.SymFloat | torch.SymBool | torch.Tensor):
            return fake(node)
        raise Unsupported(f"it needs the result of {nodes.name_of(node)}, which Tenuto lacks")

    def _size(self, traced: Size) -> values.Size:
        if (size := static(traced)) is None:
            raise Unsupported("its storage offset is symbolic")
        return size

    def dim(self, traced: Size) -> int | tn.Dim:
        if (size := static(traced)) is not None:
            return size
        bounds = self._program.range_constraints[expression(traced)]
        most = int(bounds.upper) if isinstance(bounds.upper, sympy.Integer) else None
        # PyTorch gives 2 where it only assumes that sizes 0 and 1 are no special cases.
        least = 0 if bounds.lower == 2 else int(bounds.lower)
        example = guarding_hint_or_throw(traced)
        return tn.Dim(str(expression(traced)), min=least, max=most, example=example)

    def _relate_sizes(self) -> dict[sympy.Basic, Any]:
        """Gives each symbol's value. A size such as 2*n + 1 has its own name in the signature."""
        sizes = {
            expression(traced): self._recorded[node].size(dim)
            for node in self.inputs
            for dim, traced in enumerate(fake(node).shape)
            if static(traced) is None
        }
        roots = {size: value for size, value in sizes.items() if size.is_Symbol}
        for size, value in sizes.items():
            (root,) = size.free_symbols
            factor, offset = (int(term) for term in sympy.Poly(size, root).all_coeffs())
            derived = roots.setdefault(root, (value - offset) // factor) * factor + offset
            for low, high in _BOUNDS[operator.eq](value, derived) if size != root else ():
                self._demands.append((low, high, f"a size is not {size}"))
        return roots

    def _demand_guards(self, roots: dict[sympy.Basic, Any]) -> None:
        for guard in self._guards:
            # The graph itself asserts what was assumed of sizes that depend on data.
            if guard.free_symbols and guard.free_symbols <= roots.keys():
                self._conditions.append((size_guards.evaluate(guard, roots), self._named(guard)))

    def _named(self, guard: sympy.Basic) -> str:
        names = {
            expression(traced): sympy.Symbol(f"{node.name}.size({dim})")
            for node in reversed(self.inputs)
            for dim, traced in enumerate(fake(node).shape)
            if static(traced) is None
        }
        condition = PythonPrinter().doprint(guard.xreplace(names))
        return f"the program was traced for sizes where {condition}"

    def _may_become_one(self, size: Size) -> bool:
        return static(size) is None  # tracing assumes that no symbolic size is 1

    def _take(self, node: Node) -> None:
        if node in self or nodes.always_holds(node):
            return
        if nodes.is_number(node):
            self.record_size(node)
        elif node.target is aten._assert_scalar.default:
            claim, message = node.args
            if claim.target not in _BOUNDS:
                raise Unsupported(f"Tenuto cannot check this: {message}")
            bounds = _BOUNDS[claim.target](*map_arg(claim.args, self._operand))
            self._demands += [(low, high, message) for low, high in bounds]
        elif nodes.raises_linalg_error(node):
            status, name = map_arg(node.args[:2], self._operand)
            self._conditions.append(((status == 0).all(), f"{name} has no answer for a matrix"))
        elif node.target is not aten.sym_constrain_range_for_size.default:
            self.record(node)

    def __call__(self, *arguments: tn.Tensor) -> list[tn.Tensor]:
        self._recorded.update(zip(self.inputs, arguments, strict=True))
        try:
            self._demand_guards(self._relate_sizes())
        except Unsupported as refusal:
            raise RuntimeError(f"export: {refusal}") from None
        for node in self._program.graph.nodes:
            try:
                if node.op == "call_function":
                    self._take(node)
            except REFUSALS as refusal:
                raise RuntimeError(f"export: {nodes.name_of(node)}: {refusal}") from None
        results = self._program.graph.output_node().args[0]
        outputs = [self._operand(node) for node in results if isinstance(node, Node)]
        if not outputs or not all(isinstance(output, tn.Tensor) for output in outputs):
            raise RuntimeError("export: the program's results must be tensors")
        for demand in self._demands:
            outputs[0] = _C.require_at_most(outputs[0], *demand)
        if not self._conditions:
            return outputs
        checked = _C.scalar_tensor(1, tn.int64)
        for holds, cause in self._conditions:
            checked = _C.require_all("run", checked, holds, cause)
        # As a demand on a size, it is also checked where the results are empty.
        return [_C.require_at_most(outputs[0], 1, _C.size_from_tensor(checked), ""), *outputs[1:]]


def save(path: str | os.PathLike[str], program: ExportedProgram) -> None:
    given, program = (
        program,
        program.run_decompositions(DECOMPOSITIONS | MIXED_NORMS | _composites()),
    )
    program = _remove_effect_tokens(program)
    for spec in program.graph_signature.output_specs:
        if spec.kind != OutputKind.USER_OUTPUT:
            raise RuntimeError(f"export: the program changes {spec.target}, and a function cannot")
    try:
        exporter = _Exporter(program, size_guards.guards_of(given))
        signature: dict[str, Any] = {
            node.name: (values.dtype_of(fake(node).dtype), [*map(exporter.dim, fake(node).shape)])
            for node in exporter.inputs
        }
    except Unsupported as refusal:
        raise RuntimeError(f"export: {refusal}") from None
    tn.export_function(path, signature, exporter)


def _composites() -> dict[Any, Any]:
    """torch.export keeps whole the ops that torch.compile would have taken apart."""
    composites: dict[Any, Any] = torch._export.utils._collect_all_valid_cia_ops()
    return {op: torch._export.utils._get_decomp_for_cia(op) for op in composites}
