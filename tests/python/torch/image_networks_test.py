"""Random networks on images, so that every layer meets every layout, forwards and backwards."""

import copy
import random

import pytest
import tenuto.torch
import torch
import torch.nn.functional as F
from checks import assert_same, check, compiled, runs_natively, strides_that_matter
from torch import nn


class Network:
    """The same seed makes the same choices and weights on any device."""

    def __init__(self, seed, device):
        self.random, self.device = random.Random(seed), device
        self.generator = torch.Generator().manual_seed(seed)
        self.trains = self.random.random() < 0.5
        self.rank = self.random.choice([1, 2, 2, 2, 2, 3])
        self.leaves, self.kept = [], []

    def tensor(self, *sizes, scale=1.0):
        values = torch.randn(sizes, generator=self.generator, dtype=torch.float64) * scale
        self.leaves.append(values.to(self.device).requires_grad_(self.trains))
        return self.leaves[-1]

    def each_axis(self, *choices):
        return [self.random.choice(choices) for _ in range(self.rank)]

    def of_rank(self, name):
        return getattr(F, f"{name}{self.rank}d")

    def convolution(self, x, transposed=False):
        channels, pick = x.size(1), self.random.choice
        groups = pick([1, 1, channels, *(g for g in (2, 3) if channels % g == 0)])
        outputs = groups * (pick([1, 1, 2]) if groups == channels else pick([1, 2, 5, 9, 18]))
        kernel = self.each_axis(1, 1, 2, 3, 3, *([7] if self.rank < 3 else []))
        stride, dilation = self.each_axis(1, 1, 2, 3), self.each_axis(1, 1, 1, 2)
        padding = [k // 2 * d for k, d in zip(kernel, dilation, strict=True)]
        sizes = (channels, outputs // groups) if transposed else (outputs, channels // groups)
        weight = self.tensor(*sizes, *kernel, scale=0.3)
        bias = self.tensor(outputs) if pick([True, False]) else None
        if transposed:
            extra = [s - 1 for s in stride]
            padding = [min(p, k - 1) // 2 for p, k in zip(padding, kernel, strict=True)]
            return self.of_rank("conv_transpose")(
                x, weight, bias, stride, padding, extra, groups, dilation
            )
        return self.of_rank("conv")(x, weight, bias, stride, padding, dilation, groups)

    def pool(self, x):
        name, ceil = self.random.choice(["max_pool", "avg_pool"]), self.random.random() < 0.3
        if min(x.shape[2:]) < 3:
            return self.of_rank("adaptive_avg_pool")(x, self.random.choice([1, 2]))
        return self.of_rank(name)(x, self.each_axis(2, 3), self.each_axis(1, 2), 1, ceil_mode=ceil)

    def pad(self, x):
        lowest = -1 if min(x.shape[2:]) > 2 else 0
        return F.pad(x, [self.random.randint(lowest, 2) for _ in range(2 * self.rank)], value=0.5)

    def norm(self, x):
        weight, bias = self.tensor(x.size(1)), self.tensor(x.size(1))
        if x[:, 0].numel() < 4:
            return x
        return self.random.choice(
            [
                lambda: F.batch_norm(x, None, None, weight, bias, training=True, eps=0.1),
                lambda: F.group_norm(x, 2 - x.size(1) % 2, weight, bias, eps=0.1),
                lambda: F.layer_norm(x.movedim(1, -1), [x.size(1)], weight, bias, 0.1).movedim(
                    -1, 1
                ),
                lambda: x.softmax(1),
            ]
        )()

    def join(self, x):
        weight = self.tensor(x.size(1), x.size(1), *[3] * self.rank, scale=0.2)
        other = self.of_rank("conv")(x.tanh(), weight, padding=1)
        return x + other if self.random.random() < 0.6 else torch.cat([x, other], 1)

    def keep(self, x):
        self.kept.append(self.random.choice([x, x.flatten(1), x.sum(1), x.flatten(1).cumsum(1)]))
        return x

    def run(self):
        sides = self.each_axis(*([3, 5] if self.rank == 3 else [4, 9, 19]))
        batch, channels = self.random.choice([1, 2]), self.random.choice([1, 3, 6, 20])
        x = self.tensor(batch, *sides, channels).movedim(-1, 1)
        if self.random.random() < 0.7:
            x = self.tensor(batch, channels, *sides)
        layers = [self.convolution] * 4 + [self.pool, self.pad, self.norm, self.join, self.keep]
        layers += [torch.tanh, F.silu, lambda x: F.interpolate(x, scale_factor=1.5)]
        layers += [lambda x: self.convolution(x, transposed=True)]
        for _ in range(self.random.randint(2, 7)):
            if x.numel() < 20_000:
                x = self.random.choice(layers)(x)
        results = [x, *self.kept]
        if self.trains:
            loss = sum(result.sin().sum() for result in results)
            results = torch.autograd.grad(loss, self.leaves, materialize_grads=True)
        del x
        tenuto.torch.sync()
        return [result.cpu() for result in results]


@pytest.mark.parametrize("seed", range(60))
def test_a_random_network_gives_eagers_results(seed):
    wanted = Network(seed, "cpu").run()
    torch.testing.assert_close(Network(seed, "tenuto").run(), wanted, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_one_graph_serves_the_resolutions_at_which_eager_changes_its_library(layout):
    layer = nn.Conv2d(8, 6, 1).requires_grad_(False)
    images = [torch.randn(1, 8, n, n + 1).contiguous(memory_format=layout) for n in (20, 70, 9)]
    with torch._dynamo.config.patch(error_on_recompile=True):
        check(lambda x: layer(x), *zip(images), tolerance=1e-5)


def test_saved_images_give_eagers_gradients_and_results_keep_their_strides():
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.wide = nn.Sequential(nn.Conv2d(3, 20, 3), nn.BatchNorm2d(20), nn.ReLU())
            self.deep = nn.Sequential(nn.Conv2d(20, 20, 5, 2, 2, groups=20), nn.SiLU())
            self.last = nn.Sequential(nn.Conv2d(20, 20, 3, padding=1, groups=5), nn.MaxPool2d(2))

        def forward(self, x):
            deep = self.deep(self.wide(x))
            return deep, self.last(deep).tanh()

    def outcome(model, function, x):
        results = function(x)
        loss = sum(result.sin().sum() for result in results)
        return [*results, *torch.autograd.grad(loss, [x, *model.parameters()])]

    theirs = Block().double()
    ours = copy.deepcopy(theirs)
    function = compiled(ours)
    for side in (13, 22):
        x = torch.randn(2, 3, side, side + 4, dtype=torch.float64, requires_grad=True)
        with runs_natively():
            got, wanted = outcome(ours, function, x), outcome(theirs, theirs, x)
        assert_same(got, wanted, 1e-9)
        assert list(map(strides_that_matter, got)) == list(map(strides_that_matter, wanted))


def relative_errors(values, truth):
    """As docs/testing.md measures them: against each element plus a typical one."""
    return (values.double() - truth).abs() / (truth.abs() + truth.abs().median())


def with_outliers(x, weight):
    x[:, :, 3, 4] *= 1e6
    x[:, 5, 7, 7] = 1e8
    return x, weight


def with_hidden_taps(x, weight):
    weight[:, :, :, 0] = 0
    return with_outliers(x, weight)


@pytest.mark.parametrize("sizes", [(1, 32, 32, 11, 13), (3, 144, 80, 8, 9), (2, 64, 192, 20, 20)])
@pytest.mark.parametrize(
    "spoil", [lambda *both: both, lambda x, w: (x.relu() + 3, w), with_outliers, with_hidden_taps]
)
def test_a_large_3x3_convolution_is_as_exact_as_eagers(sizes, spoil):
    batch, inputs, outputs, height, width = sizes
    x, weight = spoil(torch.randn(batch, inputs, height, width), torch.randn(outputs, inputs, 3, 3))
    truth = F.conv2d(x.double(), weight.double(), padding=1)
    eagers = relative_errors(F.conv2d(x, weight, padding=1), truth).max()
    x, weight = x.to("tenuto"), weight.to("tenuto")
    # The third call reads the copy that the weight keeps.
    first, _, third = (F.conv2d(x, weight, padding=1).cpu() for _ in range(3))
    assert relative_errors(first, truth).max() <= 4 * eagers
    assert torch.equal(first, third)


def test_a_large_3x3_convolution_keeps_infinities_where_they_fall():
    x, weight = torch.randn(1, 32, 12, 12), torch.rand(32, 32, 3, 3) + 0.1
    x[0, 3, 5, 5], x[0, 4, 0, 9], x[0, 0, 11, 0] = torch.inf, -torch.inf, torch.nan
    got = F.conv2d(x.to("tenuto"), weight.to("tenuto"), padding=1).cpu()
    wanted = F.conv2d(x.double(), weight.double(), padding=1).float()
    torch.testing.assert_close(got, wanted, rtol=1e-4, atol=1e-4, equal_nan=True)


@pytest.mark.parametrize("side", [2, 15])
def test_a_batch_of_images_shares_a_transposed_weight(side):
    x, weight = torch.randn(5, 24, side, side), torch.randn(24, 18, 4, 4)
    with runs_natively():
        got = F.conv_transpose2d(x.to("tenuto"), weight.to("tenuto"), stride=2, padding=1).cpu()
    assert_same(got, F.conv_transpose2d(x, weight, stride=2, padding=1), 1e-4)
