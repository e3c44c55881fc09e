"""Runs PyTorch's own op database on the device, against the CPU, and prints the counts.

./run python tests/python/torch/op_db.py [--samples N] [--dtype NAME] [--backward] [ENTRY ...]
"""

import argparse
import collections
import itertools
import sys
import warnings

import tenuto
import tenuto.torch
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

NATIVE, FALLS_BACK, RAISES, WRONG = "no fallback", "falls back", "raises", "wrong"
NOT_COMPARABLE = "cannot be compared"
SEVERITY = [NOT_COMPARABLE, NATIVE, FALLS_BACK, RAISES, WRONG]
# PyTorch's own comparison of a device with the CPU allows 1e-3.
TOLERANCES = {torch.float16: 2e-2, torch.bfloat16: 1e-1}
DEFAULT_TOLERANCE = 1e-3


def on_device(tensor):
    """With the same strides and offset, which some entries depend on."""
    if tensor.layout != torch.strided:
        raise NotImplementedError("the device has only strided tensors")
    count = tensor.untyped_storage().nbytes() // tensor.element_size()
    whole = tensor.detach().as_strided([count], [1], 0).to("tenuto")
    moved = whole.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
    return moved.detach().requires_grad_(tensor.requires_grad)


def moved(value):
    if isinstance(value, torch.Tensor):
        return on_device(value)
    return "tenuto" if isinstance(value, str | torch.device) and str(value) == "cpu" else value


def outcome(entry, call):
    first, args, kwargs = call
    results = tree_leaves(entry.op(first, *args, **kwargs))
    tensors = [r for r in results if isinstance(r, torch.Tensor) and r.requires_grad]
    inputs = [x for x in tree_leaves(call) if isinstance(x, torch.Tensor) and x.requires_grad]
    if tensors and inputs:
        weights = [torch.arange(1, t.numel() + 1).cos().reshape(t.shape).to(t) for t in tensors]
        results += torch.autograd.grad(tensors, inputs, weights, materialize_grads=True)
    return [r.cpu() if isinstance(r, torch.Tensor) else r for r in results]


class DrawWatcher(TorchDispatchMode):
    """Notes whether an op draws random numbers. The device has a generator of its own."""

    has_drawn = False

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if torch.Tag.nondeterministic_seeded not in op.tags:
            return op(*args, **kwargs or {})
        before = torch.get_rng_state()
        result = op(*args, **kwargs or {})
        self.has_drawn |= not torch.equal(before, torch.get_rng_state())
        return result


def judge_sample(entry, sample, tolerance):
    call = (sample.input, sample.args, sample.kwargs)
    try:
        ours = tree_map(moved, call)
        with DrawWatcher() as watcher:
            want = outcome(entry, call)
        if watcher.has_drawn:
            return NOT_COMPARABLE, ""
    except Exception:
        return NOT_COMPARABLE, ""
    before = tenuto.metrics().fallbacks
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            got = outcome(entry, ours)
    except Exception as error:
        return RAISES, repr(error)
    try:
        torch.testing.assert_close(got, want, rtol=tolerance, atol=tolerance, equal_nan=True)
    except AssertionError as error:
        return WRONG, f"{error} {sample.summary()}"
    except TypeError:
        return NOT_COMPARABLE, ""
    causes = [str(w.message) for w in caught if w.category is tenuto.torch.FallbackWarning]
    return (FALLS_BACK, " ".join(causes)) if tenuto.metrics().fallbacks > before else (NATIVE, "")


def judge(entry, samples, dtype=None, backward=False):
    """The worst outcome over the entry's first samples, with its cause."""
    supported = entry.supported_dtypes("cpu")
    usual = [dtype] if dtype else [torch.float32, torch.int64, torch.bool]
    dtype = next((d for d in usual if d in supported), None)
    if dtype is None or entry.has_nondeterministic_output:
        return NOT_COMPARABLE, ""
    torch.manual_seed(0)
    backward = backward and entry.supports_autograd and dtype.is_floating_point
    inputs = list(itertools.islice(entry.sample_inputs("cpu", dtype, backward), samples))
    tolerance = TOLERANCES.get(dtype, DEFAULT_TOLERANCE)
    verdicts = [(NOT_COMPARABLE, ""), *(judge_sample(entry, s, tolerance) for s in inputs)]
    return max(verdicts, key=lambda verdict: (SEVERITY.index(verdict[0]), bool(verdict[1])))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("entries", nargs="*", help="by default, all")
    parser.add_argument("--samples", type=int, default=50, help="the most for each entry")
    parser.add_argument("--dtype", type=lambda name: getattr(torch, name))
    parser.add_argument("--backward", action="store_true", help="compare gradients too")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    counts = collections.Counter()
    for entry in op_db:
        if options.entries and entry.full_name not in options.entries:
            continue
        verdict, cause = judge(entry, options.samples, options.dtype, options.backward)
        counts[verdict] += 1
        if verdict not in (NATIVE, NOT_COMPARABLE):
            print(f"{entry.full_name}: {verdict}: {' '.join(cause.split())[:400]}", flush=True)
    print(f"{counts.total()} entries:", ", ".join(f"{counts[v]} {v}" for v in SEVERITY))
    return counts[WRONG] > 0


if __name__ == "__main__":
    sys.exit(main())
