// Elementwise arithmetic on three operands. A half type is computed in float32 and rounded once.

#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto {
namespace {

// a + b * c, rounded once.
Tensor MultiplyAdd(const Tensor& a, const Tensor& b, const Tensor& c) {
  return Record(aten::add, a.dtype(), {&a, &b, &c});
}

DType JointType(const Operand& a, const Operand& b, const Operand& c) {
  const DType dtype = ResultType({&a, &b, &c});
  RequireDtype(dtype, ir::kNumbers);
  return dtype;
}

Tensor WidenedFrom(DType dtype, const Tensor& x) { return Widen(Cast(x, dtype)); }

}  // namespace

// It starts from the nearer end, so that both ends are exact.
Tensor lerp(const Tensor& self, const Tensor& end, const Operand& weight) {
  TENUTO_OP("lerp");
  RequireDtype(self.dtype(), ir::kFloats);
  RequireSameDtype(self, end);
  if (weight.is_tensor() && weight.tensor().dim() > 0) RequireSameDtype(self, weight.tensor());
  const Tensor from = Widen(self);
  const Tensor to = Widen(end);
  const Tensor share = weight.is_tensor() ? WidenedFrom(self.dtype(), weight.tensor())
                                          : ScalarTensor(weight.scalar(), from.dtype());
  const Tensor is_near = abs(share) < Constant(0.5, share);
  const Tensor step = where(is_near, share, share - Constant(1, share));
  return Cast(MultiplyAdd(where(is_near, from, to), to - from, step), self.dtype());
}

Tensor addcmul(const Tensor& self, const Tensor& tensor1, const Tensor& tensor2,
               const Scalar& value) {
  TENUTO_OP("addcmul");
  const DType dtype = JointType(self, tensor1, tensor2);
  const Tensor scaled = WidenedFrom(dtype, tensor1) * ConvertChecked(value, ir::ComputeType(dtype));
  return Cast(MultiplyAdd(WidenedFrom(dtype, self), scaled, WidenedFrom(dtype, tensor2)), dtype);
}

Tensor addcdiv(const Tensor& self, const Tensor& tensor1, const Tensor& tensor2,
               const Scalar& value) {
  TENUTO_OP("addcdiv");
  if (!tensor1.is_floating_point() && !tensor2.is_floating_point()) {
    Fail("the dividend or the divisor must be floating point");
  }
  const DType dtype = JointType(self, tensor1, tensor2);
  const Tensor scaled = WidenedFrom(dtype, tensor1) * ConvertChecked(value, ir::ComputeType(dtype));
  return Cast(WidenedFrom(dtype, self) + (scaled / WidenedFrom(dtype, tensor2)), dtype);
}

}  // namespace tenuto
