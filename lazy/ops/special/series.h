#pragma once

// What the special functions are written in. They compute in float64 and round once. No loop may
// end early, so each takes the number of terms that its worst argument needs. Every branch is
// computed for every element, and `where` picks one. All of it needs a TENUTO_OP in scope.

#include <limits>
#include <utility>

#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto {
inline namespace ops {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// 1 + r(1) x + r(1) r(2) x^2 + ... up to x^degree, where r is `ratio`.
template <typename Ratio>
Tensor PowerSeries(const Tensor& x, int degree, const Ratio& ratio) {
  absl::InlinedVector<long double, 40> coefficients = {1};
  for (int k = 1; k <= degree; ++k) {
    coefficients.push_back(coefficients.back() * ratio(static_cast<long double>(k)));
  }
  Tensor total = Constant(static_cast<double>(coefficients[degree]), x);
  for (int k = degree - 1; k >= 0; --k) {
    total = (total * x) + Constant(static_cast<double>(coefficients[k]), x);
  }
  return total;
}

// An operand in float64, after it has been rounded to the result's dtype.
inline Tensor InFloat64(const Operand& operand, DType dtype) {
  return Cast(*Converted(operand, dtype), kFloat64);
}

// `function` of `self`, with no gradient.
template <typename Function>
Tensor Evaluated(const Tensor& self, const Function& function) {
  const DType dtype = FloatType(self.dtype());
  return Cast(function(InFloat64(Detached(self), dtype)), dtype);
}

// The same with the derivative `slope`. The terms' own would be slow, and would pick up a NaN from
// a branch that was not chosen.
template <typename Function, typename Slope>
Tensor Evaluated(const Tensor& self, const Function& function, Slope slope) {
  const DType dtype = FloatType(self.dtype());
  const Tensor x = InFloat64(self, dtype);
  Tensor result = function(Detached(x));
  if (lazy::NeedsGradient(x)) {
    result = lazy::WithRule(result, {&x}, [slope](const lazy::Derivation& op, const Tensor& g) {
      return lazy::Gradients{g * slope(op.Value(0))};
    });
  }
  return Cast(std::move(result), dtype);
}

}  // namespace ops
}  // namespace tenuto
