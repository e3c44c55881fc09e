"""The losses whose decompositions accept values that eager refuses, or lose a NaN."""

import functools

import tenuto as tn
from tenuto import _C
from tenuto._torch.ops.table import add, aten, lowers
from tenuto._torch.ops.values import as_tensor, known, sizes_of, widened

_NONE, _MEAN, _SUM = range(3)
# Eager's bounds, which keep a certain and wrong prediction finite.
_LOWEST_LOG, _LEAST_VARIANCE = -100, 1e-12


def _require_like(x: tn.Tensor, other: tn.Tensor, what: str) -> None:
    if not x.is_floating_point() or other.dtype != x.dtype:
        raise TypeError(f"the input and {what} must have one float dtype")


def _probabilities(x: tn.Tensor, target: tn.Tensor) -> tuple[tn.Tensor, tn.Tensor]:
    def checked(p: tn.Tensor, what: str) -> tn.Tensor:
        cause = f"all elements of the {what} must be between 0 and 1"
        return _C.require_all("binary_cross_entropy", p, (p >= 0) & (p <= 1), cause)

    _require_like(x, target, "the target")
    if x.dim() != target.dim():
        raise ValueError("the input and the target must have one shape")
    return checked(widened(x), "input"), checked(widened(target).expand(sizes_of(x)), "target")


def _weighted(values: tn.Tensor, weight: tn.Tensor | None) -> tn.Tensor:
    return values if weight is None else values * widened(weight).expand(sizes_of(values))


@lowers(aten.binary_cross_entropy.default)
def _binary_cross_entropy(
    x: tn.Tensor, target: tn.Tensor, weight: tn.Tensor | None, reduction: int
) -> tn.Tensor:
    p, t = _probabilities(x, target)
    of_no, of_yes = (tn.clamp_min(logs, _LOWEST_LOG) for logs in (tn.log1p(-p), tn.log(p)))
    losses = _weighted((t - 1) * of_no - t * of_yes, weight)
    if reduction != _NONE:
        losses = tn.mean(losses) if reduction == _MEAN else tn.sum(losses)
    return losses.to(x.dtype)


@lowers(aten.binary_cross_entropy_backward.default)
def _binary_cross_entropy_backward(
    g: tn.Tensor, x: tn.Tensor, target: tn.Tensor, weight: tn.Tensor | None, reduction: int
) -> tn.Tensor:
    p, t = _probabilities(x, target)  # the loss itself may never be read
    slopes = _weighted(widened(g) * (p - t) / tn.clamp_min((1 - p) * p, _LEAST_VARIANCE), weight)
    return (slopes / x.numel() if reduction == _MEAN else slopes).to(x.dtype)


@lowers(aten.smooth_l1_loss_backward.default)
def _smooth_l1_backward(
    g: tn.Tensor, x: tn.Tensor, target: tn.Tensor, reduction: int, beta: float
) -> tn.Tensor:
    """The decomposition takes the sign of a NaN, which is 0, and so hides it."""
    error = widened(x) - widened(target)
    slopes = tn.where(error <= -beta, -1, tn.where(error >= beta, 1, error / beta)) * widened(g)
    return (slopes / x.numel() if reduction == _MEAN else slopes).to(x.dtype)


class _Labels:
    """The targets of nll_loss, with a dimension of size 1 where the input has its classes."""

    def __init__(
        self, x: tn.Tensor, target: tn.Tensor, weight: tn.Tensor | None, ignore_index: int
    ) -> None:
        _require_like(x, x if weight is None else weight, "the weight")
        if target.dtype != tn.int64 and (target.dtype != tn.uint8 or x.dim() > 2):
            raise TypeError(f"the target cannot be {target.dtype}")
        self.dim = min(x.dim() - 1, 1)
        if x.dim() == 1 and target.dim() == 1:
            target = target.reshape([])
        sizes, given = sizes_of(x), sizes_of(target)
        classes = sizes.pop(self.dim)
        if weight is not None:
            sizes, given = [*sizes, classes], [*given, *sizes_of(weight)]
        cause = "the shape of the target or the weight does not fit the input's"
        if len(given) != len(sizes):
            raise ValueError(cause)
        for size, needed in zip(given, sizes, strict=True):
            if known(size - needed) != 0:
                target = _C.require_at_most(target, size, needed, cause)
                target = _C.require_at_most(target, needed, size, cause)
        labels = target.to(tn.int64).unsqueeze(self.dim)
        self.counts = labels != ignore_index
        self.index = tn.masked_fill(labels, ~self.counts, 0)
        self.weights = None if weight is None else tn.take(widened(weight), self.index)


def _nll_loss(
    ranks: tuple[int, ...],
    x: tn.Tensor,
    target: tn.Tensor,
    weight: tn.Tensor | None,
    reduction: int,
    ignore_index: int,
) -> tuple[tn.Tensor, tn.Tensor]:
    if x.dim() not in ranks:
        raise ValueError(f"the input cannot have {x.dim()} dimensions")
    labels = _Labels(x, target, weight, ignore_index)
    picked = widened(tn.gather(x, labels.dim, labels.index))
    losses = tn.masked_fill(_weighted(-picked, labels.weights), ~labels.counts, 0)
    if reduction == _NONE and x.dim() > 1:
        return losses.squeeze(labels.dim).to(x.dtype), tn.zeros([], dtype=x.dtype)
    weights = as_tensor(1, losses.dtype) if labels.weights is None else labels.weights
    total = tn.sum(tn.where(labels.counts, weights, 0))
    loss = tn.sum(losses) / total if reduction == _MEAN else tn.sum(losses)
    return loss.to(x.dtype), total.to(x.dtype)


@lowers(aten.nll_loss_backward.default, aten.nll_loss2d_backward.default)
def _nll_loss_backward(
    g: tn.Tensor,
    x: tn.Tensor,
    target: tn.Tensor,
    weight: tn.Tensor | None,
    reduction: int,
    ignore_index: int,
    total_weight: tn.Tensor,
) -> tn.Tensor:
    labels = _Labels(x, target, weight, ignore_index)
    g = widened(g.unsqueeze(labels.dim) if reduction == _NONE and x.dim() > 1 else g)
    slopes = -g / widened(total_weight) if reduction == _MEAN else -g
    slopes = slopes if labels.weights is None else slopes * labels.weights
    classes = tn.arange(x.size(labels.dim))
    for _ in range(x.dim() - 1 - labels.dim):
        classes = classes.unsqueeze(-1)
    # Looking a label up among the classes refuses a bad one, even if the loss is never read.
    index = tn.gather(classes.expand(sizes_of(x)), labels.dim, labels.index)
    return tn.where(labels.counts & (classes == index), slopes, 0).to(x.dtype)


add(
    {
        aten.nll_loss_forward.default: functools.partial(_nll_loss, (1, 2)),
        aten.nll_loss2d_forward.default: functools.partial(_nll_loss, (4,)),
    }
)
