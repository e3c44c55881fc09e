"""Ordinary ops at ordinary sizes."""

from functools import partial

import torch
import torch.nn.functional as F
from cases import Function, Shape, below, both, case, normal, trained

# Vocabulary and long rows.
case("topk50 8x128k", lambda: [normal(8, 128000)], lambda x: x.topk(50)[0])
case("topk50 1x128k ascending", lambda: [normal(1, 128000).sort()[0]], lambda x: x.topk(50)[0])
case("topk2 of 8, 65k rows", lambda: [normal(65536, 8)], lambda x: x.topk(2)[0])
case("sort 8x128k", lambda: [normal(8, 128000)], lambda x: x.sort(descending=True)[0])
case("sort 4M f32", lambda: [normal(4000000)], lambda x: x.sort()[0])
case("sort 4M i64", lambda: [below(1 << 62, 4000000)], lambda x: x.sort()[0])
case("sort dim0 2048x512", lambda: [normal(2048, 512)], lambda x: x.sort(0)[0])
case("argmax 8x128k", lambda: [normal(8, 128000)], lambda x: x.argmax(-1))
case("argmax 16M", lambda: [normal(1 << 24)], lambda x: x.argmax())
case("argmax dim0 4096x2048", lambda: [normal(4096, 2048)], lambda x: x.argmax(0))
case("argmax dim1 8x21x256x256", lambda: [normal(8, 21, 256, 256)], lambda x: x.argmax(1))
case("softmax 1x16M", lambda: [normal(1, 1 << 24)], lambda x: x.softmax(-1))
case("softmax dim0 4096x2048", lambda: [normal(4096, 2048)], lambda x: x.softmax(0))
case("softmax dim1 8x21x256x256", lambda: [normal(8, 21, 256, 256)], lambda x: x.softmax(1))
case("softmax 2Mx3", lambda: [normal(2000000, 3)], lambda x: x.softmax(-1))
both("cross_entropy 512x50k", lambda: [trained(512, 50257), below(50257, 512)], F.cross_entropy)
both(
    "cross_entropy seg 4x21x256x256",
    lambda: [trained(4, 21, 256, 256), below(21, 4, 256, 256)],
    F.cross_entropy,
)

# Scans and reductions.
case("cumsum 16M", lambda: [normal(1 << 24)], lambda x: x.cumsum(0))
case("cumsum dim0 4096x2048", lambda: [normal(4096, 2048)], lambda x: x.cumsum(0))
case("cumsum dim1 4096x2048", lambda: [normal(4096, 2048)], lambda x: x.cumsum(1))
case("cumsum dim0 2Mx3", lambda: [normal(2000000, 3)], lambda x: x.cumsum(0))
case("sum dim0 4096x4096", lambda: [normal(4096, 4096)], lambda x: x.sum(0))
case("sum dim0 200kx64", lambda: [normal(200000, 64)], lambda x: x.sum(0))
case("sum dim0 4Mx3", lambda: [normal(4000000, 3)], lambda x: x.sum(0))
case("sum dim1 4Mx3", lambda: [normal(4000000, 3)], lambda x: x.sum(1))
case("var dim0 16384x1024", lambda: [normal(16384, 1024)], lambda x: x.var(0))
case("amax dim0 16384x1024", lambda: [normal(16384, 1024)], lambda x: x.amax(0))
case("sum of transposed 4096x4096", lambda: [normal(4096, 4096)], lambda x: x.t().sum())
case("mean HW of NHWC 32x56x56x128", lambda: [normal(32, 56, 56, 128)], lambda x: x.mean((1, 2)))
case("any 64M bool", lambda: [torch.zeros(1 << 26, dtype=torch.bool)], lambda x: x.any())
case("sum 16M bf16", lambda: [normal(1 << 24).bfloat16()], lambda x: x.sum())
case("norm p=3 4096x1024", lambda: [normal(4096, 1024)], lambda x: x.norm(3, -1))
both(
    "batch_norm train 32x64x56x56",
    lambda: [trained(32, 64, 56, 56), trained(64), trained(64)],
    lambda x, w, b: F.batch_norm(x, None, None, w, b, True),
)
both(
    "batch_norm1d train 16384x512",
    lambda: [trained(16384, 512), trained(512), trained(512)],
    lambda x, w, b: F.batch_norm(x, None, None, w, b, True),
)
both(
    "group_norm 4x320x64x64",
    lambda: [trained(4, 320, 64, 64), trained(320), trained(320)],
    lambda x, w, b: F.group_norm(x, 32, w, b),
)
both(
    "layer_norm 8192x1024",
    lambda: [trained(8192, 1024), trained(1024), trained(1024)],
    lambda x, w, b: F.layer_norm(x, (1024,), w, b),
)

