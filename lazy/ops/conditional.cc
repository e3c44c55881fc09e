// Elementwise ops that choose between their operands.

#include <optional>

#include "lazy/ops/common.h"
#include "lazy/ops/promotion.h"

namespace tenuto {
namespace {

// Null for a bound that is left out, which an undefined tensor also is.
const Operand* Bound(const std::optional<Operand>& bound) {
  return !bound || (bound->is_tensor() && !bound->tensor().defined()) ? nullptr : &*bound;
}

// A maximum or a minimum whose gradient, in a tie, goes to `a` alone.
Tensor FavouringFirst(OpKind extreme, const Tensor& a, const Tensor& b) {
  return DifferentiatedAs(Apply(extreme, a, b), [&] {
    return where(Apply(extreme == aten::maximum ? aten::ge : aten::le, a, b), a, b);
  });
}

Tensor IgnoringNan(OpKind extreme, const Tensor& self, const Tensor& other) {
  const DType dtype = ResultType(self, other);
  const Tensor a = Cast(self, dtype);
  const Tensor b = Cast(other, dtype);
  return where(isnan(a), b, where(isnan(b), a, FavouringFirst(extreme, a, b)));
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
  Tensor result = Cast(self, dtype);
  if (low != nullptr) result = FavouringFirst(aten::maximum, result, ConvertChecked(*low, dtype));
  if (high != nullptr) result = FavouringFirst(aten::minimum, result, ConvertChecked(*high, dtype));
  return result;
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
