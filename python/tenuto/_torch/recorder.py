"""Records the nodes of a functional ATen graph as Tenuto's ops."""

import abc
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node, map_arg
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols, statically_known_true

import tenuto as tn
from tenuto import _C, _call_sites
from tenuto._torch.fallback import Unsupported
from tenuto._torch.layout import Size, dense_order, expression, fills_storage, inverse, static
from tenuto._torch.nodes import aten, fake, line_of, root_of, squeezed_dims
from tenuto._torch.ops import table, values

_SIZE_OPS: dict[Any, Callable[..., Any]] = {
    operator.add: operator.add,
    operator.floordiv: operator.floordiv,
    operator.mod: operator.mod,
    operator.mul: lambda *factors: functools.reduce(operator.mul, factors),
    operator.neg: operator.neg,
    operator.sub: operator.sub,
    torch.sym_max: tn.sym_max,
    torch.sym_min: tn.sym_min,
    torch.sym_sum: lambda *terms: sum(terms[0] if isinstance(terms[0], Sequence) else terms),
    aten._local_scalar_dense.default: _C.size_from_tensor,
    aten.sym_numel.default: lambda x: values.shaped_like(x).numel(),
    aten.sym_size.int: lambda x, dim: values.shaped_like(x).size(dim),
}
_SQUEEZED_SIZE = (
    "a size is 1, but PyTorch traced it as staying; "
    "name the dimensions to squeeze, as in nonzero().squeeze(1)"
)


def _is_left_empty(node: Node) -> bool:
    """When the CPU sums bags by its fast path, it does not say which bag each index is in."""
    if node.target is not operator.getitem or node.args[1] != 1:
        return False
    is_of_bags = node.all_input_nodes[0].target is aten._embedding_bag.default
    return is_of_bags and static(fake(node).size(0)) == 0


def _as_traced(value: values.Recorded, node: Node, *, counts: bool) -> values.Recorded:
    """Keeps a mistake in the table from becoming a wrong answer, and fixes the static sizes."""
    traced = fake(node)
    # Tracing can fix a count, and drop the assertion that measures it.
    is_unchecked = counts and not any(user.target is aten.sym_size.int for user in node.users)
    values.require_supported(traced)
    result, is_complex = values.reals_of(value), isinstance(value, _C.Pairs)
    expected = values.dtype_of(traced.dtype.to_real()), traced.is_complex(), traced.dim()
    if (result.dtype, is_complex, result.dim() - is_complex) != expected:
        raise Unsupported(
            f"Tenuto gives {result.dtype} of rank {result.dim()}, "
            f"and PyTorch {traced.dtype} of rank {traced.dim()}"
        )
    if _is_left_empty(node):
        return result.narrow(0, 0, 0)
    for dim, size in enumerate(traced.shape):
        ours, theirs = values.known(result.size(dim)), static(size)
        if ours is not None and theirs not in (None, ours):
            raise Unsupported(f"Tenuto gives dimension {dim} the size {ours}, and PyTorch {theirs}")
        if ours is None and theirs is not None and is_unchecked:
            result = result.split_with_sizes([theirs], dim)[0]  # throws on any other size
        elif ours is None and isinstance(size, int):
            result = result.narrow(dim, 0, size)  # Dynamo's guards say more than Tenuto can prove
    return _C.Pairs(result) if is_complex else result


