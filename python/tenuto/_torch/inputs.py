"""The inputs of a native region: placeholders and parameters that stand for the host's values."""

from collections.abc import Callable, Iterable
from typing import Any

import sympy
import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

import tenuto as tn
from tenuto import _C
from tenuto._torch import replay
from tenuto._torch.host import Host
from tenuto._torch.layout import Size, dense_order, expression, inverse, static
from tenuto._torch.nodes import aten, fake
from tenuto._torch.ops.values import Recorded, dtype_of, require_supported


class Inputs:
    def __init__(self, host: Host, *, are_guarded: bool) -> None:
        self._host = host
        self._are_guarded = are_guarded
        self._sizes: dict[tuple[sympy.Expr, bool], tn.SymInt] = {}
        self.parameters: list[tn.SymInt] = []
        self.parameter_values: list[Node] = []
        self.placeholders: list[tn.Tensor] = []
        self.tensor_values: list[Node] = []
        self.on_host: list[bool] = []
        self.direct: dict[Node, int] = {}  # the graph's dense inputs, which are read where they lie

    def _parameter(self, value: Node, *, may_be_negative: bool = False) -> tn.SymInt:
        self.parameters.append(_C.parameter(may_be_negative))
        self.parameter_values.append(value)
        return self.parameters[-1]

    def add(self, placeholder: tn.Tensor, value: Node, *, is_cpu: bool = True) -> tn.Tensor:
        self.on_host.append(is_cpu)
        self.placeholders.append(placeholder)
        self.tensor_values.append(value)
        return placeholder

    def placeholder(self, value: Node, sizes: list[Any], like: torch.Tensor) -> tn.Tensor:
        placeholder = _C.placeholder(sizes, dtype_of(like.dtype.to_real()))
        return self.add(placeholder, value, is_cpu=like.is_cpu)

    def _integer(
        self, traced: Size, read: Callable[[], Node], *, may_be_negative: bool = False
    ) -> int | tn.SymInt:
        """One parameter serves all the integers that have the same expression."""
        constant = static(traced)
        if constant is not None:
            return constant
        key = (expression(traced), may_be_negative)
        if key not in self._sizes:
            self._sizes[key] = self._parameter(read(), may_be_negative=may_be_negative)
        return self._sizes[key]

    def size(self, traced: Size) -> int | tn.SymInt:
        return self._integer(traced, lambda: self._host.number(traced))

    def number(self, node: Node) -> Any:
        """An integer as a parameter, and a float or a bool as a tensor with no dimensions."""
        traced = fake(node)
        if isinstance(traced, torch.SymInt):
            is_size = statically_known_true(traced >= 0)
            return self._integer(
                traced, lambda: self._host.value(node), may_be_negative=not is_size
            )
        dtype = torch.float64 if isinstance(traced, torch.SymFloat) else torch.bool
        if node.target is aten._local_scalar_dense.default:
            source = fake(node.args[0])
            if (source.dtype, source.dim(), source.is_cpu) == (dtype, 0, True):
                return self.tensor(node.args[0])
        value = self._host.call(
            torch.scalar_tensor, self._host.value(node), dtype=dtype, device="cpu"
        )
        return self.add(_C.placeholder([], dtype_of(dtype)), value)

    def _layout(self, method: str, value: Node, traced: tuple[Size, ...]) -> list[Any]:
        def reader(dim: int) -> Callable[[], Node]:
            return lambda: self._host.method(method, value, dim)

        return [self._integer(size, reader(dim)) for dim, size in enumerate(traced)]

    def tensor(self, node: Node) -> Recorded:
        traced = fake(node)
        require_supported(traced)
        value = self._host.value(node)
        sizes = self._layout("size", value, traced.shape)
        order = dense_order(traced)
        if node.op == "placeholder" and self._are_guarded and not traced.is_complex():
            if order is None:
                span = self._parameter(self._host.call(replay.span, value))
                strides = self._layout("stride", value, traced.stride())
                return tn.as_strided(self.placeholder(value, [span], traced), sizes, strides, 0)
            self.direct[node] = len(self.placeholders)
        else:
            if node.op == "placeholder" and node.name.startswith("tangents"):
                # Tracing widens a half-precision loss against a float32 target, and so its
                # gradient. Eager does not.
                value = self._host.method("to", value, traced.dtype)
            order = order or list(range(traced.dim()))
            expected = [self._value_of(size) for size in sizes]
            value = self._host.call(
                replay.as_traced, value, traced.dtype, traced.device, expected, order
            )
        if traced.is_complex():
            value = self._host.call(torch.view_as_real, value)
            sizes, order = [*sizes, 2], [*order, len(order)]
        result = self.placeholder(value, [sizes[dim] for dim in order], traced)
        result = result if order == sorted(order) else result.permute(inverse(order))
        return _C.Pairs(result) if traced.is_complex() else result

    def flags(self, nodes: Iterable[Node]) -> list[bool]:
        """For each placeholder, whether it is one of these inputs, read where it lies."""
        chosen = {self.direct.get(node) for node in nodes}
        return [i in chosen for i in range(len(self.placeholders))]

    def _value_of(self, size: int | tn.SymInt) -> int | Node:
        pairs = zip(self.parameters, self.parameter_values, strict=True)
        return size if isinstance(size, int) else next(v for p, v in pairs if p is size)
