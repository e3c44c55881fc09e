"""Elementwise ops, casts and activations."""

import tenuto as tn
from tenuto import _C
from tenuto._torch.ops.table import add, add_same_named, aten, lowers, prims
from tenuto._torch.ops.values import Number, Operand, as_tensor, sizes_of, unless_one

add_same_named("""
    neg abs sign reciprocal sqrt rsqrt floor ceil trunc round frac exp exp2 expm1 log log2 log10
    log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc lgamma sigmoid
    bitwise_not logical_not logical_and logical_or logical_xor isnan isinf signbit nan_to_num
    mul.Tensor mul.Scalar div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode true_divide.Tensor
    floor_divide floor_divide.Scalar remainder.Tensor remainder.Scalar remainder.Scalar_Tensor
    fmod.Tensor fmod.Scalar pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar atan2 hypot
    copysign.Tensor copysign.Scalar minimum maximum fmin fmax lerp.Tensor lerp.Scalar
    addcmul addcdiv eq.Tensor eq.Scalar ne.Tensor ne.Scalar lt.Tensor lt.Scalar
    le.Tensor le.Scalar gt.Tensor gt.Scalar ge.Tensor ge.Scalar
    bitwise_and.Tensor bitwise_and.Scalar bitwise_and.Scalar_Tensor
    bitwise_or.Tensor bitwise_or.Scalar bitwise_or.Scalar_Tensor
    bitwise_xor.Tensor bitwise_xor.Scalar bitwise_xor.Scalar_Tensor
    bitwise_left_shift.Tensor bitwise_left_shift.Tensor_Scalar bitwise_left_shift.Scalar_Tensor
    bitwise_right_shift.Tensor bitwise_right_shift.Tensor_Scalar bitwise_right_shift.Scalar_Tensor
    clamp clamp.Tensor clamp_min clamp_min.Tensor clamp_max clamp_max.Tensor
    where.self masked_fill.Scalar masked_fill.Tensor
    relu gelu silu mish leaky_relu softplus hardtanh hardsigmoid hardswish
    threshold threshold_backward hardshrink softshrink isposinf isneginf round.decimals
""")

add(
    {
        aten.__lshift__.Scalar: tn.bitwise_left_shift,
        aten.__lshift__.Tensor: tn.bitwise_left_shift,
        aten.__rshift__.Scalar: tn.bitwise_right_shift,
        aten.__rshift__.Tensor: tn.bitwise_right_shift,
        aten.elu.default: lambda x, alpha, scale, input_scale: tn.elu(
            x, alpha, scale=scale, input_scale=input_scale
        ),
        aten.hardshrink_backward.default: _C.aten_shrink_backward,
        aten.softshrink_backward.default: _C.aten_shrink_backward,
        aten.sgn.default: tn.sign,
        aten.log_sigmoid_forward.default: lambda x: (
            tn.logsigmoid(x),
            lambda: tn.exp(-tn.abs(x)),
        ),
    }
)


@lowers(aten.add.Tensor, aten.add.Scalar)
def _add(a: Operand, b: Operand, alpha: Number) -> tn.Tensor:
    if isinstance(a, tn.Tensor):
        return tn.add(a, b, alpha=unless_one(alpha))
    return tn.add(_scaled(b, alpha), a)


@lowers(aten.sub.Tensor, aten.sub.Scalar)
def _sub(a: Operand, b: Operand, alpha: Number) -> tn.Tensor:
    if isinstance(a, tn.Tensor):
        return tn.sub(a, b, alpha=unless_one(alpha))
    return tn.rsub(_scaled(b, alpha), a)


@lowers(aten.rsub.Tensor, aten.rsub.Scalar)
def _rsub(a: Operand, b: Operand, alpha: Number) -> tn.Tensor:
    return (
        _sub(b, a, alpha)
        if isinstance(b, tn.Tensor)
        else tn.rsub(_tensor(a), b, alpha=unless_one(alpha))
    )


def _tensor(x: Operand) -> tn.Tensor:
    if not isinstance(x, tn.Tensor):
        raise TypeError("neither operand is a tensor")
    return x


def _scaled(x: Operand, alpha: Number) -> tn.Tensor:
    return _tensor(x) if unless_one(alpha) is None else _tensor(x) * alpha


@lowers(aten._to_copy.default, prims.convert_element_type.default)
def _cast(x: tn.Tensor, dtype: tn.dtype) -> tn.Tensor:
    return x.clone() if x.dtype == dtype else x.to(dtype)


@lowers(aten.copy.default)
def _copy(x: tn.Tensor, source: Operand) -> tn.Tensor:
    return as_tensor(source, x.dtype).expand(sizes_of(x)).clone()
