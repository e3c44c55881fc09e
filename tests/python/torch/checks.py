"""Compares compiled functions with eager, and makes sure that Tenuto did the work."""

import contextlib

import tenuto
import torch
from torch.utils._pytree import tree_leaves, tree_map_only


def compiled(fn, dynamic=True, **options):
    return torch.compile(fn, backend="tenuto", dynamic=dynamic, fullgraph=True, options=options)


@contextlib.contextmanager
def runs_natively(fallbacks=0):
    before = tenuto.metrics()
    yield
    after = tenuto.metrics()
    assert after.fallbacks - before.fallbacks == fallbacks
    assert after.executions > before.executions, "Tenuto ran nothing"


def assert_same(got, want, tolerance=0.0, name=""):
    """With no tolerance, even the signs of zeros must agree."""
    torch.testing.assert_close(
        got, want, rtol=tolerance, atol=tolerance, equal_nan=True, msg=lambda m: f"{name}: {m}"
    )
    if not tolerance and isinstance(want, torch.Tensor) and want.is_floating_point():
        zeros = want == 0
        assert torch.equal(got.signbit()[zeros], want.signbit()[zeros]), f"{name}: signs of zeros"


def storage_pattern(tensors):
    """For each tensor, the first that shares its storage."""
    addresses = [t.untyped_storage().data_ptr() or object() for t in tensors]
    return [addresses.index(address) for address in addresses]


def strides_that_matter(tensor):
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    return [stride for size, stride in steps if size > 1 and tensor.numel() > 0]


def check(fn, *calls, tolerance=0.0, fallbacks=0, dynamic=True, **options):
    """Compares values, dtypes, strides and aliasing, of the results and of the inputs after.

    Each call is a tuple of arguments, or a function that makes one.
    """
    ours = compiled(fn, dynamic, **options)
    for call in calls:
        outcomes = []
        for function in (fn, ours):
            torch.manual_seed(0)
            args = call() if callable(call) else tree_map_only(torch.Tensor, torch.clone, call)
            with runs_natively(fallbacks) if function is ours else contextlib.nullcontext():
                outcomes.append(tree_leaves((function(*args), args)))
        want, got = outcomes
        for i, pair in enumerate(zip(got, want, strict=True)):
            assert_same(*pair, tolerance, f"value {i}")
        want, got = ([t for t in values if isinstance(t, torch.Tensor)] for values in outcomes)
        assert list(map(strides_that_matter, got)) == list(map(strides_that_matter, want))
        assert storage_pattern(got) == storage_pattern(want)
