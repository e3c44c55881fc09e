"""What torch.export assumed of the sizes while it traced, such as which branch an `if` takes."""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any

import sympy
import torch
from torch.export import ExportedProgram
from torch.fx.experimental.symbolic_shapes import ShapeEnv

import tenuto as tn
from tenuto import _C
from tenuto._torch.fallback import Unsupported
from tenuto._torch.nodes import fake


def _folding(step: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *terms: functools.reduce(step, terms)


def _real(x: tn.Tensor) -> tn.Tensor:
    return x.to(tn.float64)


# By the name of the class, SymPy's or PyTorch's.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": _folding(operator.add),
    "And": _folding(operator.and_),
    "Max": _folding(tn.maximum),
    "Min": _folding(tn.minimum),
    "Mul": _folding(operator.mul),
    "Or": _folding(operator.or_),
    "BitwiseFn_bitwise_and": operator.and_,
    "BitwiseFn_bitwise_or": operator.or_,
    "Not": operator.invert,
    "Abs": tn.abs,
    "Equality": operator.eq,
    "Unequality": operator.ne,
    "GreaterThan": operator.ge,
    "LessThan": operator.le,
    "StrictGreaterThan": operator.gt,
    "StrictLessThan": operator.lt,
    **dict.fromkeys(["CleanDiv", "FloorDiv"], operator.floordiv),
    **dict.fromkeys(["Mod", "PythonMod"], operator.mod),
    **dict.fromkeys(["FloatPow", "Pow", "PowByNatural"], operator.pow),
    **dict.fromkeys(["FloatTrueDiv", "IntTrueDiv"], lambda a, b: _real(a) / _real(b)),
    "ToFloat": _real,
    "CeilToInt": lambda x: _real(x).ceil().to(tn.int64),
    "FloorToInt": lambda x: _real(x).floor().to(tn.int64),
    "RoundToInt": lambda x: _real(x).round().to(tn.int64),
    "TruncToInt": lambda x: x.to(tn.int64),
    "OpaqueUnaryFn_sqrt": lambda x: _real(x).sqrt(),
}


def guards_of(program: ExportedProgram) -> list[sympy.Basic]:
    names = set(program.graph_signature.user_inputs)
    inputs = [fake(n) for n in program.graph.find_nodes(op="placeholder") if n.name in names]
    mode = torch._guards.detect_fake_mode(inputs)
    if mode is None or mode.shape_env is None:
        return []
    shapes: ShapeEnv = mode.shape_env
    if program._guards_code and not shapes.guards:
        _evaluate_stored_guards(program)
    return [shapes.replace(guard.expr) for guard in shapes.guards]


def _evaluate_stored_guards(program: ExportedProgram) -> None:
    """A program from torch.export.load has its guards as text. PyTorch notes each one again when
    it runs that text on the symbolic inputs."""
    module = program.module()
    if not hasattr(module, "_guards_fn"):
        raise Unsupported("the program assumes things of its sizes, but has no example inputs")
    module._guards_fn(*map(fake, module.graph.find_nodes(op="placeholder")))


def evaluate(formula: sympy.Basic, sizes: Mapping[sympy.Basic, Any]) -> tn.Tensor:
    """The formula as a tensor with no dimensions."""
    if formula in sizes or formula.is_Integer:
        return _C.scalar_tensor(sizes[formula] if formula in sizes else int(formula), tn.int64)
    if formula.is_Number:
        return _C.scalar_tensor(float(formula), tn.float64)
    if (function := _FUNCTIONS.get(type(formula).__name__)) is None:
        raise Unsupported(f"the program assumes something of {formula}, which Tenuto cannot check")
    result: tn.Tensor = function(*(evaluate(term, sizes) for term in formula.args))
    return result
