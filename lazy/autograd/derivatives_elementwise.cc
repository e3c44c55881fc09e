// The derivatives of the elementwise primitives: g is the result's gradient, x and y the operands.

#include <algorithm>
#include <cstddef>
#include <numbers>

#include "lazy/autograd/derivatives.h"
#include "lazy/ops/support/common.h"

namespace tenuto::lazy {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::pi;

// Reflected to 1/2 or more, stepped up by 10, and then the asymptotic series.
Tensor Digamma(const Tensor& narrow) {
  const Tensor x = Cast(narrow, kFloat64);
  const Tensor is_reflected = x < 0.5;
  Tensor z = where(is_reflected, 1 - x, x);
  Tensor total = where(is_reflected, -pi / tan(pi * (x - round(x))), 0);
  for (int step = 0; step < 10; ++step, z = z + 1) total = total - reciprocal(z);
  const Tensor w = reciprocal(square(z));
  Tensor series = Constant(0, x);
  for (const double term :
       {-691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12}) {
    series = (series + term) * w;
  }
  return Cast(total + log(z) - (0.5 / z) - series, narrow.dtype());
}

// What a row of the table may use. A half type is widened.
class Terms {
 public:
  Terms(const Derivation& op, const Tensor& gradient) : op_(op), g_(Widen(gradient)) {}

  const Tensor& g() const { return g_; }
  Tensor x() const { return Widen(op_.Value(0)); }
  Tensor y() const { return Widen(op_.Value(1)); }
  Tensor alpha() const { return Widen(op_.Value(2)); }
  Tensor scaled() const { return op_.operands.size() > 2 ? g_ * alpha() : g_; }
  Tensor zero() const { return zeros_like(g_); }
  Tensor c(double value) const { return Constant(value, g_); }
  // A tie shares the gradient, and a NaN passes it on.
  Tensor Unless(const Tensor& loses) const {
    return where(x() == y(), g_ * c(0.5), where(loses, c(0), g_));
  }
  Tensor ByBase() const {
    return where(y() == c(0), c(0), g_ * y() * Apply(op_.kind, x(), y() - c(1)));
  }
  Tensor ByExponent() const {
    return where((x() == c(0)) & (y() >= c(0)), c(0), g_ * Apply(op_.kind, x(), y()) * log(x()));
  }

