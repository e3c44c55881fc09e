"""A few lines at a time, of the kinds that real models are made of."""

import torch
import torch.nn.functional as F
from cases import below, both, case, normal, trained
from torch import Tensor

# Language models.


def rotate_pairs(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    even, odd = x[..., ::2], x[..., 1::2]
    return torch.stack([even * cos - odd * sin, even * sin + odd * cos], -1).flatten(-2)


def relative_bias(scores: Tensor, table: Tensor) -> Tensor:
    places = torch.arange(scores.size(-1), device=scores.device)
    buckets = (places[None] - places[:, None]).clamp(-16, 15) + 16
    return (scores + F.embedding(buckets, table).permute(2, 0, 1)).softmax(-1)


def shift_relative(scores: Tensor) -> Tensor:
    batch, heads, length, span = scores.shape
    padded = F.pad(scores, (1, 0)).view(batch, heads, span + 1, length)
    return padded[:, :, 1:].reshape(scores.shape)[..., : span // 2 + 1] * 0.125


def penalise(logits: Tensor, seen: Tensor) -> Tensor:
    chosen = logits.gather(1, seen)
    return logits.scatter(1, seen, torch.where(chosen < 0, chosen * 1.2, chosen / 1.2))


def route(x: Tensor, gate: Tensor) -> Tensor:
    weights, experts = F.linear(x, gate).softmax(-1).topk(4)
    shares = weights / weights.sum(-1, keepdim=True)
    return (F.one_hot(experts, gate.size(0)) * shares[..., None]).sum(1)


def pool_tokens(states: Tensor, mask: Tensor) -> Tensor:
    return F.normalize((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1))


def segment_sums(x: Tensor) -> Tensor:
    totals = x.cumsum(-1)
    return (totals[..., :, None] - totals[..., None, :]).tril().exp()


case(
    "rotary pairs",
    lambda: [normal(4, 16, 512, 128), normal(512, 64), normal(512, 64)],
    rotate_pairs,
)
both("relative position bias", lambda: [trained(4, 12, 256, 256), trained(32, 12)], relative_bias)
case("relative shift", lambda: [normal(4, 8, 250, 499)], shift_relative)
case("repetition penalty", lambda: [normal(16, 128000), below(128000, 16, 512)], penalise)
case("expert routing", lambda: [normal(4096, 512), normal(64, 512) / 8], route)
case("mean pooling", lambda: [normal(64, 128, 384), below(2, 64, 128)], pool_tokens)
case("segment sums", lambda: [-torch.rand(2, 24, 8, 128) / 8], segment_sums)
case(
    "beam scores",
    lambda: [normal(32, 50000), normal(32, 1)],
    lambda x, s: (x.log_softmax(-1) + s).view(8, -1).topk(8)[0],
)
case(
    "beam reordering",
    lambda: [normal(32, 12, 256, 64), below(32, 32)],
    lambda cache, beams: cache.index_select(0, beams),
)
case(
    "repeated heads",
    lambda: [normal(2, 8, 2048, 128)],
    lambda x: x[:, :, None].expand(2, 8, 4, 2048, 128).reshape(2, 32, 2048, 128),
)
both(
    "smoothed cross_entropy",
    lambda: [trained(512, 32000), below(32000, 512)],
    lambda x, y: F.cross_entropy(x, y, label_smoothing=0.1),
)
both(
    "distillation loss",
    lambda: [trained(256, 32000), normal(256, 32000)],
    lambda x, y: F.kl_div(x.log_softmax(-1), y.softmax(-1), reduction="batchmean"),
)
both(
    "causal depthwise conv1d",
    lambda: [trained(2, 1024, 1536), trained(1536, 1, 4)],
    lambda x, w: F.silu(F.conv1d(x.transpose(1, 2), w, padding=3, groups=1536)[..., :1024]),
)
both(
    "low-rank adapter",
    lambda: [trained(2048, 1024), trained(8, 1024), trained(1024, 8)],
    lambda x, a, b: F.linear(F.linear(x, a), b),
)

# Images.


def partition_windows(x: Tensor) -> Tensor:
    shifted = x.roll((-3, -3), (1, 2)).view(8, 8, 7, 8, 7, 96)
    return shifted.permute(0, 1, 3, 2, 4, 5).reshape(-1, 49, 96)


def merge_patches(x: Tensor) -> Tensor:
    quarters = [x[:, i::2, j::2] for j in (0, 1) for i in (0, 1)]
    return F.layer_norm(torch.cat(quarters, -1), (4 * x.size(-1),))


def excite(x: Tensor, down: Tensor, up: Tensor) -> Tensor:
    return x * F.conv2d(F.silu(F.conv2d(x.mean((2, 3), keepdim=True), down)), up).sigmoid()


def normalise_channels(x: Tensor) -> Tensor:
    centred = x - x.mean(1, keepdim=True)
    return centred / (centred.square().mean(1, keepdim=True) + 1e-6).sqrt()


def decode_boxes(x: Tensor, grid: Tensor) -> Tensor:
    y = x.view(4, 3, 85, 80, 80).permute(0, 1, 3, 4, 2).sigmoid()
    return torch.cat([(y[..., :2] * 2 + grid) * 8, (y[..., 2:4] * 2) ** 2, y[..., 4:]], -1)


def overlaps(a: Tensor, b: Tensor) -> Tensor:
    sides = (a[:, None, 2:].minimum(b[:, 2:]) - a[:, None, :2].maximum(b[:, :2])).clamp(min=0)
    return sides[..., 0] * sides[..., 1]


def up_and_join(low: Tensor, skip: Tensor, weight: Tensor) -> Tensor:
    joined = torch.cat([F.interpolate(low, scale_factor=2.0), skip], 1)
    return F.conv2d(joined, weight, padding=1)


def diffusion_block(x: Tensor, first: Tensor, second: Tensor) -> Tensor:
    inner = F.conv2d(F.silu(F.group_norm(x, 32)), first, padding=1)
    return x + F.conv2d(F.silu(F.group_norm(inner, 32)), second, padding=1)


def dice(logits: Tensor, labels: Tensor) -> Tensor:
    odds, truth = logits.softmax(1), F.one_hot(labels, 19).permute(0, 3, 1, 2)
    return (2 * (odds * truth).sum((0, 2, 3)) / (odds + truth).sum((0, 2, 3))).mean()


def shuffle_channels(x: Tensor, pointwise: Tensor, depthwise: Tensor) -> Tensor:
    kept, changed = x.chunk(2, 1)
    changed = F.conv2d(F.conv2d(changed, pointwise).relu(), depthwise, padding=1, groups=58)
    return torch.cat([kept, changed], 1).unflatten(1, (2, -1)).transpose(1, 2).flatten(1, 2)


def pyramid(x: Tensor, weight: Tensor) -> Tensor:
    pooled = [F.conv2d(x, weight)]
    for _ in range(3):
        pooled.append(F.max_pool2d(pooled[-1], 5, 1, 2))
    return torch.cat(pooled, 1)


case("shifted windows", lambda: [normal(8, 56, 56, 96)], partition_windows)
both("patch merging", lambda: [trained(8, 56, 56, 96)], merge_patches)
both(
    "squeeze and excite",
    lambda: [trained(16, 240, 28, 28), trained(10, 240, 1, 1), trained(240, 10, 1, 1)],
    excite,
)
case("norm over channels", lambda: [normal(8, 96, 56, 56)], normalise_channels)
case("box decoding", lambda: [normal(4, 255, 80, 80), normal(80, 80, 2)], decode_boxes)
case("box overlaps", lambda: [normal(20000, 4), normal(100, 4)], overlaps)
both(
    "upsample and join",
    lambda: [trained(2, 128, 32, 32), trained(2, 64, 64, 64), trained(64, 192, 3, 3)],
    up_and_join,
)
case(
    "diffusion block",
    lambda: [normal(2, 128, 64, 64), normal(128, 128, 3, 3), normal(128, 128, 3, 3)],
    diffusion_block,
)
both("dice loss", lambda: [trained(4, 19, 256, 256), below(19, 4, 256, 256)], dice)
case(
    "channel shuffle",
    lambda: [normal(16, 116, 28, 28), normal(58, 58, 1, 1), normal(58, 1, 3, 3)],
    shuffle_channels,
)
case("pooling pyramid", lambda: [normal(4, 512, 20, 20), normal(256, 512, 1, 1)], pyramid)
case(
    "image preparation",
    lambda: [below(255, 8, 480, 640, 3, dtype=torch.uint8), normal(3, 1, 1)],
    lambda x, mean: (x.permute(0, 3, 1, 2) / 255 - mean).contiguous(),
)
case(
    "space to depth",
    lambda: [normal(4, 3, 640, 640)],
    lambda x: torch.cat([x[..., i::2, j::2] for i in (0, 1) for j in (0, 1)], 1),
)
both(
    "instance norm after reflection",
    lambda: [trained(2, 64, 96, 96), trained(64, 64, 3, 3)],
    lambda x, w: F.instance_norm(F.conv2d(F.pad(x, (1, 1, 1, 1), "reflect"), w)),
)
case(
    "dilated 3x3",
    lambda: [normal(2, 256, 33, 33), normal(256, 256, 3, 3)],
    lambda x, w: F.conv2d(x, w, padding=6, dilation=6),
)
case(
    "style matrices",
    lambda: [normal(4, 128, 128, 128)],
    lambda x: x.flatten(2) @ x.flatten(2).transpose(1, 2),
)
both(
    "groups of 4 after a 1x1",
    lambda: [trained(4, 256, 56, 56), trained(128, 256, 1, 1), trained(128, 4, 3, 3)],
    lambda x, a, b: F.conv2d(F.conv2d(x, a).relu(), b, padding=1, groups=32),
)
case(
    "decoder of small images",
    lambda: [normal(16, 512, 4, 4), normal(512, 256, 4, 4)],
    lambda x, w: F.conv_transpose2d(x, w, stride=2, padding=1),
)
case(
    "blur and shrink",
    lambda: [normal(8, 3, 404, 404), normal(3, 1, 5, 5)],
    lambda x, w: F.interpolate(F.conv2d(x, w, groups=3), 160, mode="bicubic", antialias=True),
)
case(
    "deformable attention",
    lambda: [normal(16, 32, 50, 60), torch.rand(16, 900, 4, 2) * 2 - 1, normal(16, 1, 900, 4)],
    lambda x, places, w: (F.grid_sample(x, places, align_corners=False) * w).sum(-1),
)
both(
    "total variation",
    lambda: [trained(8, 3, 512, 512)],
    lambda x: x.diff(dim=2).abs().mean() + x.diff(dim=3).abs().mean(),
)

# Sound, graphs, points and tables.


def attend_to_edges(scores: Tensor, targets: Tensor) -> Tensor:
    weights = scores.exp()
    totals = weights.new_zeros(20000, weights.size(1)).index_add(0, targets, weights)
    return weights / totals[targets]


def composite(density: Tensor, colours: Tensor) -> Tensor:
    opacity = 1 - (-density.relu()).exp()
    clear = F.pad(1 - opacity + 1e-10, (1, 0), value=1.0).cumprod(-1)[:, :-1]
    return ((opacity * clear)[..., None] * colours).sum(1)


def quantise(x: Tensor, codes: Tensor) -> Tensor:
    return (x.square().sum(1, keepdim=True) - 2 * x @ codes.t() + codes.square().sum(1)).amin(1)


def interact(features: Tensor) -> Tensor:
    rows, columns = torch.tril_indices(27, 27, -1, device=features.device)
    return (features @ features.transpose(1, 2))[:, rows, columns]


def frequencies(points: Tensor) -> Tensor:
    return torch.cat([f(points * 2.0**i) for i in range(10) for f in (torch.sin, torch.cos)], -1)


case("edge softmax", lambda: [normal(400000, 8), below(20000, 400000)], attend_to_edges)
case("ray compositing", lambda: [normal(8192, 128), normal(8192, 128, 3)], composite)
case("nearest code", lambda: [normal(8192, 64), normal(1024, 64)], quantise)
case("feature interactions", lambda: [normal(2048, 27, 16)], interact)
case("positional frequencies", lambda: [normal(100000, 3)], frequencies)
case(
    "nearest neighbours",
    lambda: [normal(8, 1024, 3)],
    lambda x: (x[:, :, None] - x[:, None]).square().sum(-1).topk(20, largest=False)[0],
)
case(
    "framed energy",
    lambda: [normal(8, 480000)],
    lambda x: x.unfold(1, 400, 160).square().mean(-1).log(),
)
both(
    "gated conv1d",
    lambda: [trained(4, 128, 2000), trained(256, 128, 3)],
    lambda x, w: F.glu(F.conv1d(x, w, padding=4, dilation=4), 1),
)
both(
    "contrastive loss",
    lambda: [trained(1024, 256), trained(1024, 256)],
    lambda a, b: (F.normalize(a) @ F.normalize(b).t() * 14).log_softmax(0).diagonal().mean(),
)
case(
    "power spectrogram",
    lambda: [normal(4, 480000), torch.hann_window(400)],
    lambda x, window: x.stft(400, 160, window=window, return_complex=True).abs().square(),
)
case(
    "long convolution by spectra",
    lambda: [normal(4, 128, 1024), normal(128, 1024)],
    lambda x, k: torch.fft.irfft(torch.fft.rfft(x, 2048) * torch.fft.rfft(k, 2048))[..., :1024],
)
case("spectrum of images", lambda: [normal(8, 32, 64, 64)], lambda x: torch.fft.rfft2(x).abs())
both("overlapping frames", lambda: [trained(8, 160000)], lambda x: x.unfold(1, 400, 160) * 2)
case(
    "affine grid",
    lambda: [normal(32, 2, 3)],
    lambda theta: F.affine_grid(theta, [32, 3, 128, 128], align_corners=False),
)


def covariance(n: int) -> Tensor:
    return normal(n, 2 * n).cov()


case(
    "Gaussian process 512",
    lambda: [covariance(512), normal(512, 16)],
    lambda kernel, y: y.cholesky_solve(torch.linalg.cholesky(kernel)),
)
case("linear system 512", lambda: [covariance(512), normal(512, 16)], torch.linalg.solve)
case("principal variances 256", lambda: [covariance(256)], torch.linalg.eigvalsh)
case("singular values 2048x128", lambda: [normal(2048, 128)], torch.linalg.svdvals)