# Copies.
case("transpose copy 4096x4096", lambda: [normal(4096, 4096)], lambda x: x.t().contiguous())
case("x + x.T 2048", lambda: [normal(2048, 2048)], lambda x: x + x.t())
case(
    "NCHW->NHWC 32x64x56x56",
    lambda: [normal(32, 64, 56, 56)],
    lambda x: x.permute(0, 2, 3, 1).contiguous(),
)
case(
    "HWC->CHW uint8 4k",
    lambda: [below(255, 2160, 3840, 3, dtype=torch.uint8)],
    lambda x: x.permute(2, 0, 1).contiguous(),
)
case(
    "relu channels_last 32x64x56x56",
    lambda: [normal(32, 64, 56, 56).contiguous(memory_format=torch.channels_last)],
    lambda x: x.relu(),
)
case("relu of transposed 4096x4096", lambda: [normal(4096, 4096)], lambda x: x.t().relu())
case("flip 4096x2048", lambda: [normal(4096, 2048)], lambda x: x.flip(1))
case("roll 2d 8x56x56x96", lambda: [normal(8, 56, 56, 96)], lambda x: x.roll((3, 3), (1, 2)))
case("roll flat 2048x2048", lambda: [normal(2048, 2048)], lambda x: x.roll(3))
case("repeat 1024x512 x(4,4)", lambda: [normal(1024, 512)], lambda x: x.repeat(4, 4))
case(
    "repeat_interleave last 2048x1024",
    lambda: [normal(2048, 1024)],
    lambda x: x.repeat_interleave(2, -1),
)
case(
    "flatten of permuted",
    lambda: [normal(64, 256, 256)],
    lambda x: x.transpose(0, 1).reshape(-1) * 2,
)
case(
    "pixel_shuffle 4x64x128x128", lambda: [normal(4, 64, 128, 128)], lambda x: F.pixel_shuffle(x, 2)
)
both(
    "reflect pad 8x64x128x128",
    lambda: [trained(8, 64, 128, 128)],
    lambda x: F.pad(x, (1, 1, 1, 1), "reflect"),
)
case("cat 500 x (64,256)", lambda: [normal(64, 256) for _ in range(500)], lambda *x: torch.cat(x))
case(
    "stack 500 x (4096) last",
    lambda: [normal(4096) for _ in range(500)],
    lambda *x: torch.stack(x, -1),
)
case(
    "stack 3 x 2M last", lambda: [normal(2000000) for _ in range(3)], lambda *x: torch.stack(x, -1)
)

