"""What random programs are made of. A template is Python with these fields:

    {x} {y}  any two tensors                  {d} {e}  dimensions of x
    {r}      x as moderate, finite floats     {k}      1, 2 or 3
    {p}      weights, whose sizes follow ";"  {t} {f} {i}  any dtype, a float one, an integer one

`m` is the library under test, and vocabulary.py has the other names. A template that names `torch`
or `F`, or a method that only PyTorch has, is left out of programs for Tenuto's own API.
"""


def _split(table):
    return [part.strip() for line in table.strip().splitlines() for part in line.split(" | ")]


# Every bit must agree. Nothing is divided by -1, since eager crashes on the least int64.
EXACT = _split("""
    {x} + {y} | {x} - {y} | {x} * {y} | {x} * {k} | {k} - {x} | {x} + 0.5 | {x} / 4 | {x} / {y}
    {x} < {y} | {x} == {k} | {x} >= 0.5 | {x} // 3 | {x} % -3 | {x} & {y} | {x} ^ {k} | ~{x} | -{x}
    {x} >> {k} | {x}.abs() | {x}.clamp(-2, {k}) | {x}.floor() | {x}.sign() | {x}.isnan()
    m.where({x} > 0, {x}, {y}) | {x}.masked_fill({y} > 1, {k}) | m.logical_or({x}, {y})
    tame({x}).to({t}) | tame(m.maximum({x}, {y})) | m.zeros_like({x}) | {x}.clone()
    {x}.transpose({d}, {e}) | {x}.unsqueeze({d}) | {x}.movedim({d}, 0)[1:] | {x}[..., ::2]
    {x}[..., : -{k}] | {x}.select({d}, -1) | {x}.reshape(-1) | {x}.contiguous() | {x}.flip({d})
    {x}.diagonal(0, 0, -1) | {x}.expand({k}, *{x}.shape) | {x}.unfold({d}, 2, {k})
    {x}.chunk(2, {d})[-1] | {x}.roll({k}, {d}) | {x}.tril({k}) | {x}.repeat_interleave(2, {d})
    m.cat([{x}, {y}, {x}], {d}) | m.stack([{x}, {x} * 2], {d}) | m.pad({x}, [{k}, -1])
    tame({x}).sum({d}) | tame({x}).sum() | tame({x}).sum({d}, True) - {x} | {x}.any({d})
    tame({x}).amax({d}) | tame({x}).argmin({d}) | tame({x}).cumsum({d})
    tame({x}).sort(dim={d}, stable=True)[1] | small({x}) @ small({y}).transpose(-1, -2)
    m.conv1d(small({x})[:, None], small({y})[:2, None, :2], padding={k})
    m.conv_transpose1d(small({x})[:, None], small({y})[:1, None, :3], stride={k})
    m.max_pool1d(small({x}), 2, {k}) | m.max_pool2d_with_indices(small({x}), 2, 1, 1)[1]
    m.avg_pool1d(small({x}), 2, {k}) | F.interpolate(small({x}), scale_factor={k})
    m.im2col(small({x}), [2, 2], [1, 1], [1, 1], [1, 1]) | m.pad(small({x}), [1, {k}], "reflect")
    m.einsum("...i,...j->...ji", small({x}), small({y})) | m.linear(small({x}), small({y}))
    {x} << {k} | {x} != {y} | {x} <= -1 | {x} * -1.5 | {x} + 300 | {x}.fmod({k}) | {x}.square()
    m.div({x}, -1 - {k}, rounding_mode="trunc") | tame({x}) // {y}.bool().logical_or({y} == 0)
    {x}.round() | {x}.ceil() | {x}.trunc() | {x}.reciprocal() | {x}.nan_to_num() | {x}.isinf()
    {x}.bool() | {x}.double() | {x}.half() | {x}.bfloat16() | {x}.logical_xor({y}) | {x}.all({d})
    m.where({y} < 0, {k}, {x}) | tame(m.fmin({x}, {y})) | tame({x}).clamp(min=tame({y}))
    {x}.isclose({x}.flip({d})) | {x}.count_nonzero({d}) | tame({x}).max({d})[1] | {x}.triu(-{k})
    {x}.squeeze() | {x}.flatten({d}) | {x}.unflatten({d}, (1, -1)) | {x}.split({k}, {d})[0] | {x}.mT
    {x}.unbind({d})[-1] | {x}.narrow({d}, 1, {k}) | {x}.repeat(*[{k}] * {x}.dim()) | {x}.detach()
    {x}.index_select({d}, index({y}, {x}, {d}).flatten()[:9]) | tame({x}).topk({k}, {d})[0]
    {x}.clone().slice_scatter({x}.narrow({d}, 0, 1), {d}, -1)
    {x}.masked_scatter({x} > 0, {x}.flip({d}))
    tame({x}).scatter_reduce({d}, index({x}, {x}, {d}), tame({x}), "amin", include_self=False)
    tame({x}).unique() | index({x}, {x}, 0).flatten().bincount() | small({x}).sign().cumprod({d})
    m.bucketize(small({x}), small({y}).flatten().sort()[0]) | m.one_hot(index({x}, {x}, 0))
    {x}[{x} > 0] | {x}.nonzero() | {x}[index({y}, {x}, 0)] | {x}.gather({d}, index({x}, {x}, {d}))
    tame({x}).scatter_add({d}, index({x}, {x}, {d}), tame({x})) | through_the_host({x})
    {x} * 0.1 | {x} / 3 | {x} - 0.3 | {x} > 2.3 | m.where({x} > 1, {x}, 0.1) | {x}.clamp(-0.3, 2.7)
    {x} * {x}.size({d}) | {x} / ({x}.size({d}) + 2) | m.full_like({x}, 1.1) | {x}.isclose({x} + 1)
    torch.full({x}.shape, 0.1, device={x}.device) | torch.ones({k}, device={x}.device) / 3
    torch.arange(0, {x}.size({d}), 0.5, device={x}.device)[:200]
    whole({x}).view({i}) | {x}.nan_to_num().view({i})
    torch._neg_view({x}) if {x}.dtype != b8 else {x}.clone()
""")

