"""Indexing by tensors, scatters and searches."""

import tenuto as tn
from tenuto import _C
from tenuto._torch.ops.table import add, add_same_named, aten, lowers
from tenuto._torch.ops.values import Operand, as_tensor, sizes_of, unless_one

add_same_named("""
    index.Tensor index_put index_select gather take nonzero masked_select masked_scatter
    scatter.src scatter.value scatter_add scatter_reduce.two index_copy
    index_fill.int_Scalar index_fill.int_Tensor
    searchsorted.Tensor searchsorted.Scalar bucketize.Tensor bucketize.Scalar
    bincount index_reduce put embedding_dense_backward unique_consecutive
""")


@lowers(aten.scatter.reduce, aten.scatter.value_reduce)
def _scatter(x: tn.Tensor, dim: int, index: tn.Tensor, source: Operand, reduce: str) -> tn.Tensor:
    if not isinstance(source, tn.Tensor):
        source = as_tensor(source, x.dtype).expand(sizes_of(index))
    return tn.scatter_reduce(x, dim, index, source, "sum" if reduce == "add" else "prod")


@lowers(aten.repeat_interleave.Tensor)
def _repeat_interleave(repeats: tn.Tensor, output_size: tn.SymInt | None) -> tn.Tensor:
    positions = tn.arange(repeats.size(0), dtype=repeats.dtype)
    return tn.repeat_interleave(positions, repeats, 0, output_size=output_size)


add(
    {
        aten._unsafe_index.Tensor: tn.index,
        aten._unsafe_index_put.default: tn.index_put,
        aten._index_put_impl.default: lambda *args: tn.index_put(*args[:-1]),
        aten._unique2.default: _C.aten_unique,
        aten._unique.default: lambda x, is_sorted, inverse: _C.aten_unique(x, is_sorted, inverse)[
            :2
        ],
        aten.embedding.default: lambda weight, indices, *_: tn.embedding(weight, indices),
        aten.index_add.default: lambda x, dim, index, source, alpha: tn.index_add(
            x, dim, index, source, alpha=unless_one(alpha)
        ),
    }
)
