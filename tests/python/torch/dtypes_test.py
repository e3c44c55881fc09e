"""Which dtype an op accumulates in, gives, and compares in: on the device and when compiled."""

import contextlib

import pytest
import tenuto as tn
import tenuto.torch
import torch
import torch.nn.functional as F
from checks import assert_same, compiled, runs_natively
from torch import nn
from torch.utils._pytree import tree_leaves, tree_map_only

HALVES = [torch.float16, torch.bfloat16]
routes = pytest.mark.parametrize("route", ["device", "compile"])


def run(route, function, *inputs):
    """The results, and the gradients of their sum by each input that requires one."""
    device = "tenuto" if route == "device" else "cpu"
    inputs = [x.detach().to(device).requires_grad_(x.requires_grad) for x in inputs]
    with contextlib.nullcontext() if route == "eager" else runs_natively():
        results = tree_leaves((compiled(function) if route == "compile" else function)(*inputs))
        if leaves := [x for x in inputs if x.requires_grad]:
            results += torch.autograd.grad(results, leaves, [*map(torch.ones_like, results)])
        return tree_map_only(torch.Tensor, lambda x: x.detach().cpu(), results)


def assert_all_same(got, want, tolerance=0.0):
    for i, pair in enumerate(zip(got, want, strict=True)):
        assert_same(*pair, tolerance, f"result {i}")


# A running sum of ones stops at 256 in bfloat16, and at 2048 in float16.
COUNT = 4096


def crowded_scatters(ones, places):
    zeros, spread = ones.new_zeros(2, 3), places[:, None].expand(-1, 3)
    return (
        zeros.index_add(0, places, ones),
        zeros.index_add(0, places, ones, alpha=2),
        zeros.scatter_add(0, spread, ones),
        zeros.scatter(0, spread, 1, reduce="add"),
        zeros.scatter_reduce(0, spread, ones, "mean", include_self=False),
        zeros.index_put((places,), ones, accumulate=True),
        zeros.clone().index_add_(0, places, ones),
        F.fold(ones[:, :1].expand(-1, 2)[None], (1, COUNT + 1), (1, COUNT)),
    )


@routes
@pytest.mark.parametrize("dtype", HALVES)
def test_scatters_accumulate_wide(route, dtype):
    ones, places = torch.ones(COUNT, 3), torch.zeros(COUNT, dtype=torch.int64)
    want = [x.to(dtype) for x in crowded_scatters(ones, places)]
    assert_all_same(run(route, crowded_scatters, ones.to(dtype), places), want)


CROWDED_READS = [
    lambda m, x, places: x.gather(0, places[:, None]),
    lambda m, x, places: x.index_select(0, places),
    lambda m, x, places: x[places],
    lambda m, x, places: x.take(places),
    lambda m, x, places: m.embedding(x, places),
    lambda m, x, places: m.upsample_nearest1d(x[None], [3 * COUNT]),
    lambda m, x, places: m.pad(x[None], [0, COUNT - 1], "replicate"),
    lambda m, x, places: m.max_pool1d(m.pad(x[:1, :1], [COUNT - 1] * 2), COUNT, 1),
]


@pytest.mark.parametrize("route", ["device", "compile", "api"])
@pytest.mark.parametrize("dtype", HALVES)
def test_the_gradients_of_gathers_accumulate_wide(route, dtype):
    def reads(m, places, *tables):
        return [read(m, x, places) for read, x in zip(CROWDED_READS, tables, strict=True)]

    def in_pytorch(route, dtype):
        tables = [torch.ones(2, 3, dtype=dtype, requires_grad=True) for _ in CROWDED_READS]
        results = run(route, lambda *args: reads(torch.ops.aten, *args), places, *tables)
        return results[len(tables) :]

    places = torch.zeros(COUNT, dtype=torch.int64)
    want = [x.to(dtype) for x in in_pytorch("eager", torch.float64)]
    assert all(x.max() == COUNT for x in want)
    if route == "api":
        tables = [tn.tensor(torch.ones(2, 3, dtype=dtype)).requires_grad_() for _ in CROWDED_READS]
        totals = [y.sum() for y in reads(tn, tn.tensor(places), *tables)]
        assert_all_same([*map(torch.from_dlpack, tn.grad(totals, tables))], want)
    else:
        assert_all_same(in_pytorch(route, dtype), want)


@routes
def test_losses_of_many_halves_stay_finite(route):
    def losses(x, labels):
        return (
            F.cross_entropy(x, labels),
            F.nll_loss(x - 9, labels, torch.full((3,), 2.0, dtype=x.dtype, device=x.device)),
            F.nll_loss((x - 9).T[None, :, None], labels[None, None]),
            F.mse_loss(x, x + 3),
        )

    x, labels = (torch.randn(70_000, 3) * 3).half(), torch.arange(70_000) % 3
    want = [y.half() for y in losses(x.double(), labels)]
    assert_all_same(run(route, losses, x, labels), want, 2e-3)


@pytest.fixture(params=[torch.float64, *HALVES], ids=str)
def other_default(request):
    torch.set_default_dtype(request.param)
    yield request.param
    torch.set_default_dtype(torch.float32)