# Exact too: comparisons with a number that the dtype cannot hold, and their gradients. The sign
# of a zero from softshrink depends on eager's lane, and adding 0 drops it.
_BOUNDED = _split("""
    m.hardtanh(w, -0.3, 0.7) | F.threshold(w, 0.1, 5.0) | F.threshold(w, 0.3, -1.0) | m.relu(w)
    w.clamp(-0.3, 0.7) | w.clamp_min(0.1) | F.hardshrink(w, 0.3) | F.softshrink(w, 0.3) + 0
    F.softshrink(w, 0.7) + 0 | m.where(w >= 0.3, w, 0.1) | m.relu6(w * 10)
    w.masked_fill(w == 0.1, 2)
""")
EXACT += [f"(lambda w: {body})(tenths({{x}}, {{f}}))" for body in _BOUNDED[::2]]
EXACT += [f"slope(lambda w: {body}, tenths({{x}}, {{f}}))" for body in _BOUNDED]

# Gradients of small whole numbers in float64 are exact, so these show who wins a tie.
EXACT += [
    f"slope(lambda w: {body}, small({{x}}).double())"
    for body in _split("""
        (w.transpose({d}, {e}).cumsum(0) ** 2).flip({d}) | w[w > 0] * 2
        (w * small({y})).relu()[..., ::{k}] * w.sum() | w.max({d})[0] * w.abs().sum({d})
        w @ small({y}).double().transpose(-1, -2) | m.pad(w, [{k}, -1]) ** 3
        w.gather({d}, index({x}, {x}, {d})) * w.unfold({d}, 1, 1)[..., 0]
        m.cat([w, w.roll({k}, {e})], {d}).tril().clamp(1, 2).sort(stable=True)[0]
        w.clone().mul_(2)[1:].add_(w[:1]) ** 2 | m.max_pool1d(w, 2, 1)
        w.clamp(w.flip({d}), w.roll(1, {e})) | w.clamp(max=w.flip({d})) | m.fmax(w, w.flip({d}))
        m.minimum(w, w.roll({k}, {d})) | (w - 1).abs() | w.amin({d}) | w[..., :9].prod(-1)
    """)
]

