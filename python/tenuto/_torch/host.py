"""The Python side of a compiled graph.

It launches the native regions, and between them runs whatever is not tensor arithmetic of
Tenuto's: fallbacks, views of results, Python arithmetic on numbers, and assertions.
"""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import sympy
import torch
from torch.fx import Graph, GraphModule, Node, Proxy, map_arg
from torch.fx.proxy import GraphAppendingTracer
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from tenuto._torch.fallback import Unsupported
from tenuto._torch.layout import expression
from tenuto._torch.nodes import LAYOUT_QUERIES, fake, is_assertion, is_number, is_view

# Tracing may give these more than two operands, and the code that FX writes would drop the rest.
_ASSOCIATIVE = (operator.mul, operator.and_, operator.or_)


def _is_bookkeeping(node: Node) -> bool:
    return is_view(node) or is_number(node) or is_assertion(node)


class Host:
    def __init__(self, module: GraphModule) -> None:
        self._module = module
        self._graph = Graph()
        self._tracer = GraphAppendingTracer(self._graph)
        self._positions = {node: i for i, node in enumerate(module.graph.nodes)}
        self._values: dict[Node, Any] = {}  # for each node of the traced graph that we hold
        self._symbols: dict[sympy.Expr, Proxy] = {}
        self._effects: set[Node] = set()

    def call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Node:
        """Adds a call that is dropped if nothing uses its result."""
        if function in _ASSOCIATIVE and len(args) > 2:
            return functools.reduce(functools.partial(self.call, function), args)
        return self._graph.call_function(function, args, kwargs)

    def effect(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Node:
        call = self.call(function, *args, **kwargs)
        self._effects.add(call)
        return call

    def method(self, name: str, *args: Any) -> Node:
        return self._graph.call_method(name, args)

    def define(self, node: Node, value: Node) -> None:
        """Holds the node's value, and with it any symbol that the value shows."""
        self._values[node] = value
        traced = fake(node)
        if isinstance(traced, torch.SymInt | torch.SymFloat):
            self._learn(traced, lambda: value)
        elif isinstance(traced, torch.Tensor) and not traced.is_nested:
            for dim, size in enumerate(traced.shape):
                if isinstance(size, torch.SymInt):
                    self._learn(size, lambda dim=dim: self.method("size", value, dim))  # type: ignore[misc]

    def _learn(self, number: Any, read: Callable[[], Node]) -> None:
        symbol = expression(number)
        if symbol.is_Symbol and symbol not in self._symbols:
            self._symbols[symbol] = Proxy(read(), self._tracer)

    def _knows(self, value: sympy.Expr) -> bool:
        return bool(self._symbols.keys() >= value.free_symbols)

    def number(self, number: Any) -> Any:
        """Computes a traced number from the symbols seen so far."""
        if isinstance(number, int):
            return number
        value = expression(number)
        if not self._knows(value):
            raise Unsupported(f"the size {value} depends on data")
        result = sympy_interp(PythonReferenceAnalysis, self._symbols, value)
        return result.node if isinstance(result, Proxy) else result

    def _follows_from_symbols(self, node: Node) -> bool:
        if node.target not in LAYOUT_QUERIES:
            return False
        # An assertion may have replaced a symbol, and must not be checked with the replacement.
        traced = fake(node)
        return isinstance(traced, int) or self._knows(traced.node._expr)

    def _steps(self, nodes: Iterable[Node], stop_at: Callable[[Node], bool]) -> list[Node]:
        """The nodes that we lack on the way to these, in the graph's order."""
        found: set[Node] = set()
        pending = list(nodes)
        while pending:
            node = pending.pop()
            if node in self._values or node in found:
                continue
            found.add(node)
            if not stop_at(node) and not self._follows_from_symbols(node):
                pending += node.all_input_nodes
        return sorted(found, key=self._positions.__getitem__)

    def missing(
        self, nodes: Iterable[Node], is_given: Callable[[Node], bool] = lambda _: False
    ) -> list[Node]:
        """What a native region must hand over before `value` can give these nodes."""

        def is_native(node: Node) -> bool:
            if _is_bookkeeping(node):
                return is_given(node) and not self._follows_from_symbols(node)
            return True

        return [node for node in self._steps(nodes, is_native) if is_native(node)]

    def value(self, argument: Any) -> Any:
        """The argument with our values for its nodes, none of which may have anything missing."""
        nodes: list[Node] = []
        map_arg(argument, nodes.append)
        for node in self._steps(nodes, lambda _: False):
            if self._follows_from_symbols(node):
                self._values[node] = self.number(fake(node))
            elif not _is_bookkeeping(node):
                raise LookupError(f"tenuto: no region handed over the value of {node}")
            else:
                args, kwargs = map_arg((node.args, node.kwargs), self._values.__getitem__)
                add = self.effect if is_assertion(node) else self.call
                self.define(node, add(node.target, *args, **kwargs))
        return map_arg(argument, self._values.__getitem__)

    def copy(self, node: Node) -> None:
        """Runs the node in PyTorch, as it stands."""
        self.value((node.args, node.kwargs))
        call = self._graph.node_copy(node, self._values.__getitem__)
        call.meta, call.type = {}, None
        if node.op != "get_attr" and node.target is not operator.getitem:
            self._effects.add(call)
        self.define(node, call)

    def finish(self, results: Any) -> Callable[[list[Any]], Any]:
        self._effects.add(self._graph.output(self.value(results)))
        self._graph.eliminate_dead_code(self._effects.__contains__)
        forward = GraphModule(self._module, self._graph).forward

        def run(inputs: list[Any]) -> Any:
            return forward(*inputs)

        run._boxed_call = True  # type: ignore[attr-defined]
        return run
