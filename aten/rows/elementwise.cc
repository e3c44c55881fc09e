// Elementwise ops, casts and activations.

#include <cstdint>
#include <optional>
#include <string_view>

#include "aten/forms/backward.h"
#include "aten/forms/layers.h"
#include "aten/table/rows.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto::aten_ops {
namespace {

const Tensor& TensorIn(Any operand) {
  if (!operand.is_tensor()) Refuse("neither operand is a tensor");
  return operand.tensor();
}

// ATen lets a number stand for either tensor of a binary op.
template <Tensor (*kTensorFirst)(In, Any), Tensor (*kNumberFirst)(Number, In)>
Tensor Binary(Any a, Any b) {
  return a.is_tensor() ? kTensorFirst(a.tensor(), b) : kNumberFirst(a.scalar(), TensorIn(b));
}

Tensor Scaled(Any x, Number alpha) { return UnlessOne(alpha) ? TensorIn(x) * alpha : TensorIn(x); }

Tensor Add(Any a, Any b, Number alpha) {
  return a.is_tensor() ? add(a.tensor(), b, UnlessOne(alpha)) : add(Scaled(b, alpha), a);
}

Tensor Subtract(Any a, Any b, Number alpha) {
  return a.is_tensor() ? sub(a.tensor(), b, UnlessOne(alpha)) : rsub(Scaled(b, alpha), a);
}

Tensor Divide(Any a, Any b, std::optional<std::string_view> rounding) {
  if (a.is_tensor()) return div(a.tensor(), b, rounding);
  const DType dtype = ResultType(a, TensorIn(b));
  return rounding ? div(ScalarTensor(a.scalar(), dtype), b, rounding)
                  : true_divide(a.scalar(), b.tensor());
}

void AddUnary(Rows& rows) {
#define TENUTO_ROW(name) rows.Add<Tensor(In)>(#name, name);
  // clang-format off
  TENUTO_ROW(neg) TENUTO_ROW(abs) TENUTO_ROW(sign) TENUTO_ROW(reciprocal) TENUTO_ROW(sqrt)
  TENUTO_ROW(rsqrt) TENUTO_ROW(floor) TENUTO_ROW(ceil) TENUTO_ROW(trunc) TENUTO_ROW(round)
  TENUTO_ROW(frac) TENUTO_ROW(exp) TENUTO_ROW(exp2) TENUTO_ROW(expm1) TENUTO_ROW(log)
  TENUTO_ROW(log2) TENUTO_ROW(log10) TENUTO_ROW(log1p) TENUTO_ROW(sin) TENUTO_ROW(cos)
  TENUTO_ROW(tan) TENUTO_ROW(asin) TENUTO_ROW(acos) TENUTO_ROW(atan) TENUTO_ROW(sinh)
  TENUTO_ROW(cosh) TENUTO_ROW(tanh) TENUTO_ROW(asinh) TENUTO_ROW(acosh) TENUTO_ROW(atanh)
  TENUTO_ROW(erf) TENUTO_ROW(erfc) TENUTO_ROW(lgamma) TENUTO_ROW(sigmoid) TENUTO_ROW(bitwise_not)
  TENUTO_ROW(logical_not) TENUTO_ROW(isnan) TENUTO_ROW(isinf) TENUTO_ROW(isposinf)
  TENUTO_ROW(isneginf) TENUTO_ROW(signbit) TENUTO_ROW(relu) TENUTO_ROW(silu) TENUTO_ROW(mish)
  TENUTO_ROW(hardsigmoid) TENUTO_ROW(hardswish)
  rows.Add("sgn", sign);
  // clang-format on
#undef TENUTO_ROW
  rows.Add<Tensor(In, int64_t)>("round.decimals", round);
  rows.Add("nan_to_num", nan_to_num);
}

void AddBinary(Rows& rows) {
#define TENUTO_ROW(name, names) rows.Add(names, Binary<name, name>)
#define TENUTO_ROWS(name) TENUTO_ROW(name, #name ".Tensor " #name ".Scalar")
  TENUTO_ROWS(mul);
  TENUTO_ROWS(fmod);
  TENUTO_ROWS(copysign);
  TENUTO_ROWS(eq);
  TENUTO_ROWS(ne);
  TENUTO_ROWS(lt);
  TENUTO_ROWS(le);
  TENUTO_ROWS(gt);
  TENUTO_ROWS(ge);
  TENUTO_ROW(true_divide, "div.Tensor div.Scalar true_divide.Tensor");
  TENUTO_ROW(floor_divide, "floor_divide floor_divide.Scalar");
  TENUTO_ROW(remainder, "remainder.Tensor remainder.Scalar remainder.Scalar_Tensor");
  TENUTO_ROW(pow, "pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar");
  TENUTO_ROW(atan2, "atan2");
  TENUTO_ROW(hypot, "hypot");
  TENUTO_ROW(logical_and, "logical_and");
  TENUTO_ROW(logical_or, "logical_or");
  TENUTO_ROW(logical_xor, "logical_xor");
  TENUTO_ROW(bitwise_and, "bitwise_and.Tensor bitwise_and.Scalar bitwise_and.Scalar_Tensor");
  TENUTO_ROW(bitwise_or, "bitwise_or.Tensor bitwise_or.Scalar bitwise_or.Scalar_Tensor");
  TENUTO_ROW(bitwise_xor, "bitwise_xor.Tensor bitwise_xor.Scalar bitwise_xor.Scalar_Tensor");
  TENUTO_ROW(bitwise_left_shift,
             "bitwise_left_shift.Tensor bitwise_left_shift.Tensor_Scalar "
             "bitwise_left_shift.Scalar_Tensor __lshift__.Tensor __lshift__.Scalar");
  TENUTO_ROW(bitwise_right_shift,
             "bitwise_right_shift.Tensor bitwise_right_shift.Tensor_Scalar "
             "bitwise_right_shift.Scalar_Tensor __rshift__.Tensor __rshift__.Scalar");
#undef TENUTO_ROWS
#undef TENUTO_ROW
  rows.Add("add.Tensor add.Scalar", Add);
  rows.Add("sub.Tensor sub.Scalar", Subtract);
  rows.Add("rsub.Tensor rsub.Scalar", [](Any a, Any b, Number alpha) {
    return b.is_tensor() ? Subtract(b, a, alpha) : rsub(TensorIn(a), b, UnlessOne(alpha));
  });
  rows.Add("div.Tensor_mode div.Scalar_mode", Divide);
  rows.Add("minimum", minimum);
  rows.Add("maximum", maximum);
  rows.Add("fmin", fmin);
  rows.Add("fmax", fmax);
}

void AddActivations(Rows& rows) {
  rows.Add("gelu", gelu);
  rows.Add("gelu_backward", gelu_backward);
  rows.Add("silu_backward", silu_backward);
  rows.Add("sigmoid_backward", sigmoid_backward);
  rows.Add("tanh_backward", tanh_backward);
  rows.Add("leaky_relu", leaky_relu);
  rows.Add("elu", elu);
  rows.Add("softplus", softplus);
  rows.Add("hardtanh", hardtanh);
  rows.Add("threshold", threshold);
  rows.Add("threshold_backward", threshold_backward);
  rows.Add("hardshrink", hardshrink);
  rows.Add("softshrink", softshrink);
  rows.Add("hardshrink_backward softshrink_backward", shrink_backward);
  rows.Add("log_sigmoid_forward", [](In x) { return Pair(log_sigmoid(x), exp(-abs(x))); });
}

}  // namespace

void AddElementwise(Rows& rows) {
  AddUnary(rows);
  AddBinary(rows);
  AddActivations(rows);
  rows.Add("lerp.Tensor lerp.Scalar", lerp);
  rows.Add("addcmul", addcmul);
  rows.Add("prims::fma", [](In a, Any b, In c) { return c + (a * b); });
  rows.Add("addcdiv", addcdiv);
  rows.Add("clamp clamp.Tensor", clamp);
  rows.Add("clamp_min clamp_min.Tensor", clamp_min);
  rows.Add("clamp_max clamp_max.Tensor", clamp_max);
  rows.Add("where.self", where);
  rows.Add("masked_fill.Scalar masked_fill.Tensor", masked_fill);
  rows.Add("_to_copy prims::convert_element_type", [](In x, ScalarType dtype) {
    return x.dtype() == dtype ? tenuto::clone(x) : x.to(dtype);
  });
  rows.Add("copy", [](In x, Any source) {
    const Converted converted(source, x.dtype());
    return tenuto::clone((*converted).expand(SizesOf(x)));
  });
}

}  // namespace tenuto::aten_ops
