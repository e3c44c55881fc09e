#pragma once

// Complex numbers are no dtype, but a last dimension of 2. All of this needs a TENUTO_OP in scope.

#include <initializer_list>
#include <vector>

#include "lazy/ops/support/common.h"
#include "numerics/call.h"

namespace tenuto {
inline namespace ops {

// Part 0 is the real one, and part 1 the imaginary one.
Tensor ComplexPart(const Tensor& pairs, int part);
// The two broadcast.
Tensor Paired(const Tensor& real, const Tensor& imaginary);
Tensor Conjugated(const Tensor& pairs);

// Real or complex numbers in one form: the last dimension holds their 1 or 2 parts.
struct Numbers {
  static Numbers OfReal(const Tensor& tensor) { return {Unsqueezed(tensor, -1), false}; }
  Tensor Real() const { return Squeezed(parts, -1); }
  // Others of the same kind.
  Numbers With(Tensor other) const { return {std::move(other), is_complex}; }

  // As matrices.
  SymInt rows() const { return parts.size(-3); }
  SymInt columns() const { return parts.size(-2); }
  Sizes batch() const { return SizesOf(parts, 0, parts.dim() - 3); }
  Sizes ShapeOf(const SymInt& height, const SymInt& width) const {
    return {height, width, ConstantSize(is_complex ? 2 : 1)};
  }

  Tensor parts;
  bool is_complex;
};

// Runs the function on each matrix of a batch. Its results have the batch's sizes, and then these.
std::vector<Tensor> CallOnMatrices(numerics::Function function, int32_t options,
                                   std::initializer_list<Numbers> operands,
                                   std::initializer_list<Sizes> results);

}  // namespace ops
}  // namespace tenuto
