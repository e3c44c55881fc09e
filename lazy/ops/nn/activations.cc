// Activations. A half type is widened to float32 and rounded once, at the end.

#include <cstdint>
#include <numbers>
#include <string_view>

#include "lazy/ops/support/common.h"

namespace tenuto {
namespace {

Tensor WidenFloat(const Tensor& x) {
  RequireDtype(x.dtype(), ir::kFloats);
  return Widen(x);
}

// `limited` is x between its bounds. At them, as in eager, the gradient is zero. Eager compares a
// half type with the bounds in float32.
Tensor FlatAtBounds(const Tensor& limited, const Tensor& x, const Scalar& low, const Scalar& high) {
  return DifferentiatedAs(limited, [&] {
    const Tensor wide = Widen(x);
    return where((wide <= low) | (wide >= high), Constant(0, x), x);
  });
}

Tensor Relu6(const Tensor& x) { return FlatAtBounds(minimum(relu(x), Constant(6, x)), x, 0, 6); }

// Where exp overflows, the gradient through it would be zero times infinity.
Tensor LogOfOnePlusExp(const Tensor& x) {
  return DifferentiatedAs(log1p(exp(x)), [&] { return -log_sigmoid(-x); });
}

Tensor Erf(const Tensor& x) { return erf(x * Constant(std::numbers::sqrt2 / 2, x)); }

Tensor ErfByTanh(const Tensor& x) {
  const Tensor cubic = x + (x * x * x * Constant(0.044715, x));
  return tanh(cubic * Constant(std::numbers::sqrt2 * std::numbers::inv_sqrtpi, x));
}

}  // namespace

Tensor relu(const Tensor& self) {
  TENUTO_OP("relu");
  RequireDtype(self.dtype(), ir::kNumbers);
  const Tensor zero = Constant(0, self);
  return DifferentiatedAs(Apply(aten::maximum, self, zero),
                          [&] { return where(self <= zero, zero, self); });
}

Tensor relu6(const Tensor& self) {
  TENUTO_OP("relu6");
  return Relu6(self);
}

Tensor gelu(const Tensor& self, std::string_view approximate) {
  TENUTO_OP("gelu");
  if (approximate != "none" && approximate != "tanh") {
    Fail("approximate must be 'none' or 'tanh', not '", approximate, "'");
  }
  const Tensor x = WidenFloat(self);
  const Tensor gate = (approximate == "none" ? Erf(x) : ErfByTanh(x)) + Constant(1, x);
  return Cast(x * Constant(0.5, x) * gate, self.dtype());
}

Tensor silu(const Tensor& self) {
  TENUTO_OP("silu");
  const Tensor x = WidenFloat(self);
  return Cast(x * sigmoid(x), self.dtype());
}

Tensor mish(const Tensor& self) {
  TENUTO_OP("mish");
  const Tensor x = WidenFloat(self);
  return Cast(x * tanh(LogOfOnePlusExp(x)), self.dtype());
}

Tensor leaky_relu(const Tensor& self, const Scalar& negative_slope) {
  TENUTO_OP("leaky_relu");
  const Tensor x = WidenFloat(self);
  return Cast(where(x > Constant(0, x), x, x * negative_slope), self.dtype());
}

Tensor elu(const Tensor& self, const Scalar& alpha, const Scalar& scale,
           const Scalar& input_scale) {
  TENUTO_OP("elu");
  const Tensor x = WidenFloat(self);
  const Tensor is_positive = x > Constant(0, x);
  const Tensor negative = expm1(where(is_positive, Constant(0, x), x) * input_scale);
  return Cast(where(is_positive, x * scale, negative * (alpha.toDouble() * scale.toDouble())),
              self.dtype());
}

Tensor selu(const Tensor& self) {
  TENUTO_OP("selu");
  return elu(self, /*alpha=*/1.6732632423543772, /*scale=*/1.0507009873554805);
}

Tensor softplus(const Tensor& self, const Scalar& beta, const Scalar& threshold) {
  TENUTO_OP("softplus");
  const Tensor x = WidenFloat(self);
  const Tensor scaled = x * beta;
  return Cast(where(scaled > threshold, x, LogOfOnePlusExp(scaled) / beta), self.dtype());
}

Tensor log_sigmoid(const Tensor& self) {
  TENUTO_OP("log_sigmoid");
  const Tensor x = WidenFloat(self);
  return Cast(minimum(Constant(0, x), x) - log1p(exp(-abs(x))), self.dtype());
}

Tensor hardtanh(const Tensor& self, const Scalar& min_val, const Scalar& max_val) {
  TENUTO_OP("hardtanh");
  RequireDtype(self.dtype(), ir::kNumbers);
  if (self.is_floating_point()) {
    return FlatAtBounds(clamp(self, min_val, max_val), self, min_val, max_val);
  }
  // The bounds do not promote an integer tensor.
  const int64_t low = min_val.toLong();
  const int64_t high = max_val.toLong();
  if (self.dtype() == kUInt8 && (low < 0 || high < 0)) Fail("uint8 cannot have a negative bound");
  return clamp(self, low, high);
}

Tensor hardsigmoid(const Tensor& self) {
  TENUTO_OP("hardsigmoid");
  const Tensor x = WidenFloat(self);
  return Cast(Relu6(x + Constant(3, x)) / Constant(6, x), self.dtype());
}

Tensor hardswish(const Tensor& self) {
  TENUTO_OP("hardswish");
  const Tensor x = WidenFloat(self);
  return Cast(x * Relu6(x + Constant(3, x)) / Constant(6, x), self.dtype());
}

}  // namespace tenuto
