"""Walks Dynamo's graph, and writes out the template of each call."""

import functools
import logging
import operator
from collections.abc import Hashable, Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx import Graph, GraphModule, Node, map_arg
from torch.fx._lazy_graph_module import _LazyGraphModule
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols
from torch.fx.node import map_aggregate
from torch.utils._pytree import tree_leaves

from tenuto._torch import gpu
from tenuto._torch.direct.numbers import Numbers
from tenuto._torch.direct.templates import (
    NeedsAotAutograd,
    Slot,
    Step,
    Template,
    is_dense,
    layout_of,
    trace,
)
from tenuto._torch.layout import expression
from tenuto._torch.nodes import LAYOUT_QUERIES, aten, fake, is_view

_log = logging.getLogger(__name__)

_NUMBERS = (bool, int, float, torch.SymBool, torch.SymInt, torch.SymFloat, torch.Size)
_SIZE_METHODS = {"dim", "numel", "size", "storage_offset", "stride"}
_SIZE_FUNCTIONS = {*LAYOUT_QUERIES, torch.sym_max, torch.sym_min, torch.sym_sum}
_SIZE_FUNCTIONS |= {torch.sym_float, torch.sym_sqrt}
# In these a float that changes is an input of the graph, as it is under AOTAutograd.
_ARITHMETIC = {"add", "div", "eq", "ge", "gt", "le", "lt", "mul", "ne", "sub"}


def _example(node: Node) -> Any:
    return node.meta.get("example_value")


def _module_of(function: Any) -> str:
    return str(getattr(function, "__module__", None) or "").partition(".")[0]


def _only_counts(node: Node) -> bool:
    """Whether the node has no effect but its value, a number that follows from sizes."""
    if node.op == "call_method":
        return node.target in _SIZE_METHODS
    return node.target in _SIZE_FUNCTIONS or _module_of(node.target) in ("_operator", "math")


def _require_plain_inference(module: GraphModule) -> None:
    if torch._C._is_any_autocast_enabled() or torch._C._are_functorch_transforms_active():
        raise NeedsAotAutograd("autocast or a transform is on")
    outputs = set(module.graph.output_node().all_input_nodes)
    for node in module.graph.nodes:
        if node.op in ("get_attr", "call_module") or node.meta.get("unbacked_bindings"):
            raise NeedsAotAutograd(f"{node} is a subgraph or a module, or depends on data")
        results = tree_leaves(_example(node)) if torch.is_grad_enabled() or node in outputs else []
        if any(getattr(x, "requires_grad", False) for x in results):
            raise NeedsAotAutograd(f"{node} has a gradient")


