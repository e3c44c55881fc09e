"""One line tests an op by every route: see torch/op_cases_test.py.

`m` is `tenuto` or PyTorch. `x` and `y` are [n, 4], `p` holds probabilities of that shape, `w` is
[4, 4], and `k` is n indices below 4. Each line gives a tensor or a tuple of them.
"""

CASES = [
    "m.threshold(x, 0.25, -3)",
    "m.hardshrink(x, 0.3)",
    "m.softshrink(x, lambd=0.3)",
    "m.round(x * 99, decimals=1), (x * 99).round(decimals=-1)",
    "m.isposinf(x / (y > 0)), (x / (y > 0)).isneginf()",
    "m.std_mean(x, 1, correction=0, keepdim=True)",
    "m.index_reduce(w, 0, k, x, 'amax', include_self=True)",
    "m.index_reduce(w - w.detach(), 0, k, x - x.detach(), 'amin', include_self=False)",
    "m.put(w, k * 3, x[:, 0], accumulate=True)",
    "m.binary_cross_entropy(p, y.sigmoid(), w[0].detach(), reduction='none')",
    "m.binary_cross_entropy(p, (y > 0).float())",
    "m.lstm_cell(x, [y, p], w.repeat(4, 1), w.t().repeat(4, 1), w.flatten(), -w.t().flatten())",
    "m.gru_cell(x, y, m.cat([w, -w, w.t()]), w.t().repeat(3, 1), w[:3].flatten(), w[1:].flatten())",
    "x.detach().view(m.int32) >> 3, (k * 999).view(m.uint8) + 1, (k * 257).short().view(m.half)",
    "m.addbmm(w[:2, :2], x.view(-1, 2, 2), y.view(-1, 2, 2), beta=0.5, alpha=2)",
    "m.gcd(k * 6, k + 9), m.lcm(k * 4, k - 6), m.frexp(x.detach()), m.nextafter(x, y).detach()",
    "m.gelu(x * 3), m.gelu(y * 3, approximate='tanh'), m.silu(x * 9), m.sigmoid(y), m.tanh(x)",
    "m.softmax(x, 0), m.log_softmax(y, 1), m.layer_norm(x, [4], w[0], w[1]), m.layer_norm(y, [4])",
    "m.logaddexp(x * 50, y), m.xlogy((x > 0) * x, p), m.logcumsumexp(x, 0)",
    "m.digamma(p + 0.5), m.polygamma(2, p + 1), m.erfinv(p * 1.8 - 0.9), m.i0(x)",
    "m.special.erfcx(p), m.special.log_ndtr(x), m.special.ndtri(p * 0.8 + 0.1)",
    "m.special.i0e(x), m.special.i1(x), m.special.i1e(x), m.special.zeta(p.detach() + 2, p + 1)",
    "m.median(x), m.median(x, 0), m.nanmedian(x / (y > 0) * (y > 0)), m.nanmedian(x, 1, True)",
    "m.kthvalue(x, 2), m.mode(k)[0], m.cummax(x, 0), m.cummin(y, 1), m.aminmax(x.detach(), dim=0)",
    "m.histc(p.detach(), 5, 0, 1), m.isin(k, k[:1] + 1), m.nonzero_static(x > 0, size=6)",
    "m.pixel_shuffle(x.view(-1, 4, 1, 1), 2), m.pixel_unshuffle(y.view(-1, 1, 2, 2), 2)",
    "m.max_unpool2d(x[:, :1, None, None], k.view(-1, 1, 1, 1), output_size=[2, 2])",
    "m.grid_sampler_2d(w.view(1, 1, 4, 4), x.view(1, -1, 2, 2), 0, 0, False), m.cdist(x, w, 3.0)",
    "m.multinomial(m.one_hot(k, 4).float(), 1), m.normal(x.detach(), 0.0)",
    "m.linalg.solve(w @ w.t() + m.ones_like(w).tril(), x.t()), m.linalg.inv(w @ w.t() + w.exp())",
    "m.linalg.solve_triangular(w.abs() + 2, x, upper=True, left=False), m.linalg.det(w / 2)",
    "m.linalg.slogdet(w), m.linalg.det(w.t()), m.linalg.matrix_exp(w / 4)",
    "m.linalg.vector_norm(x, 3, 1), m.linalg.vector_norm(y, keepdim=True)",
    "m.linalg.cholesky(w @ w.t() + x.t() @ x), m.linalg.eigvalsh(w + w.t()), m.linalg.svdvals(w)",
]