@routes
def test_exact_ops_follow_the_default_dtype(route, other_default):
    def program(i):
        where = {"device": i.device}
        return (
            (i / 3, i / i.flip(0), i.reciprocal(), i * 0.1, i + 0.1, 0.1 - i, (i > 9) * 0.3),
            (i > 256.5, i == 16777216.0, i.isclose(i + 1, 0, 0.5), i.clamp(0.1, 3000)),
            (torch.where(i > 3, i, 0.1), i.copysign(-i), i / i.size(0), i * i.sum().float()),
            (
                torch.full((2,), 0.1, **where),
                torch.arange(0, 2, 0.25, **where),
                torch.eye(2, **where),
            ),
        )

    i = torch.tensor([3, 257, 2049, 16777217])
    assert_all_same(run(route, program, i), run("eager", program, i))


@routes
def test_functions_of_integers_follow_the_default_dtype(route, other_default):
    def program(i):
        unary = (i.sqrt(), i.rsqrt(), i.log(), i.sin(), i.sigmoid(), i.erf(), i.logsumexp(0))
        return unary, i**0.3, 1.01**i, i.atan2(i + 1), i.xlogy(i)

    i = torch.tensor([1, 3, 7, 257])
    tolerance = 4 * torch.finfo(other_default).eps
    assert_all_same(run(route, program, i), run("eager", program, i), tolerance)


def test_a_changing_float_follows_the_default_dtype(other_default):
    scaled, i = compiled(lambda i, factor: i * factor), torch.tensor([3, 250])
    for factor in (0.5, 0.1, 3.3):
        with runs_natively():
            assert_same(scaled(i, factor), i * factor)


def test_tenutos_own_ops_ignore_pytorchs_default_dtype(other_default):
    assert (torch.arange(3, device="tenuto") / 2).dtype == other_default
    assert (tn.arange(3) / 2).dtype == tn.float32


NORMS = {
    "layer": lambda: nn.LayerNorm(6),
    "rms": lambda: nn.RMSNorm(6),
    "group": lambda: nn.GroupNorm(2, 4),
    "batch": lambda: nn.BatchNorm1d(4),
    "batch without statistics": lambda: nn.BatchNorm1d(4, track_running_stats=False),
    "batch in evaluation": lambda: nn.BatchNorm1d(4).eval(),
    "instance": lambda: nn.InstanceNorm1d(4, affine=True, track_running_stats=True),
}


@pytest.mark.filterwarnings("ignore:Mismatch dtype")
@pytest.mark.parametrize("route", ["device", "compile", "autocast"])
@pytest.mark.parametrize("name", NORMS)
def test_a_norm_takes_halves_with_float32_parameters(route, name):
    """The mean is large, so that the weight's gradient would show if it were kept as a half."""

    def outcome(route):
        device = "tenuto" if route == "device" else "cpu"
        norm = NORMS[name]().to(device)
        leaf = x.to(device, copy=True).requires_grad_()
        forward = compiled(lambda x: norm(x)) if route in ("compile", "autocast") else norm
        with torch.autocast("cpu", enabled=under_autocast):
            y = forward(leaf)
        y.backward(seed.to(device, y.dtype))
        gradients = [leaf.grad, *(parameter.grad for parameter in norm.parameters())]
        return [t.detach().cpu() for t in (y, *gradients, *norm.buffers())]

    under_autocast = route == "autocast"
    x, seed = (torch.randn(3, 4, 6) + 100).bfloat16(), torch.randn(3, 4, 6)
    with runs_natively():
        got = outcome(route)
    assert_all_same(got, outcome("eager"), 0.02)


def test_a_norms_parameters_have_one_dtype():
    x, weight = tn.ones(2, 3, dtype=tn.bfloat16), tn.ones(3)
    with pytest.raises(RuntimeError, match="dtypes must match"):
        tn.layer_norm(x, [3], weight, weight.to(tn.bfloat16))


@routes
@pytest.mark.parametrize("dtype", [*HALVES, torch.float32])
def test_a_bound_is_compared_in_eagers_dtype(route, dtype):
    functions = [
        lambda x: F.hardtanh(x, -0.3, 0.7),
        lambda x: F.threshold(x, 0.1, 5.0),
        lambda x: F.threshold(x, 0.7, 5.0),
        lambda x: x.clamp(-0.3, 0.7),
        lambda x: F.hardshrink(x, 0.3),
        lambda x: F.hardshrink(x, 0.7),
        lambda x: F.softshrink(x, 0.3) + 0,
        lambda x: F.softshrink(x, 0.7) + 0,
    ]

    def program(*inputs):
        return [function(x) for function, x in zip(functions, inputs, strict=True)]

    inputs = [(torch.arange(-9, 10) / 10).to(dtype).requires_grad_() for _ in functions]
    assert_all_same(run(route, program, *inputs), run("eager", program, *inputs))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_huber_loss_keeps_the_dtype_of_its_input(dtype):
    x, target = torch.tensor([0.5, 3.0], dtype=dtype), torch.tensor([0.0, 1.0], dtype=torch.float64)
    loss = torch.nn.functional.huber_loss
    assert_same(loss(x.to("tenuto"), target.to("tenuto")).cpu(), loss(x, target))
    assert_same(compiled(loss)(x, target), loss(x, target))
