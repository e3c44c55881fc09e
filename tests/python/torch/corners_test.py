"""Corners of layers and losses that PyTorch's databases leave out."""

import copy

import pytest
import tenuto.torch  # noqa: F401
import torch
import torch.nn.functional as F
from checks import assert_same, compiled, runs_natively, strides_that_matter
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

NAN, INF = float("nan"), float("inf")


def with_gradient(fn, x, *rest, seed=1.0):
    x = x.detach().requires_grad_()
    y = fn(x, *rest)
    return y.detach().cpu(), torch.autograd.grad(y, x, torch.full_like(y, seed))[0].cpu()


def check_gradient(fn, *args, seed=1.0):
    want = with_gradient(fn, *args, seed=seed)
    with runs_natively():
        assert_same(with_gradient(fn, *(x.to("tenuto") for x in args), seed=seed), want, 1e-5)
        assert_same(with_gradient(compiled(fn), *args, seed=seed), want, 1e-5)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_an_infinite_gradient_reaches_only_the_labelled_class(reduction):
    def loss(x, labels):
        return F.nll_loss(x, labels, reduction=reduction)

    check_gradient(loss, torch.randn(3, 4), torch.tensor([2, -100, 0]), seed=INF)
    check_gradient(loss, torch.randn(2, 4, 2, 3), torch.randint(4, (2, 2, 3)), seed=INF)


def test_a_small_gradient_of_the_soft_margin_keeps_its_digits():
    def loss(x):
        return F.soft_margin_loss(x, torch.ones_like(x)) * 1e12

    check_gradient(loss, torch.tensor([12.0, 20.0, -3.0]))


def test_smooth_l1_passes_a_nan_on():
    x = torch.tensor([NAN, INF, -INF, 0.5, -1, 1, 3] * 5)
    check_gradient(lambda x: F.smooth_l1_loss(x, torch.zeros_like(x), reduction="none"), x)


@pytest.mark.parametrize("options", [{}, {"padding_idx": 1}, {"scale_grad_by_freq": True}])
def test_the_gradient_of_an_embedding(options):
    for ids in (torch.tensor([[1, 2, 2], [0, 1, 2]]), torch.tensor(3, dtype=torch.int32)):
        check_gradient(lambda w, ids: F.embedding(ids, w, **options) ** 2, torch.randn(5, 3), ids)


def test_a_masked_index_counts_from_the_end():
    index = torch.tensor([-1, 2, -5, 9])
    masked_index = torch.ops.aten._unsafe_masked_index
    check_gradient(lambda x, i: masked_index(x, i < 5, [i], 7.0), torch.randn(5), index)


@pytest.mark.parametrize("has_hooks", [False, True])
@pytest.mark.parametrize("lengths", [[5, 3, 1], [2, 4, 4], [5, 0, 5]])
def test_an_encoder_zeroes_its_padding(has_hooks, lengths):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    model = nn.TransformerEncoder(layer, 2, nn.LayerNorm(8) if has_hooks else None).eval()
    if has_hooks:  # that layer then runs its parts one by one
        model.layers[1].linear1.register_forward_hook(lambda _module, _args, y: y * 2)
    padding = torch.arange(5) >= torch.tensor(lengths)[:, None]
    x = torch.randn(3, 5, 8).masked_fill(padding[..., None], NAN)
    ours = copy.deepcopy(model).to("tenuto")
    with torch.no_grad(), runs_natively():
        got = ours(x.to("tenuto"), src_key_padding_mask=padding.to("tenuto"))
        assert type(got) is torch.Tensor
        assert_same(got.cpu(), model(x, src_key_padding_mask=padding), 1e-5)
        assert not got.cpu()[padding].any()


def test_the_gradient_of_saturated_attention_is_as_exact_as_eagers():
    q, k, v, g = torch.rand(4, 16, 4, 6, 8, dtype=torch.float64) * 18 - 9
    future = torch.ones(6, 6, dtype=torch.bool).triu(1)
    p, dp = (q @ k.mT).masked_fill(future, -INF).softmax(-1), g @ v.mT
    # Subtracting before the sum leaves nothing to cancel.
    exact = p * (p[..., None, :] * (dp[..., None] - dp[..., None, :])).sum(-1) @ k

    def error(device):
        x = q.to(device).detach().requires_grad_()
        y = F.scaled_dot_product_attention(x, k.to(device), v.to(device), is_causal=True, scale=1.0)
        return (torch.autograd.grad(y, x, g.to(device))[0].cpu() - exact).norm()

    assert error("tenuto") <= 4 * error("cpu")


def test_attention_has_second_derivatives_when_unfused():
    def curvature(q, k):
        q = q.detach().requires_grad_()
        with sdpa_kernel(SDPBackend.MATH):
            energy = F.scaled_dot_product_attention(q, k, k).square().sum()
        (slope,) = torch.autograd.grad(energy, q, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), q)[0].cpu()

    q, k = torch.randn(2, 1, 2, 5, 4, dtype=torch.float64)
    assert_same(curvature(q.to("tenuto"), k.to("tenuto")), curvature(q, k), 1e-10)


@pytest.mark.parametrize("convolve", [F.conv2d, F.conv_transpose2d])
@pytest.mark.parametrize("input_format", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("weight_format", [torch.contiguous_format, torch.channels_last])
def test_a_convolution_follows_the_format_of_either_operand(convolve, input_format, weight_format):
    x = torch.randn(2, 3, 5, 5).contiguous(memory_format=input_format)
    weight = torch.randn(3, 3, 2, 2).contiguous(memory_format=weight_format)
    got, want = convolve(x.to("tenuto"), weight.to("tenuto")), convolve(x, weight)
    assert strides_that_matter(got) == strides_that_matter(want)
    assert_same(got.cpu(), want, 1e-5)


@pytest.mark.parametrize(
    "scatter",
    [
        lambda x: x.slice_scatter(x[:2] + 1, 0, 1, 3),
        lambda x: x.select_scatter(x[0] + 1, 0, -1),
        lambda x: x.diagonal_scatter(x.diagonal() + 1),
    ],
)
@pytest.mark.parametrize(
    "view", [lambda x: x[1:, ::2], lambda x: x[2:], lambda x: x[0].expand(3, 6)]
)
def test_scatters_into_views_keep_their_gaps(scatter, view):
    whole = torch.randn(5, 6)
    got, want = scatter(view(whole.to("tenuto"))), scatter(view(whole))
    assert (got.stride(), got.storage_offset()) == (want.stride(), want.storage_offset())
    assert_same(got.cpu(), want)
