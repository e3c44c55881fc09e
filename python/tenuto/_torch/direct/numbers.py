"""Nodes that compute a traced number from the graph's inputs."""

import operator
from collections.abc import Callable
from typing import Any

import sympy
import torch
from torch.fx import Graph, Node

from tenuto._torch.direct.templates import NeedsAotAutograd
from tenuto._torch.layout import expression
from tenuto._torch.nodes import fake

# By the name of the class, SymPy's or PyTorch's.
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "CleanDiv": operator.floordiv,
    "FloorDiv": operator.floordiv,
    "Max": torch.sym_max,
    "Min": torch.sym_min,
    "Mod": operator.mod,
    "Mul": operator.mul,
    "PythonMod": operator.mod,
}


class Numbers:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._nodes: dict[sympy.Expr, Node] = {}

    def learn(self, node: Node) -> None:
        self._nodes.setdefault(expression(fake(node)), node)

    def integer(self, value: sympy.Expr) -> Node | int:
        if value.is_Integer:
            return int(value)
        if value not in self._nodes:
            name, terms = type(value).__name__, value.args
            if name in ("Pow", "PowByNatural") and terms[1].is_Integer and terms[1] > 0:
                name, terms = "Mul", (terms[0],) * int(terms[1])
            if name not in _OPERATORS:
                raise NeedsAotAutograd(f"no input gives {value}")
            result: Any = self.integer(terms[0])
            for term in terms[1:]:
                result = self._apply(_OPERATORS[name], result, self.integer(term))
            self._nodes[value] = result
        return self._nodes[value]

    def _apply(self, function: Callable[[Any, Any], Any], *operands: Node | int) -> Node:
        node = self._graph.call_function(function, operands)
        node.meta["val"] = function(*(fake(x) if isinstance(x, Node) else x for x in operands))
        return node

    def real(self, number: torch.SymFloat, *, may_change: bool) -> Node | float:
        """Unless it may change, a guard holds it to its present value."""
        value = expression(number)
        if value.is_number or not may_change:
            return float(number)
        if value not in self._nodes:
            raise NeedsAotAutograd(f"no input gives {value}")
        return self._nodes[value]
