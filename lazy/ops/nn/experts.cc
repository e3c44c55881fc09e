// The products of a mixture of experts. Each group is a matmul of its own with a data-dependent
// size, so weights are read where they lie, and those of an empty group not at all.

#include <cstdint>
#include <vector>

#include "lazy/ops/support/common.h"
#include "lazy/ops/support/value_checks.h"

namespace tenuto {
namespace {

// Where each group starts, and then where the last one ends.
std::vector<SymInt> Bounds(const Tensor& offsets, const SymInt& length) {
  const SymInt zero = ConstantSize(0);
  Tensor ends = Cast(offsets, kInt64);
  const Tensor starts = Shortened(constant_pad_nd(ends, {ConstantSize(1), zero}), 0, ends.size(0));
  const Tensor is_ordered = all(starts <= ends);
  // Bad offsets count as zeros, so that the error is this one and not that of a slice.
  ends = lazy::RequireAll(clamp_max(ends, length) * is_ordered, is_ordered,
                          "the offsets must not be negative or decrease");
  std::vector<SymInt> bounds = {zero};
  for (int64_t group = 0; group < EvaluateSize(offsets, 0); ++group) {
    bounds.push_back(lazy::SizeFromTensor(select(ends, 0, ConstantSize(group)), false));
  }
  return bounds;
}

Tensor GroupedProduct(const Tensor& a, const Tensor& b, const Tensor& offsets) {
  const bool divides_depth = a.dim() == b.dim();
  const int64_t joined = a.dim() == 2 ? 0 : 1;  // otherwise the groups divide this of the result
  Sizes sizes = {a.size(-2), b.size(-1)};
  const std::vector<SymInt> bounds = Bounds(offsets, divides_depth ? a.size(1) : sizes[joined]);
  std::vector<Tensor> pieces;
  for (int64_t group = 0; group + 1 < std::ssize(bounds); ++group) {
    const auto part = [&](const Tensor& x, int64_t dim) {
      return x.dim() == 3 ? select(x, 0, ConstantSize(group))
                          : narrow(x, dim, bounds[group], bounds[group + 1] - bounds[group]);
    };
    pieces.push_back(mm(part(a, divides_depth ? 1 : 0), part(b, divides_depth ? 0 : 1)));
  }
  if (divides_depth) {
    return pieces.empty() ? zeros({ConstantSize(0), sizes[0], sizes[1]}, a.dtype()) : stack(pieces);
  }
  sizes[joined] -= bounds.back();
  pieces.push_back(zeros(sizes, a.dtype()));
  return cat(pieces, joined);
}

// The gradients of the pieces would each be as large as all the weights together.
lazy::Gradients OfGroupedProduct(const lazy::Derivation& op, const Tensor& g) {
  const auto turned = [&](size_t i) { return Transposed(op.Value(i), -2, -1); };
  return {op.Wants(0) ? grouped_mm(g, turned(1), op.Value(2)) : Tensor(),
          op.Wants(1) ? grouped_mm(turned(0), g, op.Value(2)) : Tensor(), Tensor()};
}

}  // namespace

Tensor grouped_mm(const Tensor& self, const Tensor& mat2, const Tensor& offs) {
  TENUTO_OP("grouped_mm");
  RequireDtype(self.dtype(), ir::kFloats & ~ir::SetOf(kFloat64));
  RequireSameDtype(self, mat2);
  for (const Tensor* operand : {&self, &mat2}) {
    if (operand->dim() == 2 || operand->dim() == 3) continue;
    Fail("an operand must have rank 2 or 3, but its shape is ", ShapeString(*operand));
  }
  const bool are_batches = self.dim() == 3 && mat2.dim() == 3;
  if (offs.defined() == are_batches) Fail("offs must be given just if an operand has rank 2");
  if (are_batches) return bmm(self, mat2);
  if (offs.dtype() != kInt32) Fail("offs must be int32, not ", ir::Name(offs.dtype()));
  RequireRank(offs, 1, "offs");
  const Tensor right = RequireSize(mat2, mat2.dim() - 2, self.size(-1), "the second operand");
  const Tensor& batch = self.dim() == 3 ? self : mat2;
  const Tensor ends = batch.dim() == 3 ? RequireSize(offs, 0, batch.size(0), "offs") : offs;
  Tensor result = GroupedProduct(Detached(self), Detached(right), ends);
  if (!lazy::NeedsGradient(self) && !lazy::NeedsGradient(right)) return result;
  return lazy::WithRule(result, {&self, &right, &ends}, OfGroupedProduct);
}

}  // namespace tenuto
