"""Reductions, scans, sorting and matrix products."""

import tenuto as tn
from tenuto._torch.ops.table import Function, add, add_same_named, aten
from tenuto._torch.ops.values import unless_one, widened

add_same_named("""
    sum sum.dim_IntList mean mean.dim prod prod.dim_int amax amin argmax argmin
    max max.dim min min.dim any any.dim all all.dim count_nonzero
    count_nonzero.dim_IntList logsumexp cumsum cumprod sort topk mm bmm mv dot _safe_softmax
""")


def _quantifier(reduce: Function) -> Function:
    """No list means every dimension, and an empty one means none."""
    return lambda x, dims, keepdim: reduce(
        x, list(range(x.dim())) if dims is None else dims, keepdim
    )


def _spread(reduce: Function) -> Function:
    return lambda x, dims, correction, keepdim: reduce(
        x, dims, correction=1 if correction is None else correction, keepdim=keepdim
    )


def _weighted(product: Function) -> Function:
    return lambda x, a, b, beta, alpha: product(
        x, a, b, beta=unless_one(beta), alpha=unless_one(alpha)
    )


add(
    {
        aten.any.dims: _quantifier(tn.any),
        aten.all.dims: _quantifier(tn.all),
        aten.var.correction: _spread(tn.var),
        aten.std.correction: _spread(tn.std),
        aten.var_mean.correction: _spread(tn.var_mean),
        aten.std_mean.correction: _spread(tn.std_mean),
        aten.sort.stable: lambda x, stable, dim, descending: tn.sort(x, dim, descending),
        aten._softmax.default: lambda x, dim, widen: tn.softmax(widened(x) if widen else x, dim),
        aten._log_softmax.default: lambda x, dim, widen: tn.log_softmax(
            widened(x) if widen else x, dim
        ),
        aten._int_mm.default: lambda a, b: tn.mm(a.to(tn.int32), b.to(tn.int32)),
        aten._weight_int8pack_mm.default: lambda x, weight, scales: (
            tn.linear(x.to(tn.float32), weight.to(tn.float32)) * scales
        ).to(x.dtype),
        aten.addmm.default: _weighted(tn.addmm),
        aten.addbmm.default: _weighted(tn.addbmm),
        aten.baddbmm.default: _weighted(tn.baddbmm),
        aten._cdist_forward.default: tn.cdist,
        aten._euclidean_dist.default: tn.cdist,
        aten._pdist_forward.default: tn.pdist,
    }
)
