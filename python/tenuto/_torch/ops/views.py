"""Views, and ops that only move elements. Strides are the compiler's concern, not theirs."""

import tenuto as tn
from tenuto import _C
from tenuto._torch.ops.table import add, add_same_named, aten, lowers, prims
from tenuto._torch.ops.values import Size, known, sizes_of, unless_one

add_same_named("""
    permute transpose.int t unsqueeze select.int unbind.int clone cat stack flip roll
    tril triu constant_pad_nd select_scatter
""")

_NO_END = 2**63 - 1


def _bounds(start: Size | None, end: Size | None, step: Size) -> tuple[Size | None, ...]:
    """Without the arguments that change nothing."""
    is_from_start = isinstance(start, int) and start == 0
    is_to_end = isinstance(end, int) and end == _NO_END
    return None if is_from_start else start, None if is_to_end else end, unless_one(step)


@lowers(aten.slice.Tensor)
def _slice(x: tn.Tensor, dim: int, start: Size | None, end: Size | None, step: Size) -> tn.Tensor:
    bounds = _bounds(start, end, step)
    return x if all(bound is None for bound in bounds) else tn.slice(x, dim, *bounds)


@lowers(aten.slice_scatter.default)
def _slice_scatter(
    x: tn.Tensor, source: tn.Tensor, dim: int, start: Size | None, end: Size | None, step: Size
) -> tn.Tensor:
    return tn.slice_scatter(x, source.to(x.dtype), dim, *_bounds(start, end, step))


@lowers(aten.squeeze.default, aten.squeeze.dim, aten.squeeze.dims)
def _squeeze(x: tn.Tensor, dims: int | list[int] | None = None) -> tn.Tensor:
    """Tracing has fixed which sizes are 1, so a symbolic one is not."""
    if x.dim() == 0:
        return x
    named = range(x.dim()) if dims is None else [dims] if isinstance(dims, int) else dims
    ones = [dim for dim in named if known(x.size(dim)) == 1]
    return tn.squeeze(x, ones) if ones else x


@lowers(aten.split_with_sizes.default)
def _split_with_sizes(x: tn.Tensor, lengths: list[Size], dim: int) -> list[tn.Tensor]:
    pieces = []
    start: Size = 0
    for length in lengths:
        pieces.append(tn.narrow(x, dim, start, length))
        start = start + length
    return pieces


@lowers(prims.broadcast_in_dim.default)
def _broadcast_in_dim(x: tn.Tensor, sizes: list[Size], kept: list[int]) -> tn.Tensor:
    for dim in range(len(sizes)):
        if dim not in kept:
            x = x.unsqueeze(dim)
    return x.expand(sizes)


def _reshape(x: tn.Tensor, sizes: list[Size], _strides: object = None) -> tn.Tensor:
    own = sizes_of(x)
    is_same = len(own) == len(sizes) and all(
        known(a - b) == 0 for a, b in zip(own, sizes, strict=True)
    )
    return x if is_same else x.reshape(sizes)


add(
    {
        aten.view.default: _reshape,
        aten._unsafe_view.default: _reshape,
        aten._reshape_alias.default: _reshape,
        aten.view.dtype: lambda x, dtype: x.contiguous().view(dtype),
        aten.diagonal.default: _C.aten_diagonal_copy,
        aten.diagonal_scatter.default: _C.aten_diagonal_put,
        aten.alias.default: lambda x: x,
        aten.detach.default: lambda x: x,
        aten.lift_fresh_copy.default: tn.clone,
        aten.expand.default: lambda x, sizes, implicit: x.expand(sizes),
        aten.unfold.default: tn.Tensor.unfold,
        aten.repeat.default: tn.Tensor.repeat,
    }
)

for _rank in (1, 2, 3):
    add(
        {
            getattr(aten, f"reflection_pad{_rank}d").default: lambda x, p: tn.pad(x, p, "reflect"),
            getattr(aten, f"replication_pad{_rank}d").default: lambda x, p: tn.pad(
                x, p, "replicate"
            ),
        }
    )
