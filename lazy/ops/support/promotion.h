#pragma once

// Brings the operands of an op to one dtype, by explicit casts.

#include <initializer_list>
#include <optional>

#include "lazy/ops/support/common.h"

namespace tenuto {
inline namespace ops {

inline DType DtypeOf(const Operand& operand) {
  return operand.is_tensor() ? operand.tensor().dtype() : operand.scalar().type();
}

// The dtype of a float that no operand gives one to: the quotient of two integers, the root of one,
// or an integer tensor times 0.5. It is float32, except while PyTorch's ops are being recorded,
// when it is PyTorch's default. Each thread has its own, so Tenuto's own API is never affected.
DType DefaultFloat();
void SetDefaultFloat(DType dtype);

// PyTorch's result type. Null operands are left out.
DType ResultType(std::initializer_list<const Operand*> operands);
inline DType ResultType(const Operand& a, const Operand& b) {
  const DType dtype = DtypeOf(a);
  // The usual cases: two tensors of one dtype, or a float tensor and a number.
  if (a.is_tensor() && (b.is_tensor() ? DtypeOf(b) == dtype : ir::IsFloat(dtype))) return dtype;
  return ResultType({&a, &b});
}

// The dtype of an op that gives floats whatever it is given.
inline DType FloatType(DType dtype) { return ir::IsFloat(dtype) ? dtype : DefaultFloat(); }

// Of a floating-point dtype.
double LargestFinite(DType dtype);

// The scalar as an integer, unless it is floating point or not yet known.
std::optional<int64_t> KnownInteger(const Scalar& value);

// Throws if `value` is outside the range of `dtype`. As in PyTorch, uint8 also takes the integers
// from -255 to -1, and wraps them.
void RequireFits(const Scalar& value, DType dtype);

// An operand as a tensor of the given dtype. It borrows a tensor that needs no cast.
class Converted {
 public:
  Converted(const Operand& operand, DType dtype) {
    if (!operand.is_tensor()) {
      owned_ = ScalarTensor(operand.scalar(), dtype);
    } else if (operand.tensor().dtype() != dtype) {
      owned_ = Cast(operand.tensor(), dtype);
    } else {
      tensor_ = &operand.tensor();
    }
  }
  Converted(const Converted&) = delete;
  Converted& operator=(const Converted&) = delete;

  const Tensor* get() const { return tensor_; }
  const Tensor& operator*() const { return *tensor_; }

 private:
  Tensor owned_;
  const Tensor* tensor_ = &owned_;
};

// The operand as a tensor of the given dtype. A number must fit in it.
Tensor ConvertChecked(const Operand& operand, DType dtype);
// The same for an argument that is a number or a zero-dimensional tensor.
Tensor FillValue(const Operand& value, DType dtype);

}  // namespace ops
}  // namespace tenuto