 private:
  const Derivation& op_;
  Tensor g_;
};

struct Row {
  OpKind kind;
  Tensor (*by_operand[3])(const Terms&);
};

#define D(formula) [](const Terms& t) -> Tensor { return formula; }
// NOLINTBEGIN(readability-math-missing-parentheses): these read as mathematics.
constexpr Row kRows[] = {
    {aten::to, {D(t.g())}},
    {aten::neg, {D(-t.g())}},
    {aten::abs, {D(t.g() * sign(t.x()))}},
    {aten::floor, {D(t.zero())}},
    {aten::ceil, {D(t.zero())}},
    {aten::trunc, {D(t.zero())}},
    {aten::round, {D(t.zero())}},
    {aten::sqrt, {D(t.g() / (t.c(2) * sqrt(t.x())))}},
    {aten::exp, {D(t.g() * exp(t.x()))}},
    {aten::exp2, {D(t.g() * exp2(t.x()) * t.c(ln2))}},
    {aten::expm1, {D(t.g() * exp(t.x()))}},
    {aten::log, {D(t.g() / t.x())}},
    {aten::log2, {D(t.g() / (t.x() * t.c(ln2)))}},
    {aten::log10, {D(t.g() / (t.x() * t.c(ln10)))}},
    {aten::log1p, {D(t.g() / (t.x() + t.c(1)))}},
    {aten::sin, {D(t.g() * cos(t.x()))}},
    {aten::cos, {D(-t.g() * sin(t.x()))}},
    {aten::tan, {D(t.g() * (t.c(1) + square(tan(t.x()))))}},
    {aten::asin, {D(t.g() * rsqrt(t.c(1) - square(t.x())))}},
    {aten::acos, {D(-t.g() * rsqrt(t.c(1) - square(t.x())))}},
    {aten::atan, {D(t.g() / (square(t.x()) + t.c(1)))}},
    {aten::sinh, {D(t.g() * cosh(t.x()))}},
    {aten::cosh, {D(t.g() * sinh(t.x()))}},
    {aten::tanh, {D(t.g() * (t.c(1) - square(tanh(t.x()))))}},
    {aten::asinh, {D(t.g() * rsqrt(square(t.x()) + t.c(1)))}},
    {aten::acosh, {D(t.g() * rsqrt(square(t.x()) - t.c(1)))}},
    {aten::atanh, {D(t.g() / (t.c(1) - square(t.x())))}},
    {aten::erf, {D(t.g() * exp(-square(t.x())) * t.c(2 * inv_sqrtpi))}},
    {aten::erfc, {D(t.g() * exp(-square(t.x())) * t.c(-2 * inv_sqrtpi))}},
    {aten::lgamma, {D(t.g() * Digamma(t.x()))}},
    {aten::sigmoid, {D(t.g() * (t.c(1) - sigmoid(t.x())) * sigmoid(t.x()))}},
    {aten::add, {D(t.g()), D(t.scaled()), D(t.g() * t.y())}},
    {aten::sub, {D(t.g()), D(-t.scaled()), D(-t.g() * t.y())}},
    {aten::rsub, {D(-t.scaled()), D(t.g()), D(-t.g() * t.x())}},
    {aten::mul, {D(t.g() * t.y()), D(t.g() * t.x())}},
    {aten::div, {D(t.g() / t.y()), D(-t.g() * (t.x() / t.y() / t.y()))}},
    {aten::floor_divide, {D(t.zero()), D(t.zero())}},
    {aten::remainder, {D(t.g()), D(-t.g() * floor_divide(t.x(), t.y()))}},
    {aten::fmod, {D(t.g()), D(-t.g() * trunc(t.x() / t.y()))}},
    {aten::pow, {D(t.ByBase()), D(t.ByExponent())}},
    {prim::pow_scalar, {D(t.ByBase()), D(t.ByExponent())}},
    {aten::atan2,
     {D(t.g() * t.y() / (square(t.x()) + square(t.y()))),
      D(-t.g() * t.x() / (square(t.x()) + square(t.y())))}},
    {aten::hypot, {D(t.g() * t.x() / hypot(t.x(), t.y())), D(t.g() * t.y() / hypot(t.x(), t.y()))}},
    {aten::copysign, {D(t.g() * sign(t.x()) * copysign(t.c(1), t.y())), D(t.zero())}},
    {aten::minimum, {D(t.Unless(t.x() > t.y())), D(t.Unless(t.x() < t.y()))}},
    {aten::maximum, {D(t.Unless(t.x() < t.y())), D(t.Unless(t.x() > t.y()))}},
    {aten::where, {nullptr, D(where(t.x(), t.g(), t.c(0))), D(where(t.x(), t.c(0), t.g()))}},
};
// NOLINTEND(readability-math-missing-parentheses)
#undef D

}  // namespace

Gradients DifferentiateElementwise(const Derivation& op, const Tensor& gradient) {
  const Row* row = std::ranges::find(kRows, op.kind, &Row::kind);
  if (row == std::end(kRows)) Fail(op.kind.name(), " has no derivative");
  const Terms terms(op, gradient);
  const auto with_dimensions = std::ranges::count_if(
      op.operands, [](const Derivation::Operand& operand) { return !operand.sizes.empty(); });
  Gradients gradients(op.operands.size());
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!op.Wants(i)) continue;
    gradients[i] = row->by_operand[i](terms);
    const bool may_broadcast = with_dimensions > 1 || op.operands[i].sizes.empty();
    if (may_broadcast) gradients[i] = SumTo(gradients[i], op.Sizes(i));
  }
  return gradients;
}

}  // namespace tenuto::lazy
