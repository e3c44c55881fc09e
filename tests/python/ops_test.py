"""Each binding reaches its op, with PyTorch's keywords and defaults. The C++ tests go deeper."""

import re

import op_cases
import pytest
import tenuto
from oracle import check

UNARY = """neg abs sign reciprocal square sqrt rsqrt floor ceil trunc round frac exp exp2 expm1 log
    log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc lgamma
    sigmoid relu logical_not nan_to_num tril triu"""
BINARY = """add sub mul div true_divide floor_divide remainder fmod pow atan2 hypot copysign eq ne
    lt le gt ge logical_and logical_or logical_xor"""
BITWISE = "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"

# Each of these is checked as a function, as a method and as an in-place method.
IN_PLACE = [
    *(f"{name}(p)" for name in UNARY.split()),
    *(f"{name}(p, y)" for name in BINARY.split()),
    *(f"{name}(i, other=j)" for name in BITWISE.split()),
    "bitwise_not(i)",
    "add(x, y, alpha=2)",
    "sub(x, 3, alpha=0.5)",
    "div(x, p, rounding_mode='floor')",
    "pow(x, exponent=2)",
    "clamp(x, max=0.5)",
    "clamp(x, y, p)",
    "clamp_min(x, min=0)",
    "clamp_max(x, max=y)",
    "lerp(x, end=y, weight=0.25)",
    "addcmul(x, y, p, value=2)",
    "addcdiv(x, tensor1=y, tensor2=p)",
    "masked_fill(x, mask=mask, value=7)",
    "cumsum(x, dim=1)",
    "cumprod(x, 0, dtype=m.float32)",
    "scatter(x, 0, i[:1], src=y)",
    "scatter(x, dim=0, index=i, value=2.0)",
    "scatter_add(x, 0, i, y)",
    "scatter_reduce(x, 0, i, y, reduce='amax', include_self=False)",
    "index_add(x, 0, k, source=y[:2], alpha=3)",
    "index_copy(x, 0, k, y[:2])",
    "index_fill(x, 1, k, value=-1)",
    "index_put(x, (k,), values=v, accumulate=True)",
    "masked_scatter(x, mask, source=y)",
]

# Each of these is checked as a function and as a method.
OPS = """
    isnan(x) | isinf(x) | isfinite(x) | signbit(x) | isclose(x, y, atol=1.0) | minimum(x, y)
    maximum(x, other=y) | fmin(x, y) | fmax(x, y) | equal(x, y) | allclose(x, y, rtol=0, atol=9)
    reshape(x, (2, -1)) | flatten(c, start_dim=1) | flatten(c, end_dim=1) | t(x) | clone(x)
    unflatten(x, 1, sizes=(2, 2)) | permute(b, dims=(2, 0, 1)) | transpose(b, dim0=0, dim1=2)
    broadcast_to(v, size=(2, 4)) | unsqueeze(x, dim=-1) | squeeze(x[:1]) | squeeze(x[:1], dim=0)
    narrow(x, 1, start=1, length=2) | select(x, dim=1, index=-1) | diagonal(b, 1, dim1=1, dim2=2)
    as_strided(x, (2, 2), stride=(1, 3), storage_offset=2) | split(x, 3, dim=1) | split(x, [1, 2])
    split_with_sizes(x, [3, 1], 1) | chunk(x, chunks=2) | unbind(x, dim=1) | flip(x, dims=[1])
    roll(x, 1) | roll(x, shifts=(1, 2), dims=(0, 1)) | tril(x, diagonal=-1)
    index_select(x, dim=1, index=k) | gather(x, 0, i) | take(x, k) | take_along_dim(x, i, dim=1)
    nonzero(mask) | masked_select(x, mask) | slice_scatter(x, y[1:], start=1)
    select_scatter(x, v, dim=0, index=1) | diagonal_scatter(x, v[:3], offset=1)
    as_strided_scatter(x, v, size=(4,), stride=(2,)) | bincount(k, minlength=5)
    bincount(k, weights=v[:2]) | repeat_interleave(x, 2, dim=1) | repeat_interleave(k, k)
    unique(i) | unique(i, return_counts=True) | unique(i, return_inverse=True)
    unique_consecutive(i, return_inverse=True, return_counts=True)
    sum(x) | sum(i, dtype=m.int32) | sum(b, (0, 2), keepdim=True) | mean(x, dim=1) | prod(x)
    prod(x, 1, keepdim=True) | count_nonzero(i) | count_nonzero(i, dim=0) | var(x) | var(x, False)
    var(x, 1, correction=0, keepdim=True) | std(x, 0) | std(x, 1, False, True) | amax(x)
    amin(x, dim=(0,), keepdim=True) | argmax(x) | argmin(x, dim=1) | max(x) | max(x, y) | max(x, 1)
    min(x) | min(x, other=y) | min(x, dim=0, keepdim=True) | any(mask) | any(mask, 1)
    all(mask) | all(mask, dim=0, keepdim=True) | logsumexp(x, 1) | softmax(x, dim=-1)
    log_softmax(x, 0, dtype=m.float64) | sort(x) | sort(i, dim=0, descending=True, stable=True)
    argsort(x, descending=True) | topk(x, k=2, largest=False) | matmul(b, v) | mm(x, mat2=y.T)
    bmm(b, b.mT) | mv(x, vec=v) | dot(v, v) | outer(v, vec2=v)
    addmm(v, x.T, y, beta=0.5, alpha=2) | baddbmm(v, b.mT, b, alpha=2)
"""

