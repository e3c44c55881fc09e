"""Questions about the nodes of a functional ATen graph."""

import functools
import operator
import re
from collections.abc import Iterator
from typing import Any

import torch
from torch._higher_order_ops.effects import with_effects
from torch.fx import Node

aten = torch.ops.aten

_PYTORCH = torch.__path__[0] + "/"
_NUMBERS = (torch.SymInt, torch.SymFloat, torch.SymBool, int, float)
_ASSERTIONS = {
    aten._assert_async.default,
    aten._assert_async.msg,
    aten._assert_scalar.default,
    aten.sym_constrain_range.default,
    aten.sym_constrain_range_for_size.default,
}
LAYOUT_QUERIES = {
    aten.sym_numel.default,
    aten.sym_size.int,
    aten.sym_storage_offset.default,
    aten.sym_stride.int,
}


def fake(node: Node) -> Any:
    """What tracing found the node's value to be: a fake tensor, a number, or several."""
    return node.meta.get("val")


def is_aten(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload)


def is_number(node: Node) -> bool:
    """Whether the node reads a number from a tensor, or does arithmetic on numbers."""
    if node.op != "call_function" or not isinstance(fake(node), _NUMBERS):
        return False
    if is_aten(node):
        others = (aten._local_scalar_dense.default, aten.sym_is_contiguous.default)
        return node.target in LAYOUT_QUERIES or node.target in others
    return all(isinstance(fake(operand), _NUMBERS) for operand in node.all_input_nodes)


def is_assertion(node: Node) -> bool:
    return node.target in _ASSERTIONS


def raises_linalg_error(node: Node) -> bool:
    """Whether the node only turns a factorisation's status into an exception."""
    has_effects = node.target is with_effects
    return (node.args[1] if has_effects else node.target) is aten._linalg_check_errors.default


def always_holds(node: Node) -> bool:
    """Whether the node asserts what tracing has fixed, or that a size is not negative."""
    if node.target is aten._assert_tensor_metadata.default:
        return True
    if node.target is not aten._assert_scalar.default or not isinstance(node.args[0], Node):
        return False
    claim = node.args[0]
    if claim.target is not operator.ge:
        return False
    size, bound = claim.args
    return isinstance(size, Node) and size.target in LAYOUT_QUERIES and bound == 0


def is_mutation(node: Node) -> bool:
    return is_aten(node) and bool(node.target._schema.is_mutable)


def is_view(node: Node) -> bool:
    """Whether the node's value shares the storage of its first operand."""
    if node.target is operator.getitem:
        return is_view(node.args[0])
    return is_aten(node) and (node.target.is_view or node.target is aten._unsafe_view.default)


def squeezed_dims(node: Node) -> list[int]:
    """The dimensions that the node would remove if their size were 1."""
    if node.target not in (aten.squeeze.default, aten.squeeze.dim, aten.squeeze.dims):
        return []
    rank = fake(node.args[0]).dim()
    named = node.args[1] if rank and len(node.args) > 1 else range(rank)
    return [named] if isinstance(named, int) else list(named)


def root_of(node: Node) -> Node:
    """The node that owns the storage."""
    while is_view(node):
        node = node.args[0]
    return node


def readers_of(root: Node) -> Iterator[Node]:
    """The nodes that use the root's elements, directly or through views."""
    pending = [root]
    while pending:
        for user in pending.pop().users:
            if is_view(user):
                pending.append(user)
            elif user.target not in LAYOUT_QUERIES:
                yield user


def name_of(node: Node) -> str:
    if is_aten(node):
        return str(node.target)
    return str(getattr(node.target, "__name__", node.target))


def line_of(node: Node) -> str:
    """The innermost line outside PyTorch that led to the node, or nothing."""
    return _innermost_line(node.meta.get("stack_trace") or "")


@functools.lru_cache(maxsize=1024)
def _innermost_line(stack_trace: str) -> str:
    frames = re.findall(r'File "(.*)", line (\d+)', stack_trace)
    own = [f"{file}:{line}" for file, line in frames if not file.startswith(_PYTORCH)]
    return own[-1] if own else ""
