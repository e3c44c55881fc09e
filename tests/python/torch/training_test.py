"""Gradients and training against eager: through torch.compile, on the device, and natively."""

import copy
import subprocess
import sys
from pathlib import Path

import pytest
import tenuto
import tenuto.torch
import torch
import torch.nn.functional as F
from checks import assert_same, compiled, runs_natively
from torch import nn

ROUTES = ["compile", "device"]


def transformer():
    layer = nn.TransformerEncoderLayer(16, 2, 32, 0.0, "gelu", batch_first=True)
    model = nn.Sequential(nn.Embedding(9, 16), layer, nn.Linear(16, 9), nn.Flatten(0, 1))
    return model, lambda n: (torch.randint(9, (2, n)), torch.randint(9, (2 * n,)))


def cnn():
    model = nn.Sequential(
        nn.Conv2d(3, 4, 3, padding=1, bias=False),
        nn.BatchNorm2d(4),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.Conv2d(4, 6, 3, stride=2, groups=2),
        nn.AvgPool2d(2, 1),
        nn.AdaptiveAvgPool2d(2),
        nn.Flatten(),
        nn.Linear(24, 5),
    )
    return model, lambda n: (torch.randn(2, 3, 2 * n + 4, 12), torch.randint(5, (2,)))


def routed(model, route):
    model = copy.deepcopy(model)
    if route == "device":
        return model.to("tenuto"), "tenuto"
    model.compile(backend="tenuto", dynamic=True, fullgraph=True)
    return model, "cpu"


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("make", [transformer, cnn])
def test_gradients_and_updates_follow_eager(make, route):
    model, batch = make()
    ours, device = routed(model, route)
    optimizers = [torch.optim.SGD(m.parameters(), 0.05, momentum=0.9) for m in (model, ours)]
    for n in (5, 9, 4):
        x, target = batch(n)
        F.cross_entropy(model(x), target).backward()
        with runs_natively():
            F.cross_entropy(ours(x.to(device)), target.to(device)).backward()
            for got, want in zip(ours.parameters(), model.parameters(), strict=True):
                assert_same(got.grad.cpu(), want.grad, 2e-5)
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()
    assert_same({k: v.cpu() for k, v in ours.state_dict().items()}, model.state_dict(), 2e-5)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
def test_recurrent_layers_on_the_device(kind):
    model, x = kind(3, 4, num_layers=2), torch.randn(5, 2, 3)
    ours, device = routed(model, "device")
    model(x)[0].square().sum().backward()
    with runs_natively():
        ours(x.to(device))[0].square().sum().backward()
        assert_same(ours.weight_ih_l0.grad.cpu(), model.weight_ih_l0.grad, 1e-5)


def test_adamw_with_clipping_and_a_schedule_stops_compiling():
    model, batch = transformer()
    runs = []
    for each, device in [routed(model, "device"), (model, "cpu")]:
        torch.manual_seed(1)
        optimizer = torch.optim.AdamW(each.parameters(), 0.01)
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
        losses, compiles = [], []
        for n in range(3, 12):
            x, target = (t.to(device) for t in batch(n))
            loss = F.cross_entropy(each(x), target)
            loss.backward()
            nn.utils.clip_grad_norm_(each.parameters(), 0.5)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            losses.append(loss.item())
            compiles.append(tenuto.metrics().compiles)
        runs.append(losses)
        assert compiles[-1] == compiles[3]
    assert runs[0] == pytest.approx(runs[1], rel=1e-4)


def native_transformer(ops, x, w):
    q, k, v = (
        part.unflatten(-1, (2, -1)).transpose(1, 2) for part in ops.linear(x, w[0]).chunk(3, -1)
    )
    mixed = ops.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
    hidden = ops.layer_norm(x + mixed, [8], w[1], w[2])
    return ops.linear(ops.gelu(hidden), w[3]).flatten(0, 1)


def native_cnn(ops, x, w):
    x = ops.max_pool2d(ops.relu(ops.conv2d(x, w[0], w[1], padding=1)), 2)
    return ops.conv2d(ops.group_norm(x, 2), w[2], stride=2).mean([2, 3])


@pytest.mark.parametrize(
    ("net", "shapes"),
    [
        (native_transformer, [(2, 5, 8), (24, 8), (8,), (8,), (3, 8)]),
        (native_cnn, [(10, 3, 9, 12), (4, 3, 3, 3), (4,), (3, 4, 2, 2)]),
    ],
)
def test_tenutos_own_autograd_matches_pytorchs(net, shapes):
    theirs = [(torch.randn(shape) / 2).requires_grad_() for shape in shapes]
    ours = [tenuto.tensor(t.detach()).requires_grad_() for t in theirs]
    target = torch.randint(3, (10,))
    F.cross_entropy(net(F, theirs[0], theirs[1:]), target).backward()
    tenuto.cross_entropy(net(tenuto, ours[0], ours[1:]), tenuto.tensor(target)).backward()
    for got, want in zip(ours, theirs, strict=True):
        assert_same(torch.from_dlpack(got.grad), want.grad, 1e-5)


