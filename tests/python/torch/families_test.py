"""The table's entries beyond the elementwise ones, a family to a graph, at two sizes each."""

import pytest
import torch
import torch.nn.functional as F
from checks import assert_same, compiled, runs_natively
from torch.utils._pytree import tree_leaves


def creation(x, _):
    n = x.shape[2]
    return (
        (torch.arange(n), torch.arange(2, n, 3), torch.linspace(0, 1, n), torch.eye(n)),
        (torch.full((n, 2), 1.5), x.new_full((n,), n), x.new_zeros(n), x.new_ones(2, n)),
        (torch.tensor([1.0, 2.0]) + x[0, 0, 0, :2], torch.ones_like(x, dtype=torch.int8)),
    )


def views_and_copies(x, _):
    y = x.clone()
    y.diagonal(1, 2, 3).zero_()
    y[:, 1, ::2] = 3
    return (
        (y, x[:1].squeeze(0) + 1, torch.stack(x.unbind(1)), torch.cat(x.split(3, 3), 3)),
        (x.roll(2, 2), x.flip(1, 3), x.tril(-1), x.triu(), x.repeat(1, 2, 1, 3)),
        [F.pad(x, (1, 2, 2, 1), mode) for mode in ("constant", "reflect", "replicate", "circular")],
        (F.pixel_shuffle(x, 2), x.unfold(3, 3, 2) * 2, torch.diag_embed(x[0, 0])),
    )


def indexing(x, index):
    matrix, rows = x[0, 0], x[0, 0].index_select(0, index)
    places = index[:, None].expand_as(rows)
    return (
        (rows, x[:, index, :, index], matrix.gather(0, places), matrix.take(index)),
        (matrix.index_add(0, index, rows, alpha=2), matrix.index_fill(0, index, 7.0)),
        (matrix.index_put((index,), rows, accumulate=True), matrix.scatter_add(0, places, rows)),
        (matrix.scatter(0, places, 2.0), matrix.scatter_reduce(0, places, rows, "amax")),
        (matrix.index_reduce(0, index, rows, "mean"), matrix.masked_scatter(matrix > 0, x)),
        (F.embedding(index, matrix), F.one_hot(index, 4), matrix.masked_select(matrix > 0)),
        F.embedding_bag(index, matrix, torch.tensor([0, 2]), mode="mean"),
    )


def searching(x, index):
    edges = x[0, 0, 0].sort().values
    return (
        (torch.searchsorted(edges, x[1, 0, 0]), torch.bucketize(x, edges, right=True)),
        index.unique(return_inverse=True, return_counts=True),
        (index.unique_consecutive(), index.bincount(), index.repeat_interleave(index)),
        (x.topk(2, 2), x.sort(dim=3, descending=True, stable=True), torch.isin(index, index[:2])),
    )


def reductions(x, _):
    return (
        (x.sum((1, 2), keepdim=True), x.mean(), x.prod(1), x.amax((0, 3)), x.min(2), x.argmax()),
        (x.var(2), x.std((1, 3), correction=0), torch.std_mean(x, 1), x.logsumexp(3), x.norm()),
        ((x > 1).any((0, 1)), (x > -1).all(3), x.count_nonzero(2), x.cumsum(2), x.cumprod(1)),
        (x.softmax(2), x.log_softmax(1), x.aminmax(dim=1), F.normalize(x)),
    )


def products(x, _):
    matrix = x[0, 0]
    levels = (matrix * 20).to(torch.int8)
    return (
        torch._int_mm(levels, levels.t()),
        torch._weight_int8pack_mm(matrix, levels, matrix[:, 0] / 64),
        (x @ x.mT, matrix @ matrix[0], matrix[0] @ matrix[1], torch.einsum("abij,abik->ajk", x, x)),
        torch.addmm(matrix[:, 0], matrix, matrix.t(), beta=0.5, alpha=2),
        torch.baddbmm(x[0, :, :, :1], x[0], x[1].mT),
        (torch.cdist(matrix, x[1, 1], 1), F.pdist(matrix)),
    )


def convolution_and_pooling(x, _):
    weight = torch.arange(72.0).reshape(4, 2, 3, 3).sin()
    return (
        F.conv2d(x, weight, weight[:, 0, 0, 0], stride=2, padding=1, groups=2),
        (
            F.conv1d(x[:, :2, 0], weight[..., 0], dilation=2),
            F.conv_transpose2d(x, weight, stride=2),
        ),
        (F.max_pool2d(x, 3, 2, 1, return_indices=True), F.avg_pool2d(x, 2, ceil_mode=True)),
        (F.adaptive_avg_pool2d(x, (3, 2)), F.avg_pool3d(x, 2), F.max_pool1d(x[0], 2)),
        F.fold(F.unfold(x, 2), x.shape[2:], 2),
    )


def norms(x, _):
    weight, bias = torch.tensor([1.0, 2.0, 0.5, 3.0]), torch.tensor([0.0, 1.0, -1.0, 2.0])
    mean, variance = bias.clone(), weight.clone()
    return (
        (F.batch_norm(x, bias, weight, weight, bias), F.group_norm(x, 2, weight, bias)),
        (F.batch_norm(x, mean, variance, training=True), mean, variance, F.instance_norm(x)),
        (F.layer_norm(x, x.shape[2:]), F.rms_norm(x, x.shape[3:])),
    )


def resizing(x, _):
    return (
        (F.interpolate(x, scale_factor=2), F.interpolate(x, (5, 13), mode="bilinear")),
        F.grid_sample(x, x[..., :2], align_corners=False),
    )


def attention(x, _):
    attend, pairs = F.scaled_dot_product_attention, x[:, :2]
    return (
        (attend(x, x, x), attend(x, x, x, is_causal=True, scale=0.3)),
        (attend(x, x, x, x @ x.mT > 0), attend(x, pairs, pairs, enable_gqa=True)),
    )


FAMILIES = [
    creation,
    views_and_copies,
    indexing,
    searching,
    reductions,
    products,
    convolution_and_pooling,
    norms,
    resizing,
    attention,
]


@pytest.mark.parametrize("family", FAMILIES)
def test_family_matches_eager(family):
    ours = compiled(family, strict=True)
    for batch, height, width, count in ((2, 7, 8, 5), (3, 10, 9, 6)):
        args = torch.randn(batch, 4, height, width), torch.randint(4, (count,))
        with runs_natively():
            got = tree_leaves(ours(*args))
        for i, pair in enumerate(zip(got, tree_leaves(family(*args)), strict=True)):
            assert_same(*pair, 1e-5, f"result {i}")