OTHERS = """
    m.cross_entropy(x, i[:, 0], v.abs(), ignore_index=1, label_smoothing=0.1)
    m.bernoulli(mask.float()), x.bernoulli(1.0), y.bernoulli_(0.0), p.bernoulli_(mask.float())
    (x.exponential_(2) > 0).all(), i.random_(1), j.random_(5, 6), (k.random_() >= 0).all()
    m.native_multi_head_attention(b, b, b, 4, 2, w1.view(12, 4), x.flatten(), w1[..., 0], v)
    m.nll_loss(x, i[:, 0], reduction='none') | m.mse_loss(x, y, reduction='sum')
    m.zeros(2, 3) | m.ones((2,), dtype=m.int8) | m.zeros(size=()) | m.full([2], fill_value=True)
    m.eye(2) | m.eye(2, m=3) | m.arange(4) | m.arange(1, 2.5)
    m.arange(9, 0, step=-2, dtype=m.half)
    m.linspace(0, 1, steps=5) | m.zeros_like(i) | m.ones_like(x, dtype=m.bool) | m.full_like(x, 2)
    m.empty(2, 0).shape | m.empty_like(i).shape | m.rand(2, 3).floor() | m.randn((2,)) * 0 == 0
    m.rand_like(x).floor() | m.randn_like(x).isfinite() | m.randint(1, (2,)) | m.randint(4, 5, [2])
    m.randint_like(i, 1) | m.randint_like(i, low=2, high=3) | m.randperm(5).sort().values
    x.uniform_(2, 3).floor() | x.normal_(mean=5, std=0) | x.copy_(i) | x.fill_(2) | x.zero_()
    m.tensor(3) | m.tensor([[1, 2.5]]) | m.tensor([True]) | m.tensor([]) | m.tensor(range(3))
    m.tensor([1, 2], dtype=m.bfloat16) | m.tensor(np.eye(2)) | m.tensor(np.eye(2), dtype=m.long)
    m.rsub(x, y, alpha=2) | m.pow(2, x) | m.remainder(7, j) | m.where(mask, x, 0) | x.where(mask, y)
    m.gelu(x, approximate='tanh') | m.gelu(x) | m.silu(x) | m.mish(x) | m.relu6(x * 9) | m.selu(x)
    m.leaky_relu(x) | m.elu(x, alpha=2) | m.softplus(x, beta=2) | m.logsigmoid(x) | m.hardtanh(x)
    m.hardsigmoid(x) | m.hardswish(x) | m.cat([x, y], dim=1) | m.stack((x, y)) | m.var_mean(x, 1)
    m.pad(b, (1, 2), mode='reflect') | m.pad(x, [1, 0], value=3) | m.constant_pad_nd(x, [1, 1])
    m.slice(x, 1, 1, None, 2) | m.index(x, [None, k]) | m.repeat_interleave(k)
    m.searchsorted(v.sort().values, x, right=True) | m.bucketize(0.5, v.sort().values)
    m.einsum('ij,kj->ik', x, y) | m.einsum('ij->j', [x]) | m.sym_min(2, 3) | m.sym_max(2, 3)
    x.reshape(2, 6) | x.view(-1) | x.view((4, 3)) | v.expand(2, -1) | b.permute(1, 2, 0)
    x.flip(0, 1)
    v.repeat(2, 1) | x.view_as(y) | x.reshape_as(y.T) | v.expand_as(x) | v.unfold(0, size=2, step=1)
    x.T.contiguous().stride() | x.to(m.double) | x.to(i) | x.type_as(i) | x.bool() | x.short()
    x.int() | x.long() | x.half() | x.bfloat16() | i.float() | x.double()
    x.shape | x.size() | x.size(-1) | x.dim() | x.ndim | x.numel() | x.element_size()
    x.T.stride(0) | x.sum().mT
    x[1].storage_offset() | x.T.is_contiguous() | i.is_floating_point() | x.max(1).indices
    x.tolist() | mask.T.tolist() | i[0, 0].tolist() | x.half().tolist() | x[:0].tolist()
    x[0, 0].item() | i[0, 0].item() | mask[0, 0].item() | len(x) | list(x) | 2 in i | 9 in i
    bool(x[0, 0]) | int(x[0, 0] * 9) | int(mask[0, 0]) | float(i[0, 1]) | 'abc'[k[0]]
    f'{p[0, 0]:.2f}' | m.linear(x, y) | m.linear(x, y, bias=v[:3]) | m.embedding(x, i)
    m.layer_norm(x, (4,)) | m.layer_norm(x, [4], bias=v, eps=0.1) | m.rms_norm(x, [4], weight=v)
    m.group_norm(x2, num_groups=2, bias=v) | m.native_layer_norm(x, [4], v, None, 0.1)
    m.batch_norm(x2, v, None, v, p[0], False, 0.1, 1e-5, False)
    m.instance_norm(x2, None, v, None, None, True, 0.1, 1e-5, False)
    m.native_batch_norm(x2, v, v, None, None, True, 0.1, 1e-5)
    m.native_group_norm(x1, None, None, 2, 4, 7, 2, 1e-5)
    m.scaled_dot_product_attention(c, c, c, is_causal=True, scale=0.3)
    m.scaled_dot_product_attention(b, b, b, attn_mask=x[:, :3])
    m.embedding_bag(x, i[0], k.flip(0), mode=1)[0] | m.one_hot(k) | m.one_hot(k, num_classes=4)
    m.dropout(x, 0.5, train=False) | m.native_dropout(x, 0.0, True) | m.cdist(x, y, p=1)
    m.pdist(x)
    m.convolution(x2, w2, v, [1, 2], [1, 0], [1, 1], False, [0, 0], 1)
    m.im2col(x2, [2, 2], [1, 1], [0, 1], [2, 1])
    m.col2im(b.mT, [2, 4], [2, 2], [1, 1], [0, 0], [1, 1])
    m.grid_sampler_3d(x2[:, :, None], c[:, None, ..., :3], 0, 2, False)
    m.grid_sampler_2d(x2, c[..., :2], 0, 1, True) | m.upsample_linear1d(x1, [9], True)
    m.upsample_bilinear2d(x2, [9, 4], False) | m.upsample_bicubic2d(x2, [3, 8], True)
    m.upsample_trilinear3d(x3, [3, 4, 6], False)
"""