# Each gives one bool, which says whether the same random numbers came again.
REPLAYS = _split("""
    draws_again(lambda: m.rand_like({r})) | draws_again(lambda: m.dropout({r}, 0.5, True))
    draws_again(lambda: m.randn_like({r}) + m.randint_like({r}, 9))
    draws_again(lambda: torch.multinomial(torch.ones(50, device={x}.device), 9))
    draws_again(lambda: torch.poisson(torch.ones_like({r}, dtype=f32)))
    checkpoint_draws_again(lambda w: F.dropout(w.relu()), {r}, {k} > 1)
    checkpoint_draws_again(lambda w: w * torch.rand_like(w), {r}, {k} > 1)
""")

WRITES = _split("""
    {x}.add_({k}) | {x}.mul_({y}.clone()) | {x}.copy_(tame({y})) | {x}.zero_() | {x}[..., ::2] = {k}
    {x}[{x} > 0] = {k} | {x}.clamp_(max={k}) | {x}.transpose({d}, {e})[0] += 1 | {x}.unsqueeze_({d})
    {x}.masked_fill_({y} > 0, {k}) | {x}.transpose_({d}, {e}) | {x}.tril_() | {x}.sub_({y}.clone())
    {x}.index_fill_({d}, index({y}, {x}, {d}).flatten(), {k}) | {x}.neg_() | sync()
    {x}.diagonal().fill_({k}) | {x}.add_({y}.flip(0)) | whole({x}).view({f}).fill_({k})
    torch.add({y}.clone(), {k}, out={x}) if {x}.shape == {y}.shape else None
    {x}.transpose({d}, {e}).reshape(-1).fill_({k})
    whole({x}).view(u8)[..., 4:8].view({f}).copy_(whole({x}).view(i32)[..., :1].fill_({k}).clone())
""")

# For programs with arrays that NumPy shares with the library, and writes to behind its back.
SHARED_VALUES = _split("""
    borrowed({x}) | lent({x}) | uploaded({x}) | {x} + array_like({x}) | {x} == array_like({x})
    slope(lambda w: (w * operand({x}), overwrite_arrays({k}))[0], small({x}).double())
""")
SHARED_WRITES = ["overwrite_arrays({k})"]

_FUNCTIONS = """
    sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh
    acosh atanh erf erfc lgamma sigmoid
"""
# Each element of the result is judged alone.
POINTWISE = [f"m.{name}({{x}})" for name in _FUNCTIONS.split()] + _split("""
    m.atan2({x}, {y}) | m.hypot({r}, {r}.flip({d})) | {x}.abs() ** 0.3 | 1.7 ** {r}
    torch.xlogy({x}, {r}) | torch.logaddexp({r}, {r}.flip({d})) | torch.deg2rad({x})
""")

