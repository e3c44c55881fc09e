"""Random ops whose key arrives as a tensor, so that one program gives new numbers on each call.

The library's own random ops fix their key when they are recorded. These hash each element's
position with SplitMix64, in int64 arithmetic that wraps.
"""

import math

import tenuto as tn
from tenuto._torch.fallback import Unsupported
from tenuto._torch.ops.table import add, aten, lowers
from tenuto._torch.ops.values import Operand, Size, compute_type, known, sizes_of, widened

_SIGNIFICAND_BITS = {tn.float16: 11, tn.bfloat16: 8, tn.float32: 24, tn.float64: 53}
_GOLDEN_RATIO, _FIRST_FACTOR, _SECOND_FACTOR = (
    word - 2**64 for word in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


def _top(word: tn.Tensor, bits: int) -> tn.Tensor:
    return (word >> (64 - bits)) & ((1 << bits) - 1)


def _scramble(word: tn.Tensor) -> tn.Tensor:
    word = (word ^ _top(word, 34)) * _FIRST_FACTOR
    word = (word ^ _top(word, 37)) * _SECOND_FACTOR
    return word ^ _top(word, 33)


def _bits(key: tn.Tensor, sizes: list[Size]) -> tn.Tensor:
    positions = tn.arange(tn.empty(sizes).numel()).reshape(sizes)
    return _scramble(positions * _GOLDEN_RATIO + _scramble(key))


@lowers(aten.rand.default, is_random=True)
def _rand(key: tn.Tensor, sizes: list[Size], dtype: tn.dtype) -> tn.Tensor:
    if dtype not in _SIGNIFICAND_BITS:
        raise Unsupported(f"{dtype} is not a float")
    bits = _SIGNIFICAND_BITS[dtype]  # no more than it holds exactly, so that nothing rounds to 1
    return (_top(_bits(key, sizes), bits).to(compute_type(dtype)) * 2.0**-bits).to(dtype)


@lowers(aten.randn.default, is_random=True)
def _randn(key: tn.Tensor, sizes: list[Size], dtype: tn.dtype) -> tn.Tensor:
    """Box and Muller's transform."""
    wide = compute_type(dtype)
    radius = tn.sqrt(tn.log(1 - _rand(key, sizes, wide)) * -2)
    return (radius * tn.cos(_rand(~key, sizes, wide) * math.tau)).to(dtype)


@lowers(aten.randint.low, is_random=True)
def _randint(
    key: tn.Tensor, low: Size, high: Size, sizes: list[Size], dtype: tn.dtype
) -> tn.Tensor:
    count = known(high - low)
    if count is not None and not 0 < count <= 2**48:
        raise Unsupported("the range must hold from 1 to 2^48 integers")
    for bound in (low, high - 1):
        tn.full([], bound, dtype=dtype)  # raises if the dtype cannot hold it
    return (_top(_bits(key, sizes), 63) % (high - low) + low).to(dtype)


def _draws_below(key: tn.Tensor, x: tn.Tensor, p: Operand) -> tn.Tensor:
    if isinstance(p, float | int) and not 0 <= p <= 1:
        raise ValueError(f"a probability must be in [0, 1], not {p}")
    is_double = isinstance(p, tn.Tensor) and p.dtype == tn.float64
    return _rand(key, sizes_of(x), tn.float64 if is_double else tn.float32) < p


@lowers(aten.bernoulli.default, aten.bernoulli.p, aten.bernoulli.Tensor, is_random=True)
def _bernoulli(key: tn.Tensor, x: tn.Tensor, p: Operand | None = None) -> tn.Tensor:
    return _draws_below(key, x, x if p is None else p).to(x.dtype)


@lowers(aten.native_dropout.default, is_random=True)
def _dropout(
    key: tn.Tensor, x: tn.Tensor, p: float, train: bool | None
) -> tuple[tn.Tensor, tn.Tensor]:
    if train is False:
        return x.clone(), tn.ones_like(x, dtype=tn.bool)
    is_kept = _draws_below(key, x, 1 - p)
    return x * is_kept * (0.0 if p == 1 else 1 / (1 - p)), is_kept


@lowers(aten.uniform.default, is_random=True)
def _uniform(key: tn.Tensor, x: tn.Tensor, low: float, high: float) -> tn.Tensor:
    if not low <= high:
        raise ValueError(f"the range from {low} to {high} is empty")
    return (widened(_rand(key, sizes_of(x), x.dtype)) * (high - low) + low).to(x.dtype)


@lowers(aten.normal_functional.default, is_random=True)
def _normal(key: tn.Tensor, x: tn.Tensor, mean: float, deviation: float) -> tn.Tensor:
    if not deviation >= 0:
        raise ValueError(f"the standard deviation {deviation} is negative")
    return (_randn(key, sizes_of(x), compute_type(x.dtype)) * deviation + mean).to(x.dtype)


@lowers(aten.exponential.default, is_random=True)
def _exponential(key: tn.Tensor, x: tn.Tensor, rate: float) -> tn.Tensor:
    if not rate > 0:
        raise ValueError(f"the rate {rate} is not positive")
    return (tn.log1p(-_rand(key, sizes_of(x), tn.float64)) / -rate).to(x.dtype)


add(
    {
        getattr(aten.random, "from"): lambda key, x, low, high: _randint(
            key, low, high, sizes_of(x), x.dtype
        ),
        aten.random.to: lambda key, x, high: _randint(key, 0, high, sizes_of(x), x.dtype),
        aten.rand_like.default: lambda key, x, dtype: _rand(key, sizes_of(x), dtype),
        aten.randn_like.default: lambda key, x, dtype: _randn(key, sizes_of(x), dtype),
        aten.randint.default: lambda key, high, sizes, dtype: _randint(key, 0, high, sizes, dtype),
        aten.randint_like.default: lambda key, x, high, dtype: _randint(
            key, 0, high, sizes_of(x), dtype
        ),
        aten.randint_like.low_dtype: lambda key, x, low, high, dtype: _randint(
            key, low, high, sizes_of(x), dtype
        ),
        aten.randperm.default: lambda key, n, dtype: tn.argsort(_bits(key, [n])).to(dtype),
    },
    is_random=True,
)
