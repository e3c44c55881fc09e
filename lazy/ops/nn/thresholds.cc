#include "lazy/ops/nn/thresholds.h"

namespace tenuto {
inline namespace ops {

Tensor IsAtMost(const Tensor& x, const Scalar& limit) {
  RequireDtype(x.dtype(), ir::kNumbers);
  const Tensor wide = Widen(x);
  return wide <= full({}, limit, wide.dtype());
}

Tensor IsWithin(const Tensor& x, const Scalar& limit) {
  RequireDtype(x.dtype(), ir::kFloats);
  return abs(x) <= full({}, limit, x.dtype());
}

}  // namespace ops

Tensor threshold(const Tensor& self, const Scalar& threshold, const Scalar& value) {
  TENUTO_OP("threshold");
  return masked_fill(self, IsAtMost(self, threshold), value);
}

Tensor hardshrink(const Tensor& self, const Scalar& lambd) {
  TENUTO_OP("hardshrink");
  return where(IsWithin(self, lambd), Constant(0, self), self);
}

Tensor softshrink(const Tensor& self, const Scalar& lambd) {
  TENUTO_OP("softshrink");
  const bool is_known = lambd.isFloatingPoint() || KnownValue(lazy::AsSymInt(lambd));
  if (is_known && !(lambd.toDouble() >= 0))
    Fail("lambd must not be negative, but is ", lambd.toDouble());
  const Tensor zero = Constant(0, self);
  return where(IsWithin(self, lambd), self * zero, where(self > zero, self - lambd, self + lambd));
}

}  // namespace tenuto
