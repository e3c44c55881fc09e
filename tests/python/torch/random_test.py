"""Random ops, by every route: one generator, states that replay, and ranges that hold."""

import math

import pytest
import tenuto
import tenuto.torch
import torch
import torch.nn.functional as F
from checks import compiled, runs_natively
from torch.utils.checkpoint import checkpoint

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
ROUTES = pytest.mark.parametrize("route", ["compiled", "device"])


def by(route, fn):
    """Takes and gives CPU tensors."""
    if route == "compiled":
        return compiled(fn, strict=True)

    def on_device(*args):
        results = fn(*(a.to("tenuto") if isinstance(a, torch.Tensor) else a for a in args))
        return [r.cpu() for r in results] if isinstance(results, list) else results.cpu()

    return on_device


def every_draw(x, between=lambda: None):
    draws = [torch.rand_like(x), torch.randn_like(x), torch.randint_like(x, 9)]
    between()
    draws += [torch.randperm(x.size(0), device=x.device), F.dropout(x, 0.3), torch.bernoulli(x)]
    between()
    draws += [x.clone().uniform_(1, 2), x.clone().normal_(1, 2), x.clone().exponential_(2)]
    return [
        *draws,
        x.clone().bernoulli_(),
        torch.ops.aten.random(x),
        torch.randint_like(x, -3, 1000),
    ]


@pytest.mark.parametrize("seed", [3, 2**63 + 2**40 + 5])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_a_seed_gives_the_same_numbers_by_every_route(seed, dtype):
    x = torch.full((100,), 0.5, dtype=dtype)
    split = torch.compile(lambda x: every_draw(x, torch._dynamo.graph_break), backend="tenuto")
    outcomes = []
    for run in (by("device", every_draw), by("compiled", every_draw), split):
        torch.manual_seed(seed)
        with runs_natively():
            outcomes.append(run(x) + run(x))
    torch.testing.assert_close(outcomes[1:], outcomes[:1] * 2, rtol=0, atol=0)
    assert not torch.equal(outcomes[0][0], outcomes[0][12])
    tenuto.manual_seed(seed)
    assert tenuto.rand_like(tenuto.from_dlpack(x)).tolist() == outcomes[0][0].tolist()


def test_numbers_do_not_depend_on_the_gradient_mode():
    run = compiled(lambda x: F.dropout(F.dropout(x.relu() * 2).tanh()))
    outcomes = []
    for requires_grad in (False, True):
        torch.manual_seed(1)
        outcomes.append(run(torch.ones(500, requires_grad=requires_grad)).detach())
    assert torch.equal(*outcomes)


@pytest.mark.filterwarnings("ignore::tenuto.torch.FallbackWarning")
def test_the_devices_state_replays_fallbacks_and_spares_the_cpus():
    def draw():
        x = torch.full((100,), 0.5, device="tenuto")
        others = [x.multinomial(9), torch.poisson(x), x.clone().cauchy_(), torch.normal(x, x)]
        return [t.cpu() for t in every_draw(x) + others]

    state, cpu_state = torch.tenuto.get_rng_state(), torch.get_rng_state()
    first, second = draw(), draw()
    assert torch.equal(torch.get_rng_state(), cpu_state)
    assert not any(map(torch.equal, first, second))
    torch.rand(5)
    torch.tenuto.set_rng_state(state)
    assert all(map(torch.equal, draw(), first))
    with torch.random.fork_rng(device_type="tenuto"):
        draw()
    assert all(map(torch.equal, draw(), second))


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("route", ["device", "compiled inside", "compiled outside"])
def test_checkpointing_differentiates_the_mask_that_it_drew(route, reentrant):
    def block(v):
        return F.dropout2d(F.dropout(v.relu()))

    def run(v):
        inner = compiled(block) if route == "compiled inside" else block
        return F.dropout(checkpoint(inner, v, use_reentrant=reentrant))

    x = torch.ones(9, 9, 3, 3, device="tenuto" if route == "device" else "cpu", requires_grad=True)
    y = (torch.compile(run, backend="tenuto") if route == "compiled outside" else run)(x)
    y.sum().backward()
    assert torch.equal(y, x.grad)
    assert set(y.flatten().tolist()) == {0, 8}