# These are judged as a whole. The generator also takes their gradients, by {r} or by {p}.
INEXACT = _split("""
    {r}.sum({d}) | {r}.abs().sum() | {r}.mean({d}) | {r}.abs().cumsum({d}) | {r}.var({d})
    {r}.std({d}) | {r}.logsumexp({d}) | ({r} / 64 + 1).prod({d}) | ({r} / 64 + 1).cumprod({d})
    {r}.softmax({d}) | {r}.log_softmax({d}) | {r}.amax({d}) | {r} * {p} ; {r}.shape[-1:]
    {r}.norm(dim={d}) | {r}.nansum({d}) | F.normalize({r}, dim={d}) | {r}.renorm(2, {d}, 1.5)
    m.gelu({r}) | m.silu({r}) | m.mish({r}) | m.elu({r}) | m.softplus({r}) | m.logsigmoid({r})
    m.hardswish({r}) | m.hardsigmoid({r}) | m.leaky_relu({r}, 0.1) | {r}.tanh() | {r}.sigmoid()
    F.glu({r}, {d}) | F.celu({r}, 0.7) | F.prelu({r}, {p}) ; [1] | {r}.lerp({r}.flip({d}), 0.3)
    {r}.addcmul({r}, {p}, value=0.3) ; {r}.shape[-1:] | {r}.expand(300, *{r}.shape)[..., :2].sum(0)
    {r}.abs() @ {p}.abs() ; [{r}.size(-1), {k}] | m.linear({r}, {p}, {p}[:, 0]) ; [5, {r}.size(-1)]
    m.conv1d(signal({r}), {p}, {p}[:, 0, 0], {k}, 1) ; [2, signal({r}).size(1), 3]
    m.conv_transpose1d(signal({r}), {p}, None, {k}) ; [signal({r}).size(1), 2, 3]
    m.scaled_dot_product_attention({p}, image({r}), image({r})) ; image({r})[:, :, :3].shape
    m.scaled_dot_product_attention(*grouped({r}), is_causal=True, enable_gqa=True)
    m.scaled_dot_product_attention(*grouped({r}), rows({r}).t()[:1] > {k} - 2, enable_gqa=True)
    m.layer_norm({r}, {r}.shape[-1:], {p}, {p}) ; {r}.shape[-1:] | m.layer_norm({r}, {r}.shape)
    m.layer_norm({r} + 50, {r}.shape[-1:], {p}) ; {r}.shape[-1:]
    m.layer_norm(m.linear({r}, {p}), [5], {p}[:, 0], {p}[:, 0]) ; [5, {r}.size(-1)]
    m.rms_norm({r}, {r}.shape[-1:], {p}, 1e-6) ; {r}.shape[-1:]
    m.group_norm({r}, 1, {p}, {p}) ; {r}.shape[1:2]
    m.group_norm({r} + 50, 1, {p}) ; {r}.shape[1:2]
    m.batch_norm({r}, {p}, {p}, None, None, True, 0.1, 1e-5, False) ; {r}.shape[1:2]
    m.batch_norm({r} + 50, {p}, None, *running({p}), True, 0.1, 1e-5, False) ; {r}.shape[1:2]
    m.batch_norm({r}, {p}, {p}, *running({p}), False, 0.1, 1e-5, False) ; {r}.shape[1:2]
    m.instance_norm(signal({r}), {p}, {p}, None, None, True, 0.1, 1e-5, False) ; {r}.shape[:1]
    m.cross_entropy(rows({r}), labels({r}))
    m.cross_entropy(rows({r}), labels({r}), reduction="sum")
    m.cross_entropy(rows({r}), labels({r}), {p}.detach().abs() + 1) ; {r}.shape[-1:]
    m.cross_entropy(rows({r}), labels({r}), label_smoothing=0.1)
    m.nll_loss(-rows({r}).abs() * 64, labels({r})) | m.mse_loss({r} * 8, {p}) ; {r}.shape
    F.l1_loss({r}, {p}) ; {r}.shape | F.smooth_l1_loss({r}, {p}, beta=0.3) ; {r}.shape
    F.huber_loss({r}, {p}, delta=0.7) ; {r}.shape | F.soft_margin_loss({r}, {p}.sign()) ; {r}.shape
    F.binary_cross_entropy_with_logits({r}, {p}.detach().abs()) ; {r}.shape
    F.binary_cross_entropy(({r} / 4).sigmoid(), {p}.detach().abs() / 2) ; {r}.shape
    {r}.index_add({d}, crowded({r}, {d}), {r}.abs())
    {r}.scatter_add({d}, crowded_like({r}, {d}), {r}.abs())
    {r}.scatter_reduce({d}, crowded_like({r}, {d}), {r}.abs(), "mean")
    {r}.scatter_reduce({d}, crowded_like({r}, {d}), {r} / 64 + 1, "prod")
    {r}.index_reduce({d}, crowded({r}, {d}), {r}.abs(), "mean")
    {r}.index_put((crowded({r}, 0),), {r}.abs(), accumulate=True) | {r}[crowded({r}, 0)]
    {r}.index_select({d}, crowded({r}, {d})) | {r}.gather({d}, crowded_like({r}, {d}))
    m.embedding(rows({r}), crowded(rows({r}), 0)) | {r}.take(crowded({r}.flatten(), 0))
    crowded({r}.flatten(), 0).bincount({r}.detach().flatten().abs()).double()
    {r}.flatten()[:400].unfold(0, 70, 1) | m.pad(signal({r})[:, :2], [0, 700], "replicate")
    m.avg_pool1d(signal({r}), 9, {k}, 4) | m.adaptive_avg_pool1d(signal({r}), {k})
    m.adaptive_avg_pool2d(image({r}), [{k}, 2]) | m.max_pool1d(signal({r})[:, :2], 301, 1, 150)
    m.upsample_nearest1d(signal({r})[:, :2, :{k}], [900])
    m.upsample_bilinear2d(image({r})[:, :2, :3, :3], [40, 31], {k} > 1)
    m.col2im(signal({r})[:, :1].expand(1, 9, -1), [1, signal({r}).size(2) + 8], [1, 9], *PLAIN)
""")

