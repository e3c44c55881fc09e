"""Random ops that a checkpoint inside a compiled function draws twice.

Tracing wraps each in an op that saves or restores the generator around it. Spelt out, the random op
is an ordinary node that Tenuto can run, and only the generator's state is left to Python.
"""

from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import detect_fake_mode
from torch._prims.rng_prims import run_and_save_rng_state, run_with_rng_state
from torch.fx import Graph, Node, map_arg
from torch.utils._pytree import tree_leaves

from tenuto._torch.nodes import fake
from tenuto._torch.ops import table

STATE_OPS = (torch.get_rng_state, torch.set_rng_state)


def _draws_from_the_cpu(op: Any, traced: Any) -> bool:
    """Tenuto takes its keys from the CPU's generator, on a GPU too."""
    return all(x.is_cpu or (x.is_cuda and op in table.all_ops()) for x in tree_leaves(traced))


def _unwrap_first_draw(graph: Graph, wrapper: Node) -> None:
    op, *args = wrapper.args
    state, result = sorted(wrapper.users, key=lambda user: user.args[1])
    if not _draws_from_the_cpu(op, fake(result)):
        return
    state.target, state.args = torch.get_rng_state, ()
    result.target, result.args, result.kwargs = op, tuple(args), wrapper.kwargs
    result.prepend(state)
    graph.erase_node(wrapper)


def _unwrap_second_draw(graph: Graph, wrapper: Node) -> None:
    state, op, *args = wrapper.args
    # Tracing leaves no record of this node's result.
    inputs = [fake(node) for node in graph.find_nodes(op="placeholder")]
    with detect_fake_mode(inputs), enable_python_dispatcher():
        traced = op(*map_arg(args, fake), **map_arg(wrapper.kwargs, fake))
    if not _draws_from_the_cpu(op, traced):
        return
    with graph.inserting_before(wrapper):
        present = graph.call_function(torch.get_rng_state)
        graph.call_function(torch.set_rng_state, (state,))
    with graph.inserting_after(wrapper):
        graph.call_function(torch.set_rng_state, (present,))
    wrapper.target, wrapper.args, wrapper.meta["val"] = op, tuple(args), traced


def unwrap(graph: Graph) -> None:
    for node in list(graph.nodes):
        if node.target is run_and_save_rng_state:
            _unwrap_first_draw(graph, node)
        elif node.target is run_with_rng_state:
            _unwrap_second_draw(graph, node)
