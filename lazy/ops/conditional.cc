// Elementwise ops that choose between their operands.

#include <optional>

#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto {
namespace {

// Null for a bound that is left out, which an undefined tensor also is.
const Operand* Bound(const std::optional<Operand>& bound) {
  return !bound || (bound->is_tensor() && !bound->tensor().defined()) ? nullptr : &*bound;
}

// The next two are what a clamp is differentiated as. A bound that is left out is undefined.

// With numbers for bounds, only what lies strictly between them has a gradient.
Tensor StrictlyBetween(const Tensor& x, const Tensor& low, const Tensor& high) {
  const Tensor zero = Constant(0, x);
  const Tensor above = low.defined() ? where(x > low, x, zero) : x;
  return high.defined() ? where(x < high, above, zero) : above;
}

// With tensors, a tie shares the gradient as in `maximum`, unless the two bounds meet.
Tensor SharingTies(const Tensor& clamped, const Tensor& x, const Tensor& low, const Tensor& high) {
  return where((low == high) | isnan(clamped), where(x < low, low, where(x > high, high, x)),
               clamped);
}

Tensor IgnoringNan(OpKind extreme, const Tensor& self, const Tensor& other) {
  const DType dtype = ResultType(self, other);
  const Tensor a = Cast(self, dtype);
  const Tensor b = Cast(other, dtype);
  const Tensor unless_nan = Apply(extreme, a, b);
  return DifferentiatedAs(where(isnan(a), b, where(isnan(b), a, unless_nan)),
                          [&]() -> const Tensor& { return unless_nan; });
}

}  // namespace

Tensor fmin(const Tensor& self, const Tensor& other) {
  TENUTO_OP("fmin");
  return IgnoringNan(aten::minimum, self, other);
}

Tensor fmax(const Tensor& self, const Tensor& other) {
  TENUTO_OP("fmax");
  return IgnoringNan(aten::maximum, self, other);
}

Tensor clamp(const Tensor& self, const std::optional<Operand>& min,
             const std::optional<Operand>& max) {
  TENUTO_OP("clamp");
  const Operand input(self);
  const Operand* low = Bound(min);
  const Operand* high = Bound(max);
  if (low == nullptr && high == nullptr) Fail("at least one of min and max must be given");
  const DType dtype = ResultType({&input, low, high});
  // Eager treats a lone tensor bound as maximum or minimum, which also take bools.
  const bool is_lone_tensor =
      low == nullptr ? high->is_tensor() : high == nullptr && low->is_tensor();
  if (!is_lone_tensor) RequireDtype(dtype, ir::kNumbers);
  const Tensor x = Cast(self, dtype);
  const Tensor lowest = low == nullptr ? Tensor() : ConvertChecked(*low, dtype);
  const Tensor highest = high == nullptr ? Tensor() : ConvertChecked(*high, dtype);
  Tensor result = x;
  if (low != nullptr) result = Apply(aten::maximum, result, lowest);
  if (high != nullptr) result = Apply(aten::minimum, result, highest);
  if (is_lone_tensor) return result;
  const bool has_tensor =
      low != nullptr && high != nullptr && (low->is_tensor() || high->is_tensor());
  return DifferentiatedAs(result, [&] {
    return has_tensor ? SharingTies(result, x, lowest, highest)
                      : StrictlyBetween(x, lowest, highest);
  });
}

Tensor clamp_min(const Tensor& self, const Operand& min) {
  TENUTO_OP("clamp_min");
  return clamp(self, min);
}

Tensor clamp_max(const Tensor& self, const Operand& max) {
  TENUTO_OP("clamp_max");
  return clamp(self, {}, max);
}

Tensor where(const Tensor& condition, const Operand& self, const Operand& other) {
  TENUTO_OP("where");
  if (!ir::IsUnsigned(condition.dtype())) {
    Fail("the condition must be bool, not ", ir::Name(condition.dtype()));
  }
  const DType dtype = ResultType(self, other);
  for (const Operand* choice : {&self, &other}) {
    // A number too large for a half type becomes infinite here, as in eager.
    if (!choice->is_tensor() && !ir::IsHalf(dtype)) RequireFits(choice->scalar(), dtype);
  }
  const Converted mask(condition, kBool);
  const Converted chosen(self, dtype);
  const Converted otherwise(other, dtype);
  return Record(aten::where, dtype, {mask.get(), chosen.get(), otherwise.get()});
}

Tensor masked_fill(const Tensor& self, const Tensor& mask, const Operand& value) {
  TENUTO_OP("masked_fill");
  if (mask.dtype() != kBool) Fail("the mask must be bool, not ", ir::Name(mask.dtype()));
  return where(mask, FillValue(value, self.dtype()), self);
}

}  // namespace tenuto