def test_a_checkpoint_inside_a_compiled_function_changes_no_number():
    def block(v):
        return F.dropout(v.sin()) * torch.rand_like(v)

    outcomes = []
    for through in (lambda f, v: f(v), lambda f, v: checkpoint(f, v, use_reentrant=False)):
        x = torch.ones(200, requires_grad=True)
        run = compiled(lambda v, through=through: F.dropout(through(block, v)), strict=True)
        torch.manual_seed(2)
        y = run(x)
        y.sum().backward()
        outcomes.append([y, x.grad, torch.rand(3)])
    torch.testing.assert_close(*outcomes, rtol=0, atol=0)


@ROUTES
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_floats_keep_to_their_range(route, dtype):
    ranges = [(0, 1), (-1, 1), (1, 2), (100, 101), (-7, -6.5)]

    def draw(x):
        return [torch.rand_like(x), *(torch.empty_like(x).uniform_(*r) for r in ranges)]

    draws = by(route, draw)(torch.zeros(200_000, dtype=dtype))
    for y, (low, high) in zip(draws, [(0, 1), *ranges], strict=True):
        assert low <= y.min().item() <= y.max().item() < high
        step = torch.finfo(dtype).eps * max(abs(low), abs(high))
        assert y.double().mean().item() == pytest.approx((low + high) / 2, abs=0.01 + step)


@ROUTES
def test_integers_take_their_bounds_at_run_time(route):
    def draw(x, low, high):
        return torch.randint(low, high, x.shape, dtype=x.dtype, device=x.device)

    run = by(route, draw)
    for low, high in [(2, 9), (2**62, 2**62 + 3), (-(2**63), 2**63 - 1), (-5, -2)]:
        y = run(torch.zeros(4000, dtype=torch.int64), low, high).tolist()
        margin = (high - low) // 50
        assert low <= min(y) <= low + margin
        assert high - 1 - margin <= max(y) < high
    y = run(torch.zeros(40_000, dtype=torch.bfloat16), -1003, 1000).double()
    assert (y.min().item(), y.max().item()) == (-1000, 996)
    assert set(run(torch.zeros(9000, dtype=torch.uint8), 2, 256).tolist()) == set(range(2, 256))
    for dtype, low, high in [(torch.int64, 9, 4), (torch.int64, 4, 4), (torch.uint8, 2, 257)]:
        with pytest.raises(RuntimeError):
            run(torch.zeros(4000, dtype=dtype), low, high)


@ROUTES
@pytest.mark.parametrize("bad", [1.5, -0.5, math.nan])
def test_a_probability_out_of_range_is_refused(route, bad):
    for draw in (torch.bernoulli, lambda p: torch.zeros_like(p).bernoulli_(p)):
        run = by(route, draw)
        assert run(torch.tensor([0.0, 1.0, 1.0])).tolist() == [0, 1, 1]
        with pytest.raises(RuntimeError, match=r"bernoulli.*\[0, 1\]"):
            run(torch.tensor([0.5, bad, 0.5]))


def test_an_exported_program_draws_as_the_device_does(tmp_path):
    model, x = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Dropout(0.1)), torch.ones(300)
    tenuto.torch.save_exported(tmp_path / "f", torch.export.export(model, (x,)))
    function = tenuto.ExportedFunction(tmp_path / "f")
    tenuto.manual_seed(4)
    draws = [function(x)[0].tolist() for _ in range(2)]
    assert draws[0] != draws[1]
    torch.manual_seed(4)
    assert [model(x.to("tenuto")).tolist() for _ in range(2)] == draws


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_all_of_int64_may_be_drawn_as_floats(dtype):
    drawn = torch.empty(1000, dtype=dtype, device="tenuto").random_(-(2**63), None).cpu()
    assert drawn.min() < -(2**62) and drawn.max() > 2**62


def test_a_negative_seed_wraps():
    tenuto.manual_seed(-1)
    assert tenuto.initial_seed() == torch.Generator().manual_seed(-1).initial_seed()
