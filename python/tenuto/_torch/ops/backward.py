"""The backward ops that PyTorch does not decompose well. Most are Tenuto's own gradient of the
forward op, whose result is recorded but never computed."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tenuto as tn
from tenuto import _C
from tenuto._torch.ops import layers, views  # noqa: F401 (they add the forward ops)
from tenuto._torch.ops.table import TABLE, Function, add, aten, lowers
from tenuto._torch.ops.values import Size, sizes_of

_RESIZINGS = "nearest1d nearest2d nearest3d linear1d bilinear2d bicubic2d trilinear3d"


def _pulled_back(
    forward: Callable[..., tn.Tensor], inputs: Sequence[tn.Tensor], gradient: tn.Tensor
) -> list[Any]:
    leaves = [x.clone().requires_grad_() for x in inputs]
    return tn.grad([forward(*leaves)], leaves, [gradient])


def _given_input(forward: Function) -> Function:
    return lambda g, x, *rest: _pulled_back(lambda x: forward(x, *rest), [x], g)[0]


def _given_sizes(forward: Function) -> Function:
    def backward(g: tn.Tensor, output_sizes: list[Size], sizes: list[Size], *rest: Any) -> Any:
        return _given_input(forward)(g, tn.zeros(sizes, dtype=g.dtype), output_sizes, *rest)

    return backward


def _adaptive_average(forward: Function, rank: int) -> Function:
    return lambda g, x: _given_input(forward)(g, x, sizes_of(g)[-rank:])


def _to_winners(rank: int, g: tn.Tensor, x: tn.Tensor, *rest: Any) -> tn.Tensor:
    return _C.aten_max_pool_backward(g, x, rest[-1], rank)


def _add_backward(name: str, through: Callable[[Function], Function]) -> None:
    forward = TABLE[getattr(aten, name).default].function
    add({getattr(aten, f"{name}_backward").default: through(forward)})


for _name in _RESIZINGS.split():
    _add_backward(f"upsample_{_name}", _given_sizes)
for _rank in (1, 2, 3):
    _add_backward(f"_upsample_nearest_exact{_rank}d", _given_sizes)
    _add_backward(f"reflection_pad{_rank}d", _given_input)
    _add_backward(f"replication_pad{_rank}d", _given_input)
for _rank in (2, 3):
    _add_backward(f"avg_pool{_rank}d", _given_input)
    _add_backward(f"_adaptive_avg_pool{_rank}d", functools.partial(_adaptive_average, rank=_rank))
    for _name in (f"max_pool{_rank}d_with_indices", f"adaptive_max_pool{_rank}d"):
        add({getattr(aten, f"{_name}_backward").default: functools.partial(_to_winners, _rank)})


@lowers(aten.convolution_backward.default)
def _convolution_backward(
    g: tn.Tensor, x: tn.Tensor, weight: tn.Tensor, _bias_sizes: object, *rest: Any
) -> list[tn.Tensor | None]:
    *geometry, wanted = rest
    gradients = _pulled_back(lambda x, w: tn.convolution(x, w, None, *geometry), [x, weight], g)
    gradients.append(tn.sum(g, [0, *range(2, g.dim())]))
    return [gradient if keep else None for gradient, keep in zip(gradients, wanted, strict=True)]


@lowers(aten._scaled_dot_product_flash_attention_for_cpu_backward.default)
def _attention_backward(
    g: tn.Tensor,
    query: tn.Tensor,
    key: tn.Tensor,
    value: tn.Tensor,
    result: tn.Tensor,
    logsumexp: tn.Tensor,
    _dropout_p: float,
    is_causal: bool,
    attn_mask: tn.Tensor | None,
    scale: float | None,
) -> list[tn.Tensor]:
    return _C.aten_fused_attention_backward(
        g, query, key, value, result, logsumexp, attn_mask, is_causal, scale
    )
