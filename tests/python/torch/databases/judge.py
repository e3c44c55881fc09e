"""Runs one case on the device and in eager, and gives a verdict."""

import enum
import re

import tenuto
import tenuto.torch
import torch
from accuracy import Yardstick, as_reals, differing, narrowed
from placement import Placement
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only


class Verdict(enum.Enum):
    """From the best to the worst, each with its letter in verdicts.txt."""

    AGREES = "."
    FALLS_BACK = "f"  # and agrees
    REFUSED = "x"  # every sample, as in eager
    RANDOM = "?"  # or uninitialised, so that only shapes and dtypes are compared
    UNTESTED = "-"  # there is no sample, or excuses.py says why none can be compared
    RAISES = "R"  # where eager does not
    WRONG = "W"
    CRASHES = "C"


# What an entry's samples come to: the last of these that any of them has.
TELLING = [Verdict(letter) for letter in "-x?.fRWC"]
PARTS = ["result", "gradient", "input"]
# That eager has no kernel for a half type, or for some strides, is no refusal of the values.
LACKS_KERNEL = re.compile(
    r"not implemented for '(Half|BFloat16)'|must be contiguous|is_contiguous\(\)|stride\(1\) to be"
)


class DrawWatcher(TorchDispatchMode):
    has_drawn = False

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        before = torch.get_rng_state()
        result = op(*args, **kwargs or {})
        if torch.Tag.nondeterministic_seeded in op.tags:
            self.has_drawn |= not torch.equal(before, torch.get_rng_state())
        return result


def draws(case):
    with DrawWatcher() as watcher:
        case.run(Placement())
    return watcher.has_drawn


def outcome(case, device):
    """What the case gives, on the CPU, or the exception."""
    try:
        parts = case.run(Placement(device))
        if device != "cpu":
            tenuto.torch.sync()  # one compilation for all the results
        return tree_map_only(torch.Tensor, lambda x: x.detach().cpu(), parts)
    except Exception as error:
        return error.with_traceback(None)  # its frames hold tensors, which the next sync would run


def form(value):
    return (value.dtype, list(value.shape)) if isinstance(value, torch.Tensor) else type(value)


def difference(got, want, position, yardstick):
    if not isinstance(want, torch.Tensor):
        return None if got == want or (got != got and want != want) else f"{got}, not {want}"
    got, want = as_reals(got), as_reals(want)
    differs = differing(got, want)
    if not differs.any():
        return None
    if want.is_floating_point():
        return yardstick.complaint(position, got, want)
    return f"{got[differs][:4].tolist()}, not {want[differs][:4].tolist()}"


def compare(case, got, want, has_values):
    names = [
        f"{name} {i}"
        for name, part in zip(PARTS, want, strict=True)
        for i in range(len(tree_leaves(part)))
    ]
    got, want, yardstick = tree_leaves(got), tree_leaves(want), Yardstick(case)
    if [*map(form, got)] != [*map(form, want)]:
        return Verdict.WRONG, f"gives {[*map(form, got)]}, not {[*map(form, want)]}"
    if not has_values or draws(case):
        return Verdict.RANDOM, ""
    if {torch.float32, torch.float64} <= {
        getattr(x, "dtype", 0) for x in tree_leaves(case.operands)
    }:
        # With mixed operands, a float64 result may have been through float32.
        got, want = tree_map_only(torch.Tensor, lambda x: x.to(narrowed(x.dtype)), (got, want))
    for position, name in enumerate(names):
        if cause := difference(got[position], want[position], position, yardstick):
            return Verdict.WRONG, f"{name}: {cause}"
    return Verdict.AGREES, ""


def judge(case, has_values=True):
    """The verdict, and its cause."""
    want = outcome(case, "cpu")
    if isinstance(want, Exception) and LACKS_KERNEL.search(str(want)):
        return Verdict.UNTESTED, ""
    fallbacks = tenuto.metrics().fallbacks
    got = outcome(case, "tenuto")
    if isinstance(want, Exception):
        if isinstance(got, Exception):
            return Verdict.REFUSED, ""
        return Verdict.WRONG, f"no error, where eager raises {want!r}"
    if isinstance(got, Exception):
        return Verdict.RAISES, repr(got)
    verdict, cause = compare(case, got, want, has_values)
    has_fallen_back = verdict == Verdict.AGREES and tenuto.metrics().fallbacks > fallbacks
    return Verdict.FALLS_BACK if has_fallen_back else verdict, cause