class _Lowering:
    def __init__(self, fake_mode: Any) -> None:
        self._fake_mode = fake_mode
        self._graph, self._constants = Graph(), torch.nn.Module()
        self._numbers = Numbers(self._graph)
        self._values: dict[Node, Any] = {}  # of Dynamo's nodes, with our nodes for tensors
        self._overwritten: dict[Node, Node] = {}
        self._templates: dict[Hashable, Template] = {}
        self._layouts: dict[int, int] = {}  # a number for the layout of each fake tensor, by its id
        self._distinct_layouts: dict[Hashable, int] = {}

    def run(self, module: GraphModule) -> GraphModule:
        *body, output = module.graph.nodes
        for node in body:
            is_input = node.op == "placeholder"
            self._values[node] = self._input(node) if is_input else self._call(node)
        results = map_arg(output.args[0], self._values.__getitem__)
        self._graph.output(map_aggregate(results, self._argument))
        self._graph.eliminate_dead_code()
        return _LazyGraphModule(self._constants, self._graph)

    def _input(self, node: Node) -> Any:
        example, ours = _example(node), self._graph.placeholder(node.name)
        ours.meta["val"] = example
        if isinstance(example, torch.SymInt) and not has_free_unbacked_symbols(example):
            self._numbers.learn(ours)
            return example
        if type(example) is not FakeTensor or not is_dense(example):
            raise NeedsAotAutograd(f"{node} is no dense tensor on the CPU or a GPU")
        return ours

    def _call(self, node: Node) -> Any:
        example, target = _example(node), node.target
        if target is torch._C._log_api_usage_once:
            return None
        args, kwargs = map_arg((node.args, node.kwargs), self._values.__getitem__)
        if target is operator.getitem and isinstance(args[0], list | tuple):
            return args[0][args[1]]
        if target == "item" and isinstance(example, torch.SymFloat) and args[0].op == "placeholder":
            self._numbers.learn(self._node(aten._local_scalar_dense.default, args, {}, example))
            return example
        if isinstance(example, _NUMBERS) and _only_counts(node):
            if _may_change(example):  # computed as it was written, since floats round
                operands = map_aggregate(args, self._argument)
                self._numbers.learn(self._node(target, operands, kwargs, example))
            return example
        is_pytorchs = node.op == "call_method" or _module_of(target) in ("torch", "_operator")
        is_pytorchs = is_pytorchs or target is gpu.attention
        has_tensors = {type(x) for x in tree_leaves(example)} == {FakeTensor}
        if not has_tensors or not (is_pytorchs or target is getattr):
            raise NeedsAotAutograd(f"{node} may have effects")
        return self._through_template(node, args, kwargs)

    def _through_template(self, node: Node, args: Any, kwargs: Any) -> Any:
        operands: list[Node] = []
        key = (node.target, self._key(args, operands), self._key(kwargs, operands))
        if key not in self._templates:
            call = functools.partial(_call_on, node.target, args, kwargs)
            self._templates[key] = trace(call, [*map(fake, operands)], self._fake_mode)
        template = self._templates[key]
        for step in template.steps:
            operands += self._write(step, operands, node.meta.get("stack_trace"))
        return map_aggregate(template.result, functools.partial(_filled, operands))

    def _key(self, value: Any, operands: list[Node]) -> Hashable:
        """Equal for arguments that trace alike. It gathers the tensors on the way."""
        if isinstance(value, Node):
            operands.append(value)
            return Node, self._layout_number(fake(value))
        if isinstance(value, slice):
            return slice, self._key((value.start, value.stop, value.step), operands)
        if isinstance(value, dict):
            return self._key(tuple(value.items()), operands)
        if isinstance(value, list | tuple):
            return type(value), *(self._key(each, operands) for each in value)
        if isinstance(value, torch.SymBool | torch.SymInt | torch.SymFloat):
            return type(value), expression(value)
        return type(value), repr(value)  # which tells 0.0 from -0.0

    def _layout_number(self, tensor: torch.Tensor) -> int:
        if id(tensor) not in self._layouts:
            known = self._distinct_layouts
            self._layouts[id(tensor)] = known.setdefault(layout_of(tensor), len(known))
        return self._layouts[id(tensor)]

    def _write(self, step: Step, slots: list[Node], stack_trace: str | None) -> list[Node]:
        """Gives a node for each of the step's results."""
        is_arithmetic = step.op._opname in _ARITHMETIC and "mode" not in step.op._overloadname
        if is_arithmetic and any(map(_may_change, step.args)):
            tensors = [fake(slots[x.number]) for x in step.args if isinstance(x, Slot)]
            if not any(x.is_floating_point() and x.dim() > 0 for x in tensors):
                raise NeedsAotAutograd("a float that changes decides the dtype of a result")

        def argument(value: Any, *, may_change: bool = False) -> Any:
            return self._argument(_filled(slots, value), may_change=may_change)

        args = map_aggregate(step.args, functools.partial(argument, may_change=is_arithmetic))
        if step.overwrites:
            self._require_alone(args[0])
        node = self._node(step.op, args, map_aggregate(step.kwargs, argument), step.fake)
        node.meta["stack_trace"] = stack_trace
        if step.overwrites:
            self._overwritten[args[0]] = node
        if isinstance(step.fake, torch.Tensor):
            return [node]
        return [self._node(operator.getitem, (node, i), {}, x) for i, x in enumerate(step.fake)]

    @staticmethod
    def _require_alone(target: Node) -> None:
        if target.op == "placeholder" or is_view(target) or any(map(is_view, target.users)):
            raise NeedsAotAutograd(f"a write to {target} is seen elsewhere")

    def _argument(self, value: Any, *, may_change: bool = True) -> Any:
        if isinstance(value, Node):
            while value in self._overwritten:
                value = self._overwritten[value]
            return value
        if isinstance(value, torch.SymInt):
            return self._numbers.integer(expression(value))
        if isinstance(value, torch.SymFloat):
            return self._numbers.real(value, may_change=may_change)
        if isinstance(value, torch.SymBool | FakeTensor):
            raise NeedsAotAutograd(f"an op takes {value}")
        if isinstance(value, torch.Tensor):
            name = f"constant_{len(self._constants._buffers)}"
            self._constants.register_buffer(name, value)
            return self._graph.get_attr(name)
        return value

    def _node(self, target: Any, args: Any, kwargs: Any, example: Any) -> Node:
        node = self._graph.call_function(target, tuple(args), dict(kwargs))
        node.meta["val"] = example
        return node


def _may_change(value: Any) -> bool:
    return isinstance(value, torch.SymFloat) and not expression(value).is_number


def _filled(slots: Sequence[Node], value: Any) -> Any:
    return slots[value.number] if isinstance(value, Slot) else value


def _call_on(target: Any, args: Any, kwargs: Any, tensors: list[torch.Tensor]) -> Any:
    remaining = iter(tensors)
    args, kwargs = map_arg((args, kwargs), lambda _: next(remaining))
    if isinstance(target, str):
        return getattr(args[0], target)(*args[1:], **kwargs)
    return target(*args, **kwargs)


def lower(module: GraphModule) -> GraphModule | None:
    """The functional graph, with the same inputs and results, or None if that takes AOTAutograd."""
    fakes = [x for x in map(_example, module.graph.nodes) if isinstance(x, FakeTensor)]
    try:
        _require_plain_inference(module)
        return _Lowering(fakes[0].fake_mode).run(module) if fakes else None
    except NeedsAotAutograd as cause:
        _log.info("AOTAutograd traces this graph: %s", cause)
        return None
