"""Random ops. Each takes the next key of Tenuto's generator, or a traced one: see segment.py."""

import tenuto as tn
from tenuto import _C
from tenuto._torch.ops.table import add, add_same_named, aten

add_same_named("""
    rand rand_like randn randn_like randint randint.low randint_like randint_like.low_dtype
    randperm native_dropout
""")

add(
    {
        aten.bernoulli.default: lambda p: _C.bernoulli_like(p, p),
        aten.bernoulli.p: _C.bernoulli_like,
        aten.bernoulli.Tensor: _C.bernoulli_like,
        aten.exponential.default: _C.exponential_like,
        aten.normal_functional.default: lambda x, mean, std: tn.empty_like(x).normal_(mean, std),
        aten.uniform.default: lambda x, low, high: tn.empty_like(x).uniform_(low, high),
        aten.random.default: _C.random_like,
        getattr(aten.random, "from"): _C.random_like,
        aten.random.to: lambda x, high: _C.random_like(x, 0, high),
    }
)