# Indexing.
case(
    "index_add 200k rows x64",
    lambda: [normal(20000, 64), below(20000, 200000), normal(200000, 64)],
    lambda x, i, s: x.index_add(0, i, s),
)
case(
    "scatter_add 4M",
    lambda: [normal(100000), below(100000, 4000000), normal(4000000)],
    lambda x, i, s: x.scatter_add(0, i, s),
)
case(
    "scatter_add expanded idx 200kx64",
    lambda: [normal(20000, 64), below(20000, 200000), normal(200000, 64)],
    lambda x, i, s: x.scatter_add(0, i[:, None].expand_as(s), s),
)
case(
    "scatter_reduce amax expanded idx",
    lambda: [normal(20000, 64), below(20000, 200000), normal(200000, 64)],
    lambda x, i, s: x.scatter_reduce(0, i[:, None].expand_as(s), s, "amax"),
)
both("embedding 50kx768, 4096 ids", lambda: [below(50257, 4096), trained(50257, 768)], F.embedding)
both(
    "embedding_bag 100kx64, 2048x50",
    lambda: [below(100000, 2048, 50), trained(100000, 64)],
    lambda i, w: F.embedding_bag(i, w, mode="sum"),
)
case(
    "index_select dim1 4096x2048",
    lambda: [normal(4096, 2048), below(2048, 1024)],
    lambda x, i: x.index_select(1, i),
)
case(
    "gather 4096x1024",
    lambda: [normal(4096, 1024), below(1024, 4096, 1024)],
    lambda x, i: x.gather(1, i),
)
case("x[mask] 8M", lambda: [normal(1 << 23)], lambda x: x[x > 0])
case("nonzero 2048x2048", lambda: [normal(2048, 2048) > 1], lambda x: x.nonzero())
case(
    "masked_scatter 4096x1024",
    lambda: [normal(4096, 1024), normal(4096, 1) > 0, normal(4096, 1024)],
    lambda x, m, s: x.masked_scatter(m, s),
)
case("unique 2M of 1000", lambda: [below(1000, 2000000)], lambda x: x.unique())
case(
    "unique 2M of 1M counts",
    lambda: [below(1000000, 2000000)],
    lambda x: x.unique(return_counts=True),
)
case("unique 4M uint8", lambda: [below(20, 4000000, dtype=torch.uint8)], lambda x: x.unique())
case(
    "unique_consecutive 4M",
    lambda: [below(1000, 4000000).sort()[0]],
    lambda x: x.unique_consecutive(),
)
case("bincount 4M", lambda: [below(1000, 4000000)], lambda x: x.bincount())
case("searchsorted 16 in 1M", lambda: [normal(1000000).sort()[0], normal(16)], torch.searchsorted)
case(
    "searchsorted 1M in 1M",
    lambda: [normal(1000000).sort()[0], normal(1000000)],
    torch.searchsorted,
)
case("bucketize 4M in 10", lambda: [normal(4000000), normal(10).sort()[0]], torch.bucketize)
case("isin 200k in 1000", lambda: [below(100000, 200000), below(100000, 1000)], torch.isin)
case("one_hot 4096x1000", lambda: [below(1000, 4096)], lambda x: F.one_hot(x, 1000))
case(
    "repeat_interleave counts 100kx16",
    lambda: [normal(100000, 16), below(10, 100000)],
    lambda x, c: x.repeat_interleave(c, 0),
)


# Convolution.
def conv(name: str, x: Shape, w: Shape, f: Function = F.conv2d, **k: int) -> None:
    both(name, lambda: [trained(*x), trained(*w)], lambda x, w: f(x, w, **k))


conv("conv 3x3 8x64x56x56", (8, 64, 56, 56), (64, 64, 3, 3), padding=1)
conv("conv 3x3 s2 8x64x56x56", (8, 64, 56, 56), (128, 64, 3, 3), padding=1, stride=2)
conv("conv 3x3 32x512x7x7", (32, 512, 7, 7), (512, 512, 3, 3), padding=1)
conv("conv 3x3 64x512x2x2", (64, 512, 2, 2), (512, 512, 3, 3), padding=1)
conv("conv 1x1 SE 64x1024x1x1", (64, 1024, 1, 1), (256, 1024, 1, 1))
conv("conv stem 7x7 s2", (8, 3, 224, 224), (64, 3, 7, 7), padding=3, stride=2)
conv("conv patch 16x16", (8, 3, 224, 224), (768, 3, 16, 16), stride=16)
conv("depthwise 3x3 8x144x56x56", (8, 144, 56, 56), (144, 1, 3, 3), padding=1, groups=144)
conv("depthwise 3x3 s2", (8, 144, 56, 56), (144, 1, 3, 3), padding=1, groups=144, stride=2)
conv("depthwise 7x7 8x96x56x56", (8, 96, 56, 56), (96, 1, 7, 7), padding=3, groups=96)
conv("depthwise 5x5 8x672x7x7", (8, 672, 7, 7), (672, 1, 5, 5), padding=2, groups=672)
conv("depthwise1d k31 8x256x500", (8, 256, 500), (256, 1, 31), F.conv1d, padding=15, groups=256)
conv("gaussian 11x11 4x3x256x256", (4, 3, 256, 256), (3, 1, 11, 11), padding=5, groups=3)
conv("grouped g32 8x128x56x56", (8, 128, 56, 56), (128, 4, 3, 3), padding=1, groups=32)
conv("conv to 3 channels 256x256", (2, 64, 256, 256), (3, 64, 3, 3), padding=1)
conv(
    "conv_transpose 4x4 s2",
    (8, 128, 32, 32),
    (128, 64, 4, 4),
    F.conv_transpose2d,
    padding=1,
    stride=2,
)
conv(
    "conv_transpose1d k16 s8",
    (1, 256, 800),
    (256, 128, 16),
    F.conv_transpose1d,
    padding=4,
    stride=8,
)
conv("conv1d k7 d3 1x128x16000", (1, 128, 16000), (128, 128, 7), F.conv1d, padding=9, dilation=3)
conv("conv1d FIR k255 1x1x480k", (1, 1, 480000), (1, 1, 255), F.conv1d)
conv("conv3d 1x32x32^3", (1, 32, 32, 32, 32), (32, 32, 3, 3, 3), F.conv3d, padding=1)
case(
    "conv 3x3 channels_last",
    lambda: [
        normal(8, 64, 56, 56).contiguous(memory_format=torch.channels_last),
        normal(64, 64, 3, 3).contiguous(memory_format=torch.channels_last),
    ],
    lambda x, w: F.conv2d(x, w, padding=1),
)