def test_two_processes_reach_the_weights_of_one():
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone"]
    script = Path(__file__).with_name("two_processes.py")
    subprocess.run([*launcher, "--local-addr=127.0.0.1", script], check=True, timeout=240)


@pytest.mark.parametrize("kind", [torch.nn.LSTMCell, torch.nn.GRUCell])
def test_the_state_of_a_cell_may_be_changed_before_backward(kind):
    def gradients(device):
        torch.manual_seed(0)
        cell = kind(3, 4).to(device)
        state = cell(torch.randn(2, 3).to(device))
        (state[1] if isinstance(state, tuple) else state).relu_().sum().backward()
        return [weight.grad.cpu() for weight in cell.parameters()]

    torch.testing.assert_close(gradients("tenuto"), gradients("cpu"))


def test_a_compiled_graph_can_be_retained():
    model, x = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 1)), torch.randn(5, 4)
    (want,) = torch.autograd.grad(model(x).sum(), model[0].weight)
    loss = compiled(lambda x: model(x))(x).sum()
    loss.backward(retain_graph=True)
    loss.backward()
    assert_same(model[0].weight.grad, 2 * want, 1e-5)


def test_a_backward_pass_is_not_cut_for_what_the_forward_pass_saved():
    x = torch.ones(1 << 23, device="tenuto", requires_grad=True)
    y = x
    for _ in range(10):
        y = y.tanh()
        tenuto.torch.sync()
    tenuto.reset_metrics()
    y.sum().backward()
    assert x.grad[0].item() > 0 and tenuto.metrics().memory_cuts == 0


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: F.multi_margin_loss(
            x[0, 0], (x[1, 0, :, 0] > 0).long(), 2, 0.5, x[1, 1, 0].detach()
        ),
        lambda x: F.grid_sample(x[None], x[None, ..., :3] / 2, align_corners=False),
        lambda x: F.rrelu(x, 0.25, 0.25, training=True),
        lambda x: F.rrelu(x),
        lambda x: torch.linalg.polar(x[0, 0, :, :3])[0],
        lambda x: torch.linalg.matrix_sqrth(x[0, 0, :3] @ x[0, 0, :3].mT),
    ],
)
def test_rare_layers_are_compiled(layer):
    x = torch.randn(2, 3, 11, 14)
    with runs_natively():
        assert_same(compiled(layer)(x), layer(x), 1e-5)


def test_the_gradient_of_a_nearly_constant_norm():
    def gradient(x):
        result = F.layer_norm(x.requires_grad_(), x.shape)
        seed = (torch.arange(len(x)) % 5 + 1).to(x)
        return torch.autograd.grad(result, x, seed)[0].cpu().double()

    x = (torch.arange(9000) * 0.7).clamp(max=9)
    want = gradient(x.double())
    assert (gradient(x.to("tenuto")) - want).abs().max() < 2e-6 * want.abs().max()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_narrow_loss_against_a_wide_target(dtype):
    x, target = torch.randn(7, 5).to(dtype).requires_grad_(), torch.randn(7, 5).sign()

    def loss(x):
        return F.soft_margin_loss(x, target)

    (want,) = torch.autograd.grad(loss(x), x)
    with runs_natively():
        torch.testing.assert_close(torch.autograd.grad(compiled(loss)(x), x)[0], want)


def test_bags_out_of_order_are_refused():
    indices, offsets = (torch.tensor(v, device="tenuto") for v in ([1, 0, 1], [0, 2, 1]))
    with pytest.raises(RuntimeError, match="offsets must not decrease"):
        F.embedding_bag(indices, torch.ones(2, 3, device="tenuto"), offsets).cpu()


def bags(x, ends=(), **options):
    indices = torch.tensor([1, 0, 3, 3, 2, 1], device=x.device)
    offsets = torch.tensor([0, 2, 2, *ends], device=x.device)
    return F.embedding_bag(indices, x.flatten(0, 2), offsets, **options)


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: F.interpolate(x, (3, 20), mode="bilinear", antialias=True),
        lambda x: F.interpolate(x, scale_factor=0.45, mode="bicubic", antialias=True),
        lambda x: F.interpolate(x, (11, 1), mode="bicubic", antialias=True, align_corners=True),
        lambda x: bags(x, mode="mean", padding_idx=0),
        lambda x: bags(x, mode="max"),
        lambda x: bags(x, mode="sum", include_last_offset=True, ends=[6]),
        lambda x: bags(x, mode="sum", per_sample_weights=x[0, 1, 0, :6]),
    ],
)
def test_antialiasing_and_bags_by_both_routes(layer):
    def run(function, x):
        result = function(x.requires_grad_())
        return [t.detach().cpu() for t in (result, *torch.autograd.grad(result.sin().sum(), x))]

    x = torch.randn(2, 3, 11, 14)
    want = run(layer, x.clone())
    with runs_natively():
        assert_same(run(layer, x.to("tenuto")), want, 1e-5)
        assert_same(run(compiled(layer, dynamic=False), x.clone()), want, 1e-5)