SPATIAL = """
    m.conv#d(x#, w#) | m.conv#d(x#, w#[:, :2], v, stride=2, padding=1, dilation=2, groups=2)
    m.conv_transpose#d(x#, w#, stride=2, output_padding=1) | m.max_pool#d(x#, 2)
    m.max_pool#d_with_indices(x#, 3, stride=2, padding=1, ceil_mode=True)
    m.avg_pool#d(x#, 3, 1, padding=1, count_include_pad=False)
    m.adaptive_avg_pool#d(x#, [3] * #) | m.adaptive_max_pool#d(x#, [2] * #)
    m.upsample_nearest#d(x#, [9] * #) | m.upsample_nearest_exact#d(x#, [4] * #)
"""


def split(table):
    return re.split(r" \| |\n +", table.strip())


def as_method(call, suffix=""):
    return re.sub(r"(\w+)\(([^,)]+),? ?", rf"\2.\1{suffix}(", call, count=1)


CASES = [
    *(f"m.{call}, {as_method(call)}" for call in IN_PLACE + split(OPS)),
    *(f"{as_method(call, '_')}, x, p, i" for call in IN_PLACE),
    *split(OTHERS),
    *(case.replace("#", rank) for case in split(SPATIAL) for rank in "123"),
]


@pytest.mark.parametrize("source", CASES)
def test_matches_pytorch(source):
    check(source)


