"""Tensors made from sizes and numbers."""

import tenuto as tn
from tenuto._torch.ops.table import add, add_same_named, aten, lowers, prims
from tenuto._torch.ops.values import Operand, Size, sizes_of

add_same_named("""
    zeros ones zeros_like ones_like empty_like empty.memory_format eye eye.m linspace
    arange arange.start arange.start_step
""")


@lowers(aten.full.default)
def _full(sizes: list[Size], value: Operand, dtype: tn.dtype) -> tn.Tensor:
    if isinstance(value, tn.Tensor):
        return value.to(dtype).expand(sizes).clone()
    return tn.full(sizes, value, dtype=dtype)


add(
    {
        aten.scalar_tensor.default: lambda value, dtype: _full([], value, dtype),
        aten.full_like.default: lambda x, value, dtype: _full(sizes_of(x), value, dtype),
        aten.fill.Scalar: lambda x, value: _full(sizes_of(x), value, x.dtype),
        aten.fill.Tensor: lambda x, value: _full(sizes_of(x), value, x.dtype),
        aten.zero.default: tn.zeros_like,
        aten.new_full.default: lambda _, sizes, value, dtype: _full(sizes, value, dtype),
        aten.new_zeros.default: lambda _, sizes, dtype: tn.zeros(sizes, dtype=dtype),
        aten.new_ones.default: lambda _, sizes, dtype: tn.ones(sizes, dtype=dtype),
        aten.new_empty.default: lambda _, sizes, dtype: tn.empty(sizes, dtype=dtype),
        aten.new_empty_strided.default: lambda _, sizes, _strides, dtype: tn.empty(
            sizes, dtype=dtype
        ),
        aten.empty_strided.default: lambda sizes, _strides, dtype: tn.empty(sizes, dtype=dtype),
        aten.empty_permuted.default: lambda sizes, _order, dtype: tn.empty(sizes, dtype=dtype),
        prims.iota.default: lambda n, start, step, dtype: (tn.arange(n) * step + start).to(dtype),
    }
)
