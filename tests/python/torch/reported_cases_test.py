"""Runs the kinds of program that other compilers were reported to get wrong."""

import pytest
import tenuto.torch  # noqa: F401
import torch
from checks import assert_same, compiled, runs_natively
from reported_cases import CASES, NEEDS_TOLERANCE


def tensors_after(fn, args):
    """The results, followed by the inputs as the call left them."""
    result = fn(*args)
    values = [*(result if isinstance(result, tuple) else (result,)), *args]
    return [value.cpu() for value in values if isinstance(value, torch.Tensor)]


@pytest.mark.parametrize("device", ["cpu", "tenuto"], ids=["compiled", "on the device"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case_matches_eager(case, device):
    ours = compiled(case.fn) if device == "cpu" else case.fn
    for our_args, their_args in zip(case.inputs(), case.inputs(), strict=True):
        our_args = [a.to(device) if isinstance(a, torch.Tensor) else a for a in our_args]
        try:
            want = tensors_after(case.fn, their_args)
        except RuntimeError:
            with pytest.raises(RuntimeError):
                tensors_after(ours, our_args)
            continue
        with runs_natively():
            got = tensors_after(ours, our_args)
        for pair in zip(got, want, strict=True):
            assert_same(*pair, 1e-5 if case.name in NEEDS_TOLERANCE else 0)
