"""Whether a float result is as good as eager's. Both are measured against float64."""

import contextlib

import torch
from placement import Placement
from torch.utils._pytree import tree_leaves

# Errors are counted in epsilons of the result's dtype. Ours may be this multiple of eager's...
MULTIPLE = 4
# ... where eager's counts as at least the one rounding of its result.
ONE_ROUNDING = 0.5
# On a result of few elements eager may be lucky, so its error is also taken at nearby inputs.
NEARBY_INPUTS = 32
NUDGE = 16  # the most epsilons by which those differ


def as_reals(x):
    x = x.detach().to_dense()
    return torch.view_as_real(x.resolve_conj()) if x.is_complex() else x


def differing(a, b):
    return (a != b) & ~(a.isnan() & b.isnan())


def scale_of(truth, dtype):
    """What errors are relative to: each element plus a typical one, since sums may cancel."""
    sizes = truth.abs().nan_to_num(0, 0)
    typical = sizes[sizes > 0].median() if sizes.any() else 0
    return sizes + typical + torch.finfo(narrowed(dtype)).smallest_normal


def errors(values, truth, scale):
    """In epsilons. A NaN or an infinity in the wrong place is infinitely wrong."""
    relative = (values.double() - truth).abs() / scale / torch.finfo(values.dtype).eps
    return relative.nan_to_num(torch.inf, torch.inf).where(
        differing(values, truth.to(values.dtype)), 0
    )


@contextlib.contextmanager
def float64_by_default():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


def nudged(seed, epsilons=NUDGE):
    """Moves each float a little. Whole numbers stay, as they may be labels or zeros."""

    def nudge(x):
        draws = torch.rand(
            x.shape, generator=torch.Generator().manual_seed(seed), dtype=torch.double
        )
        moved = x.double() * (1 + (2 * draws - 1) * epsilons * torch.finfo(x.dtype).eps)
        return moved.to(x.dtype).where(x != x.round(), x) if seed else x

    return nudge


def narrowed(dtype):
    return torch.float32 if dtype == torch.float64 else dtype


def widened(dtype):
    return torch.float64 if dtype.is_floating_point else dtype


class Yardstick:
    """Runs one case in eager, in its own precision and in float64, as often as is needed."""

    def __init__(self, case):
        self._case, self._runs = case, {}

    def _run(self, seed):
        """Nothing is wider than float64, so its errors are taken to be float32's, in epsilons."""
        if seed not in self._runs:

            def rounded(x):
                return nudged(seed)(x.to(narrowed(x.dtype)))

            try:
                narrow = self._case.run(Placement(floats=rounded, dtype=narrowed))
                with float64_by_default():
                    wide = self._case.run(Placement("cpu", lambda x: rounded(x).double(), widened))
                pairs = zip(tree_leaves(narrow), tree_leaves(wide), strict=True)
                self._runs[seed] = list(pairs)
            except Exception:  # there is no float64 form, or nearby inputs are out of range
                self._runs[seed] = []
        return self._runs[seed]

    def _pair(self, seed, position, shape):
        if position >= len(self._run(seed)):
            return None
        narrow, wide = (as_reals(x) for x in self._run(seed)[position])
        return (narrow, wide.double()) if narrow.shape == wide.shape == shape else None

    def _jitter(self, seed, position, want, scale):
        """How far eager's float64 result moves when its inputs move by one rounding. Float32 says
        nothing of that if its kernel computes in float64, or if a small term vanishes there."""
        try:
            moved = tree_leaves(self._case.run(Placement(floats=nudged(seed, 1))))[position]
            return errors(as_reals(moved), want, scale).nan_to_num(posinf=0).max().item()
        except Exception:  # the inputs are out of range, or give another shape
            return 0

    def complaint(self, position, got, want):
        """Nothing, if the result at that position among the case's is good enough."""
        pair = None if want.dtype == torch.float64 else self._pair(0, position, want.shape)
        truth = pair[1] if pair else want.double()
        truth = truth.where(truth.isfinite() | ~want.isfinite(), want)  # eager's two kernels differ
        scale = scale_of(truth, want.dtype)
        ours = errors(got, truth, scale).where(differing(got, want), 0)
        worst, eagers = ours.max().item(), ONE_ROUNDING
        for seed in range(1 + NEARBY_INPUTS):
            if worst > MULTIPLE * eagers and (pair := self._pair(seed, position, want.shape)):
                eagers = max(eagers, errors(*pair, scale).nan_to_num(posinf=0).max().item())
            if worst > MULTIPLE * eagers and want.dtype == torch.float64:
                eagers = max(eagers, self._jitter(seed, position, want, scale))
        if worst <= MULTIPLE * eagers:
            return None
        given, eager, true = (x.flatten()[ours.argmax()].item() for x in (got, want, truth))
        return (
            f"{given} where eager has {eager} and float64 {true}: "
            f"off by {worst:.3g} epsilons, and eager by at most {eagers:.3g}"
        )
