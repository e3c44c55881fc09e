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
]
