// Matrix products. A half type is multiplied in float32 and rounded once, after any bias.

#include <cstdint>
#include <optional>
#include <utility>

#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto {
namespace {

// Of two batches of matrices with the same rank.
Tensor BatchProduct(const Tensor& a, const Tensor& b) {
  if (a.is_floating_point()) return Record(aten::matmul, a.dtype(), {&a, &b});
  if (a.dtype() != kInt64) {
    // The low bits of a sum of products depend only on the low bits of the factors.
    const Tensor left = Cast(a, kInt32), right = Cast(b, kInt32);
    return Cast(Record(aten::matmul, kInt32, {&left, &right}), a.dtype());
  }
  const auto inner = static_cast<int32_t>(a.dim() - 1);
  const Tensor right = RequireSize(b, inner - 1, a.size(inner), "the second operand");
  return Reduce(aten::sum, Unsqueezed(a, -1) * Unsqueezed(right, -3), {inner}, Reduced::kDropped);
}

// A batch by one matrix is one tall product, so the matrix is packed and read once.
Tensor FoldedProduct(const Tensor& batch, const Tensor& matrix) {
  Sizes sizes = SizesOf(batch);
  SymInt rows = sizes[0];
  for (size_t d = 1; d + 1 < sizes.size(); ++d) rows *= sizes[d];
  const Tensor product = BatchProduct(Reshaped(batch, {rows, sizes.back()}), matrix);
  sizes.back() = matrix.size(1);
  return Reshaped(product, sizes);
}

Tensor MatrixProduct(Tensor a, Tensor b) {
  if (a.dim() > 2 && b.dim() == 2) return FoldedProduct(a, b);
  while (a.dim() < b.dim()) a = Unsqueezed(a, 0);
  while (b.dim() < a.dim()) b = Unsqueezed(b, 0);
  return BatchProduct(a, b);
}

// matmul, before it is rounded to a half type.
Tensor WideProduct(const Tensor& a, const Tensor& b) {
  RequireSameDtype(a, b);
  RequireDtype(a.dtype(), ir::kNumbers);
  RequireMinRank(a, 1, "the first operand");
  RequireMinRank(b, 1, "the second operand");
  if (a.dim() == 1 && b.dim() == 1) {
    // A tile would use one lane of one thread.
    const Tensor terms = Widen(a) * Widen(RequireSize(b, 0, a.size(0), "the second operand"));
    return Reduce(aten::sum, terms, {0}, Reduced::kDropped);
  }
  Tensor product = MatrixProduct(Widen(a.dim() == 1 ? Unsqueezed(a, 0) : a),
                                 Widen(b.dim() == 1 ? Unsqueezed(b, 1) : b));
  if (a.dim() == 1) product = Squeezed(product, -2);
  if (b.dim() == 1) product = Squeezed(product, -1);
  return product;
}

Tensor ProductOfRanks(const Tensor& a, int64_t a_rank, const Tensor& b, int64_t b_rank) {
  RequireRank(a, a_rank, "the first operand");
  RequireRank(b, b_rank, "the second operand");
  return WideProduct(a, b);
}

// As in BLAS, a factor of 0 hides any NaN in its term.
Tensor Weighted(const Tensor& term, const std::optional<Scalar>& factor) {
  if (!factor) return term;
  const Tensor weight = ConvertChecked(*factor, term.dtype());
  const Tensor zero = Constant(0, term);
  return where(weight == zero, zero, term * weight);
}

Tensor WeightedSum(const Tensor& self, const Tensor& product, const std::optional<Scalar>& beta,
                   const std::optional<Scalar>& alpha) {
  RequireBroadcastsTo(self, product);
  return Cast(Weighted(product, alpha) + Weighted(Widen(self), beta), self.dtype());
}

}  // namespace

Tensor matmul(const Tensor& self, const Tensor& other) {
  TENUTO_OP("matmul");
  return Cast(WideProduct(self, other), self.dtype());
}

Tensor mm(const Tensor& self, const Tensor& mat2) {
  TENUTO_OP("mm");
  return Cast(ProductOfRanks(self, 2, mat2, 2), self.dtype());
}

Tensor bmm(const Tensor& self, const Tensor& mat2) {
  TENUTO_OP("bmm");
  RequireRank(self, 3, "the first operand");
  RequireRank(mat2, 3, "the second operand");
  return matmul(self, RequireSize(mat2, 0, self.size(0), "the second operand"));
}

Tensor mv(const Tensor& self, const Tensor& vec) {
  TENUTO_OP("mv");
  return Cast(ProductOfRanks(self, 2, vec, 1), self.dtype());
}

Tensor dot(const Tensor& self, const Tensor& tensor) {
  TENUTO_OP("dot");
  return Cast(ProductOfRanks(self, 1, tensor, 1), self.dtype());
}

Tensor outer(const Tensor& self, const Tensor& vec2) {
  TENUTO_OP("outer");
  RequireRank(self, 1, "the first operand");
  RequireRank(vec2, 1, "the second operand");
  return Unsqueezed(self, 1) * vec2;
}

Tensor addmm(const Tensor& self, const Tensor& mat1, const Tensor& mat2,
             const std::optional<Scalar>& beta, const std::optional<Scalar>& alpha) {
  TENUTO_OP("addmm");
  RequireSameDtype(self, mat1);
  return WeightedSum(self, ProductOfRanks(mat1, 2, mat2, 2), beta, alpha);
}

Tensor baddbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2,
               const std::optional<Scalar>& beta, const std::optional<Scalar>& alpha) {
  TENUTO_OP("baddbmm");
  RequireSameDtype(self, batch1);
  RequireSameDtype(self, batch2);
  return WeightedSum(self, bmm(Widen(batch1), Widen(batch2)), beta, alpha);
}

Tensor addbmm(const Tensor& self, const Tensor& batch1, const Tensor& batch2,
              const std::optional<Scalar>& beta, const std::optional<Scalar>& alpha) {
  TENUTO_OP("addbmm");
  RequireRank(batch1, 3, "batch1");
  RequireRank(batch2, 3, "batch2");
  const Tensor right =
      RequireShape(batch2, {batch1.size(0), batch1.size(2), batch2.size(2)}, "batch2");
  // A sum of products is one deeper product.
  return addmm(self, flatten(Transposed(batch1, 0, 1), 1, 2), flatten(right, 0, 1), beta, alpha);
}

Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  TENUTO_OP("linear");
  if (weight.dim() != 1) RequireRank(weight, 2, "the weight");
  Tensor result = WideProduct(input, Transposed(weight, 0, -1));
  if (bias.defined()) {
    RequireSameDtype(input, bias);
    RequireBroadcastsTo(bias, result);
    result = result + Widen(bias);
  }
  return Cast(std::move(result), input.dtype());
}

}  // namespace tenuto
