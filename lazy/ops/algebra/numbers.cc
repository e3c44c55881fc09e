#include "lazy/ops/algebra/numbers.h"

#include <cstdint>
#include <initializer_list>
#include <vector>

namespace tenuto {
inline namespace ops {
namespace {

Tensor IsRealPart() { return Positions(ConstantSize(2)) == ConstantSize(0); }

SymInt ProductOf(const Sizes& sizes) {
  SymInt product = ConstantSize(1);
  for (const SymInt& size : sizes) product *= size;
  return product;
}

}  // namespace

Tensor ComplexPart(const Tensor& pairs, int part) {
  return Copy(select(pairs, -1, ConstantSize(part)));
}

// Unlike `stack`, this fuses with the ops around it.
Tensor Paired(const Tensor& real, const Tensor& imaginary) {
  return where(IsRealPart(), Unsqueezed(real, -1), Unsqueezed(imaginary, -1));
}

Tensor Conjugated(const Tensor& pairs) { return where(IsRealPart(), pairs, -pairs); }

std::vector<Tensor> CallOnMatrices(numerics::Function function, int32_t options,
                                   std::initializer_list<Numbers> operands,
                                   std::initializer_list<Sizes> results) {
  const Numbers& first = *operands.begin();
  RequireDtype(first.parts.dtype(), ir::kWideFloats);
  absl::InlinedVector<const Tensor*, 3> tensors;
  for (const Numbers& operand : operands) {
    RequireSameDtype(first.parts, operand.parts);
    if (operand.parts.dim() != first.parts.dim()) Fail("the operands' batches differ in rank");
    if (operand.is_complex != first.is_complex) Fail("real and complex operands are mixed");
    tensors.push_back(&operand.parts);
  }
  SymInt length = ConstantSize(0), start = length;
  for (const Sizes& shape : results) length += ProductOf(shape);
  const Tensor flat = Record(prim::call, first.parts.dtype(), tensors, length,
                             Attrs::Call({static_cast<int32_t>(function), options}));
  std::vector<Tensor> pieces;
  for (const Sizes& shape : results) {
    Sizes sizes = first.batch();
    sizes.insert(sizes.end(), shape.begin(), shape.end());
    pieces.push_back(Reshaped(narrow(flat, -1, start, ProductOf(shape)), sizes));
    start += ProductOf(shape);
  }
  return pieces;
}

}  // namespace ops
}  // namespace tenuto
