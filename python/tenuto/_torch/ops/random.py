"""Random ops. Each takes the next key of Tenuto's generator, or a traced one: see region.py."""

import tenuto as tn
from tenuto._torch.ops.table import add, add_same_named, aten

add_same_named("""
    rand rand_like randn randn_like randint randint.low randint_like randint_like.low_dtype
    randperm native_dropout bernoulli bernoulli.p
""")

add(
    {
        aten.bernoulli.Tensor: lambda x, p: tn.empty_like(x).bernoulli_(p),
        aten.exponential.default: lambda x, rate: tn.empty_like(x).exponential_(rate),
        aten.normal_functional.default: lambda x, mean, std: tn.empty_like(x).normal_(mean, std),
        aten.uniform.default: lambda x, low, high: tn.empty_like(x).uniform_(low, high),
        aten.random.default: lambda x: tn.empty_like(x).random_(),
        getattr(aten.random, "from"): lambda x, low, high: tn.empty_like(x).random_(low, high),
        aten.random.to: lambda x, high: tn.empty_like(x).random_(high),
    }
)