# Pooling and resizing.
def unary(name: str, shape: Shape, f: Function) -> None:
    both(name, lambda: [trained(*shape)], f)


unary("max_pool 3 s2 8x64x112x112", (8, 64, 112, 112), lambda x: F.max_pool2d(x, 3, 2, 1))
unary("max_pool 13 s1 4x256x20x20", (4, 256, 20, 20), lambda x: F.max_pool2d(x, 13, 1, 6))
unary("avg_pool 2 8x64x112x112", (8, 64, 112, 112), lambda x: F.avg_pool2d(x, 2))
unary("avg_pool 3 s1 8x64x56x56", (8, 64, 56, 56), lambda x: F.avg_pool2d(x, 3, 1, 1))
unary("adaptive_avg 1 32x2048x7x7", (32, 2048, 7, 7), lambda x: F.adaptive_avg_pool2d(x, 1))
unary("adaptive_avg 7 8x512x14x14", (8, 512, 14, 14), lambda x: F.adaptive_avg_pool2d(x, 7))
unary("adaptive_avg 224 1x3x1080x1920", (1, 3, 1080, 1920), lambda x: F.adaptive_avg_pool2d(x, 224))
unary("adaptive_max 7 8x256x38x50", (8, 256, 38, 50), lambda x: F.adaptive_max_pool2d(x, 7))
unary("nearest x2 4x64x128x128", (4, 64, 128, 128), lambda x: F.interpolate(x, scale_factor=2.0))
unary(
    "bilinear x2 4x64x128x128",
    (4, 64, 128, 128),
    lambda x: F.interpolate(x, scale_factor=2.0, mode="bilinear"),
)
unary(
    "bilinear 1080p to 224",
    (4, 3, 1080, 1920),
    lambda x: F.interpolate(x, (224, 224), mode="bilinear"),
)
unary(
    "bicubic x2 4x3x256x256",
    (4, 3, 256, 256),
    lambda x: F.interpolate(x, scale_factor=2.0, mode="bicubic"),
)
both(
    "grid_sample 4x32x128x128",
    lambda: [trained(4, 32, 128, 128), (torch.rand(4, 128, 128, 2) * 2 - 1).requires_grad_()],
    lambda x, g: F.grid_sample(x, g, align_corners=False),
)
unary("unfold 3x3 8x32x56x56", (8, 32, 56, 56), lambda x: F.unfold(x, 3, padding=1))


# Products.
def mm(name: str, a: Shape, b: Shape, dtype: torch.dtype = torch.float32) -> None:
    case(name, lambda: [(normal(*a) * 3).to(dtype), (normal(*b) * 3).to(dtype)], torch.matmul)


mm("bmm 100k 3x3", (100000, 3, 3), (100000, 3, 3))
mm("bmm 100k 3x3 by 3x1", (100000, 3, 3), (100000, 3, 1))
mm("bmm 20k 8x8", (20000, 8, 8), (20000, 8, 8))
mm("bmm 50k dots of 64", (50000, 1, 64), (50000, 64, 1))
mm("mm 1Mx3x3", (1000000, 3), (3, 3))
mm("mm 16x500kx16", (16, 500000), (500000, 16))
case("gram x.T@x 1Mx8", lambda: [normal(1000000, 8)], lambda x: x.t() @ x)
mm("mv 8192x4096", (8192, 4096), (4096,))
mm("vm 8192x4096", (8192,), (8192, 4096))
mm("dot 16M", (1 << 24,), (1 << 24,))
mm("mm outer 4096x1x4096", (4096, 1), (1, 4096))


