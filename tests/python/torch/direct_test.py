"""Inference graphs that are lowered without AOTAutograd, and those that must not be."""

import logging
import math
import operator

import pytest
import tenuto
import torch
import torch.nn.functional as F
from checks import assert_same, check, compiled, runs_natively


@pytest.fixture
def detours(caplog):
    """Gives the causes for which graphs have gone to AOTAutograd."""
    caplog.set_level(logging.INFO, "tenuto")
    return lambda: [r.getMessage() for r in caplog.records if r.name.startswith("tenuto")]


def alike_but_for_their_arguments(x, y):
    results = [x * y, x * x, y * 0.0, y * -0.0, x.long() + 1, x.long() + 1.0, x.long() + True]
    return [*results, x[1:] + 1, x[:-1] + 1, x.t().reshape(-1), x.t().contiguous().reshape(-1)]


def in_place_on_its_own_results(x, y):
    h = x + y
    same, before = h.contiguous(), h * 2
    h += y
    h **= 2
    return F.relu(h, inplace=True), same, before


def constants_and_sizes(x, y):
    first, second = torch.tensor([1.0, 2.0]), torch.tensor([3.0, 4.0])
    rows = x.size(0) * 2 - 1
    return x[:, :2] * first, y[:, :2] * second, torch.arange(rows) // x.numel(), rows, x


def by_a_root_of_a_size(x, y):
    return x / x.size(1) ** 0.5, y * (1 / math.sqrt(x.size(0)) + 0.1)


def several_results(x, y):
    values, indices = x.max(1)
    return values, y.sort(0).values[indices % 2], *x.split([1, x.size(1) - 1], 1)


def through_a_view(x, y):
    h = x + y
    row = h[0]
    h.mul_(2)
    return row + 1


def to_an_input(x, y):
    return x.add_(y) * 2


def to_a_narrower_dtype(x, y):
    return x.half().add_(y)


def by_a_constant_index(x, y):
    return x[torch.tensor(0)] + 1, y[torch.tensor(1)] + 1


def under_autocast(x, y):
    with torch.autocast("cpu", torch.bfloat16):
        return x.round() @ y.round().t()


def with_a_mask(x, y):
    return x[y > 0] + 1


CALLS = [(torch.randn(3, 4), torch.randn(3, 4)), (torch.randn(6, 5), torch.randn(6, 5))]


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "function",
    [
        alike_but_for_their_arguments,
        in_place_on_its_own_results,
        constants_and_sizes,
        by_a_root_of_a_size,
        several_results,
    ],
)
def test_plain_inference_is_lowered_directly(function, mode, detours):
    with mode():
        check(function, *CALLS)
    assert detours() == []


@pytest.mark.parametrize(
    "function",
    [
        through_a_view,
        to_an_input,
        to_a_narrower_dtype,
        by_a_constant_index,
        under_autocast,
        with_a_mask,
    ],
)
def test_anything_else_goes_to_aot_autograd(function, detours):
    check(function, *CALLS)
    assert detours() != []


def test_a_gradient_is_kept_inside_no_grad():
    def square(x):
        with torch.enable_grad():
            return x * x

    x = torch.ones(2, requires_grad=True)
    with torch.no_grad():
        y = compiled(square)(x)
    y.sum().backward()
    assert x.grad.tolist() == [2, 2]


def test_running_statistics_are_updated():
    ours, theirs = torch.nn.BatchNorm1d(4), torch.nn.BatchNorm1d(4)
    x = torch.randn(5, 4)
    with torch.no_grad():
        assert_same(compiled(lambda x: ours(x))(x), theirs(x), 1e-5)
    assert_same(ours.state_dict(), theirs.state_dict(), 1e-6)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_a_float_that_changes_is_an_input(dtype, detours):
    def arithmetic(x, number):
        steps = operator.add, operator.sub, operator.mul, operator.truediv, operator.le, operator.eq
        return [step(x, number) for step in steps]

    x, fast = (torch.arange(-50, 50) / 10).to(dtype), compiled(arithmetic)
    fast(x, 0.7)
    tenuto.reset_metrics()
    for number in (0.1, 3.3, -1e-3):
        with runs_natively():
            assert_same(fast(x, number), arithmetic(x, number))
    assert (tenuto.metrics().compiles, detours()) == (0, [])


def test_a_float_that_an_op_needs_as_a_constant_is_guarded():
    def bounded(x, number):
        return x.clamp(max=number), F.leaky_relu(x, number), torch.add(x, x, alpha=number)

    x, fast = torch.arange(-4.0, 4), compiled(bounded)
    for number in (0.5, 0.25, 2.0):
        with runs_natively():
            assert_same(fast(x, number), bounded(x, number))


IN_PLACE = sorted(
    name
    for name in dir(torch.Tensor)
    if name.endswith("_") and not name.startswith("_") and hasattr(torch.ops.aten, name)
)


@pytest.mark.parametrize("operands", [(), (2,), (torch.full([3], 0.5),)], ids=len)
def test_every_elementwise_method_in_place(operands):
    def works(name):
        packet = getattr(torch.ops.aten, name)
        try:
            getattr(torch.full([3], 0.5), name)(*operands)
        except (TypeError, RuntimeError, IndexError):
            return False
        return any(torch.Tag.pointwise in getattr(packet, overload).tags for overload in packet)

    # PyTorch cannot trace polygamma_, and Tenuto lacks the others.
    names = [n for n in IN_PLACE if works(n) and not n.startswith(("polygamma", "igamma", "ldexp"))]
    assert len(names) > 10
    check(
        lambda x: [getattr(x + 0.25, name)(*operands) for name in names],
        (torch.tensor([0.1, 0.3, 0.5]),),
        tolerance=1e-6,
    )
