"""Splits a functional ATen graph into native regions and the Python between them.

A graph that Tenuto supports is one region, so a call runs no Python for any op.
"""

import functools
import operator
from collections.abc import Callable, Collection
from typing import Any

import torch
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import GraphModule, Node, map_arg

from tenuto import _C
from tenuto._torch import gpu, nodes, replay, rng_states, unused_vectors
from tenuto._torch.fallback import REFUSALS, report_fallback
from tenuto._torch.host import Host
from tenuto._torch.region import NativeRegion, NeedsResults


class _Partitioner:
    def __init__(
        self, module: GraphModule, frozen: Collection[Node], *, strict: bool, are_guarded: bool
    ) -> None:
        self._strict = strict
        self._host = Host(module)
        self._new_region = functools.partial(
            NativeRegion, module, self._host, frozen, inputs_are_guarded=are_guarded
        )
        self._region = self._new_region()
        self._later = dict.fromkeys(module.graph.nodes)
        self._taken: list[Node] = []  # since the region began
        self._assertions: list[Node] = []  # that wait for the region's results

    def run(self) -> Callable[[list[Any]], Any]:
        *body, output = self._later
        for node in body:
            if node not in self._later:
                continue
            self._take(node)
            for taken in [node, *(user for user in node.users if user in self._region)]:
                self._taken.append(taken)
                del self._later[taken]
        self._end_region()
        return self._host.finish(output.args[0])

    def _take(self, node: Node) -> None:
        if node.op != "call_function" or node.target in rng_states.STATE_OPS:
            self._host.copy(node)
        elif nodes.always_holds(node):
            pass
        elif nodes.is_number(node):
            self._region.record_size(node)
        elif nodes.is_assertion(node):
            if self._host.missing([node]):
                self._assertions.append(node)
            else:
                self._host.value(node)
        elif node.target is operator.getitem:
            if not nodes.is_view(node):
                self._host.copy(node)
        elif node.target is nodes.aten.copy_.default:
            self._end_region()
            self._host.define(
                node, self._host.effect(replay.write_back, *self._host.value(node.args))
            )
        elif gpu.is_transfer(node):
            self._end_region()
            self._host.copy(node)
        else:
            self._take_op(node)

    def _take_op(self, node: Node) -> None:
        try:
            try:
                self._region.record(node)
            except NeedsResults:
                self._end_region()
                self._region.record(node)
        except REFUSALS as refusal:
            self._run_in_pytorch(node, str(refusal))

    def _run_in_pytorch(self, node: Node, cause: str) -> None:
        needs_results = bool(self._host.missing(node.all_input_nodes))
        if needs_results or nodes.is_mutation(node):
            self._end_region()
        # Reading a PyTorch tensor through other strides is a way to pass it in, and no work.
        is_work = needs_results or node.target is not nodes.aten.as_strided.default
        is_work = is_work and not nodes.raises_linalg_error(node)
        if is_work:
            report_fallback(nodes.name_of(node), cause, strict=self._strict)
        self._host.copy(node)
        if is_work:
            self._host.effect(_count_fallback)  # afterwards, as a call that is simply wrong is none

    def _end_region(self) -> None:
        needed = [node for node in self._taken if any(self._is_pending(u) for u in node.users)]
        needed += self._assertions
        self._region.close(needed, self._later)
        self._host.value(needed)
        self._region, self._taken, self._assertions = self._new_region(), [], []

    def _is_pending(self, node: Node) -> bool:
        return node in self._later and not nodes.always_holds(node)


def _count_fallback() -> None:
    """FX can only name Python functions."""
    _C.count_fallback()


def _guard_convolution_settings(module: GraphModule) -> None:
    """A convolution's strides, padding and groups are part of its program, so PyTorch is asked to
    guard any that it has traced as symbols."""

    def fixed(argument: Node) -> Any:
        traced = nodes.fake(argument)
        is_guardable = isinstance(traced, torch.SymInt) and traced.node.has_hint()
        return int(traced) if is_guardable else argument

    # What comes before `stride` is tensors, and the size of the bias.
    for op, first in [(nodes.aten.convolution, 3), (nodes.aten.convolution_backward, 4)]:
        for node in module.graph.find_nodes(op="call_function", target=op.default):
            node.args = (*node.args[:first], *map_arg(node.args[first:], fixed))


def compile_functional(
    module: GraphModule,
    *,
    strict: bool,
    frozen: Collection[Node] = (),
    inputs_are_guarded: bool = True,
) -> Callable[[list[Any]], Any]:
    """Compiles a graph whose only mutations are the copies into its inputs at the end.

    `frozen` names inputs whose contents never change. Unless `inputs_are_guarded`, inputs are not
    trusted to have the strides that they were traced with.
    """
    rng_states.unwrap(module.graph)
    unused_vectors.drop(module.graph)
    _guard_convolution_settings(module)
    with unset_fake_temporarily():
        return _Partitioner(module, frozen, strict=strict, are_guarded=inputs_are_guarded).run()