def linear_operands(rows: int, dtype: torch.dtype) -> list[torch.Tensor]:
    return [normal(rows, 4096).to(dtype), normal(4096, 4096).to(dtype)]


for d in ("float64", "bfloat16", "float16", "int32", "int64"):
    mm(f"mm {d} 512^3", (512, 512), (512, 512), getattr(torch, d))
for d in ("bfloat16", "float16"):
    for m in (1, 128):
        case(f"linear {d} {m}x4096x4096", partial(linear_operands, m, getattr(torch, d)), F.linear)
case(
    "int_mm int8 512^3",
    lambda: [below(9, 512, 512, dtype=torch.int8), below(9, 512, 512, dtype=torch.int8)],
    torch.matmul,
)
case(
    "einsum bhqd,bhkd",
    lambda: [normal(8, 512, 12, 64), normal(8, 512, 12, 64)],
    lambda a, b: torch.einsum("bqhd,bkhd->bhqk", a, b),
)
case(
    "einsum bi,ijk,bj",
    lambda: [normal(256, 128), normal(128, 128, 64), normal(256, 128)],
    lambda a, w, b: torch.einsum("bi,ijk,bj->bk", a, w, b),
)
case("cdist 2048x2048x128", lambda: [normal(2048, 128), normal(2048, 128)], torch.cdist)
case("cdist 4096x4096x3", lambda: [normal(4096, 3), normal(4096, 3)], torch.cdist)
case(
    "cdist p=1 1024x1024x128",
    lambda: [normal(1024, 128), normal(1024, 128)],
    lambda a, b: torch.cdist(a, b, 1),
)
case("pdist 2048x128", lambda: [normal(2048, 128)], F.pdist)
attend = F.scaled_dot_product_attention
both(
    "sdpa causal 8h L4096",
    lambda: [trained(1, 8, 4096, 64) for _ in "qkv"],
    lambda *x: attend(*x, is_causal=True),
)
both("sdpa 12h 8x512", lambda: [trained(8, 12, 512, 64) for _ in "qkv"], attend)
case(
    "sdpa decode gqa 32/8 L8192",
    lambda: [normal(1, 32, 1, 128), normal(1, 8, 8192, 128), normal(1, 8, 8192, 128)],
    lambda *x: attend(*x, enable_gqa=True),
)
case(
    "sdpa decode bf16 L8192",
    lambda: [normal(1, 16, n, 128).bfloat16() for n in (1, 8192, 8192)],
    attend,
)

# Random numbers and functions.
for n, f in {
    "rand": torch.rand_like,
    "randn": torch.randn_like,
    "dropout": F.dropout,
    "bernoulli": lambda x: torch.bernoulli(x.sigmoid()),
    "randint": lambda x: torch.randint_like(x, 1000),
    "randperm": lambda x: torch.randperm(x.numel() // 4, device=x.device),
}.items():
    case(f"{n} 8M", lambda: [normal(1 << 23)], f, random=True)
case(
    "multinomial 8x128k",
    lambda: [normal(8, 128000).softmax(-1)],
    lambda x: torch.multinomial(x, 1),
    random=True,
)
for n, f in {
    "sin": torch.sin,
    "tan": torch.tan,
    "pow2_5": lambda x: x**2.5,
    "pow2": lambda x: x**2,
    "pow3": lambda x: x**3,
    "pow_m1": lambda x: x**-1,
    "pow_base": lambda x: 10000**x,
    "atan2": lambda x: torch.atan2(x, x + 1),
    "log1p": torch.log1p,
    "lgamma": torch.lgamma,
    "fmod": lambda x: x % 0.37,
    "floordiv": lambda x: x // 0.37,
    "softplus": F.softplus,
    "mish": F.mish,
    "elu": F.elu,
    "asinh": torch.asinh,
}.items():
    case(f"{n} 4M", lambda: [torch.rand(1 << 22) * 5 + 0.1], f)
for n, f in {"exp": torch.exp, "tanh": torch.tanh, "pow2": lambda x: x**2, "gelu": F.gelu}.items():
    case(f"{n} f64 4M", lambda: [normal(1 << 22).double()], f)
for n, f in {"floordiv": lambda x: x // 7, "mod": lambda x: x % 7, "pow2": lambda x: x**2}.items():
    case(f"{n} i64 4M", lambda: [below(1 << 20, 1 << 22)], f)