class Recorder(abc.ABC):
    def __init__(self, module: GraphModule) -> None:
        self._module = module
        self._recorded: dict[Node, Any] = {}
        self._imported: dict[Node, Any] = {}

    @abc.abstractmethod
    def _can_import(self, node: Node) -> bool: ...

    @abc.abstractmethod
    def _import(self, node: Node) -> Any:
        """The value of a node that is not recorded here."""

    @abc.abstractmethod
    def _size(self, traced: Size) -> values.Size: ...

    def _may_become_one(self, size: Size) -> bool:
        """Whether a call may bring 1 for a size that was not traced as 1."""
        return bool(free_unbacked_symbols(size)) and not statically_known_true(size != 1)

    def __contains__(self, node: Node) -> bool:
        return node in self._recorded

    def _operand(self, node: Node) -> Any:
        traced = fake(node)
        if isinstance(traced, int | float):
            return traced
        if isinstance(traced, torch.SymInt) and static(traced) is not None:
            return static(traced)
        if isinstance(traced, torch.SymFloat) and expression(traced).is_number:
            return float(expression(traced))
        if node in self._recorded:
            return self._recorded[node]
        if node not in self._imported:
            self._imported[node] = self._import(node)
        return self._imported[node]

    def record_size(self, node: Node) -> None:
        """Records integer arithmetic, so that Tenuto knows how sizes relate. Skips all else."""
        if node.target not in _SIZE_OPS or not isinstance(fake(node), torch.SymInt):
            return
        for operand in node.all_input_nodes:
            is_integer = isinstance(fake(operand), torch.SymInt)
            if operand not in self and (not is_integer or not self._can_import(operand)):
                return
        self._recorded[node] = _SIZE_OPS[node.target](*map_arg(node.args, self._operand))

    def record(self, node: Node) -> None:
        """Records a tensor op together with the nodes that pick its results apart."""
        outer = _call_sites.traced.set(line_of(node))
        try:
            result, traced = self._lower(node), fake(node)
        finally:
            _call_sites.traced.reset(outer)
        parts = {node: result}
        if isinstance(traced, Sequence):
            parts = {user: result[user.args[1]] for user in node.users}
        counts = torch.Tag.dynamic_output_shape in node.target.tags
        checked = {part: _as_traced(value, part, counts=counts) for part, value in parts.items()}
        self._recorded.update({node: result} | checked)

    def _lower(self, node: Node) -> Any:
        if node.target is aten.lift_fresh_copy.default and node.args[0].op == "get_attr":
            return values.constant(operator.attrgetter(node.args[0].target)(self._module))
        if node.target in table.STORAGE_OPS:
            return self._lower_strided(node)
        entry = table.find(node.target)
        args, kwargs = map_arg((node.args, node.kwargs), self._operand)
        result = entry(args, kwargs, getattr(fake(node), "dtype", None))
        for dim in squeezed_dims(node):
            if self._may_become_one(fake(node.args[0]).shape[dim]):
                if isinstance(result, _C.Pairs):
                    raise Unsupported("it squeezes a complex tensor whose size depends on data")
                is_kept = _C.scalar_tensor(args[0].size(dim), tn.int64) != 1
                result = _C.require_all("squeeze", result, is_kept, _SQUEEZED_SIZE)
        return result

    def _lower_strided(self, node: Node) -> tn.Tensor:
        """These two ops address the storage as eager would lay it out."""
        is_scatter = node.target is aten.as_strided_scatter.default
        base = node.args[0] if is_scatter else root_of(node.args[0])
        if fake(base).is_complex() or fake(node).is_complex():
            raise Unsupported("it addresses the storage of a complex tensor")
        if not fills_storage(fake(base)) or not (is_scatter or base in self):
            raise Unsupported("its operand does not fill a storage of its own")
        order = dense_order(fake(base)) or []
        stored = self._operand(base).permute(order)
        storage = tn.flatten(stored).clone()
        given = (*node.args[2 if is_scatter else 1 :], node.kwargs.get("storage_offset"))
        sizes, strides, offset = map_arg(given[:3], self._operand)
        if offset is None:
            offset = self._size(fake(node.args[0]).storage_offset())
        view = tn.as_strided(storage, list(sizes), list(strides), offset)
        if not is_scatter:
            return view
        view.copy_(self._operand(node.args[1]))
        return storage.reshape(values.sizes_of(stored)).permute(inverse(order))