# An expression, and after ";" what must hold for each element of its result `v`.
RANDOM = _split("""
    m.rand_like({r}) ; (v >= 0) & (v < 1) | m.randn_like({r}) ; v.abs() < 9
    m.empty_like({r}).uniform_({k}, {k} + 1) ; (v >= {k}) & (v < {k} + 1)
    m.empty_like({r}).uniform_() ; (v >= 0) & (v < 1)
    m.empty_like({r}).normal_({k}) ; v.abs() < 12
    m.randint_like({r}, -{k}, 5) ; (v >= -{k}) & (v < 5) & (v == v.round())
    m.randint_like(whole({x}), {k} + 1) ; (v >= 0) & (v <= {k})
    m.dropout(m.ones_like({r}), 0.75, True) ; v * (v - 4) == 0
    F.dropout2d(torch.ones_like({r}).reshape(1, -1, 1, 1)) ; v * (v - 2) == 0
    torch.empty_like({r}).bernoulli_() ; v == v * v | torch.bernoulli({r}.sigmoid()) ; v == v * v
    torch.empty_like({r}).exponential_() ; (v >= 0) & (v < 50)
    torch.randperm({x}.numel(), device={x}.device) ; v.sort()[0] == torch.arange(len(v))
""")

# Eager refuses these for some values, which only running them can show.
RISKS = _split("""
    {x}.index_select({d}, small({y}).flatten()[:9].long() * 2)
    whole({x}) // whole({y})[..., :1] ** 2
    {x}.gather({d}, small({x}).long() - 1) | {x}.scatter({d}, small({x}).long() * 3, {k})
    {x}.index_add({d}, crowded({x}, {d}) - 1, {x}) | {x}.take(small({y}).long() * -9)
    whole({x}) % small({x}).long() | m.one_hot(small({x}).long(), {k})
    (small({x}).long() - 1).bincount()
    m.embedding(rows({r}), small({y}).flatten()[:9].long() - 1)
    {x}[small({y}).flatten()[:9].long() * 2]
    m.cross_entropy(rows({r}), labels({r}) + {k}) | m.nll_loss(rows({r}), labels({r}) - {k})
    torch.bernoulli({r}) | F.binary_cross_entropy({r}.sigmoid(), {r})
    m.dropout({r}, 0.6 * {k}, True)
    F.binary_cross_entropy({r}, {r}.sigmoid()) | m.empty_like({r}).uniform_({k}, 2)
    m.empty_like({r}).normal_(0, 2 - {k}) | m.randint_like({r}, {k}, 2) | whole({x}) ** (1 - {k})
    {x}.repeat_interleave(crowded({x}, {d}) - 1, {d})
    {x}.masked_scatter({x} > 0, {x}.flatten()[:2])
""")