def test_every_op_has_a_case():
    tested_elsewhere = """Metrics SymInt Tensor ValuesAndIndices dtype dump_ir from_dlpack sync
        metrics reset_metrics manual_seed initial_seed get_rng_state set_rng_state
        get_num_threads set_num_threads is_alias_of numpy
        KernelProfile Profile start_profile stop_profile
        backward detach grad is_leaf no_grad requires_grad requires_grad_
        Dim ExportedFunction export_function load_npy load_safetensors save_npy save_safetensors
        map_npy map_safetensors Picture explain set_run_at_once
        cpu cuda device get_default_device is_cuda use_deterministic_algorithms
        GgufTensor load_gguf TracedFunction
        FallbackError FallbackWarning save_exported fft grouped_mm max_unpool3d"""
    covered = set(re.findall(r"\w+", " ".join([*CASES, *op_cases.CASES, tested_elsewhere])))
    functions = {n for n in tenuto.__all__ if not isinstance(getattr(tenuto, n), tenuto.dtype)}
    methods = {name for name in vars(tenuto.Tensor) if not name.startswith("_")}
    assert (functions | methods) - covered == set()


def test_gradients():
    check("x.requires_grad_(); (x * x.detach()).sum().backward(); x.grad, x.is_leaf")
    check("x.requires_grad_(); (x * 2).backward(y); x.grad = None; x.grad, (x + 1).requires_grad")
    x = tenuto.tensor([1.0, 2.0]).requires_grad_()
    with tenuto.no_grad():
        assert not (x * x).requires_grad
    assert tenuto.grad([(x * x).sum()], [x])[0].tolist() == [2, 4]


@pytest.mark.parametrize("op", ["+", "-", "*", "/", "//", "%", "**"])
def test_arithmetic_operators(op):
    check(f"x {op} p, i {op} j, j {op} 2, 2.5 {op} p, 7 {op} j, p {op} x.size(0)")
    check(f"alias = p; row = p[1]; p {op}= y; alias is p, p, row")


@pytest.mark.parametrize("op", ["&", "|", "^", "<<", ">>"])
def test_bitwise_operators(op):
    check(f"i {op} j, j {op} 2, 5 {op} i")
    check(f"alias = j; j {op}= i; alias is j, j")


@pytest.mark.parametrize("op", ["==", "!=", "<", "<=", ">", ">="])
def test_comparisons(op):
    check(f"i {op} j, i {op} 1, 1.5 {op} j, x.size(0) {op} j")


def test_other_operators():
    check("-x, +x, abs(x), ~mask, x @ y.T, v @ v, x == None, x != 'text', len({x, x, y})")


def test_a_number_over_a_tensor_rounds_as_in_pytorch():
    check("(3 / p).tolist()")


def test_numpy_scalars_are_numbers():
    check(
        "x * np.float32(2), np.float32(2) * x, i + np.int8(1), x.view(np.int64(12)), x[np.int32(1)]"
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x + x[:2], RuntimeError, "add: "),
        (lambda x: x.sum(1), IndexError, "sum: "),
        (lambda x: x.index_select(0, x + 1).tolist(), IndexError, "index_select: "),
        (lambda x: (x // x).tolist(), ZeroDivisionError, "floor_divide: "),
        (lambda x: (x.expand(2**46, 3) + 1).numpy(), MemoryError, "bytes"),
        (lambda x: bool(x), RuntimeError, "3 elements"),
        (lambda x: x + "text", TypeError, "unsupported operand"),
        (lambda x: x.add(None), TypeError, "add"),
        (lambda x: x.view(1.5), TypeError, "view"),
        (lambda x: x.softmax(), TypeError, "softmax"),
        (lambda x: tenuto.cat(x), TypeError, "cat"),
        (lambda x: tenuto.cat([x, None]), RuntimeError, "undefined"),
        (lambda x: len(x[0]), TypeError, "0-d"),
        (lambda x: iter(x[0]), TypeError, "0-d"),
        (lambda x: range(x[0].float()), TypeError, "integer"),
        (lambda x: tenuto.Tensor(), TypeError, "constructor"),
        (lambda x: tenuto.tensor([[1], [2, 3]]), RuntimeError, "differ in length"),
        (lambda x: tenuto.tensor(["text"]), TypeError, "not str"),
        (lambda x: tenuto.tensor(2**64), OverflowError, "int64"),
        (lambda x: tenuto.dump_ir(x, "unknown"), ValueError, "stage"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(tenuto.arange(3))


def test_a_list_that_contains_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(RuntimeError, match="nested"):
        tenuto.tensor(endless)
