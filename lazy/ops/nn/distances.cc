// Distances between rows.

#include <cmath>
#include <cstdint>
#include <optional>

#include "lazy/ops/support/common.h"

namespace tenuto {
namespace {

// The compute_mode that asks for a matrix product: faster, but it loses digits for close rows.
constexpr int64_t kByProduct = 1;

void RequireNormOf(const Tensor& x, double p) {
  RequireDtype(x.dtype(), ir::kWideFloats);
  if (!(p >= 0)) Fail("p must not be negative, but is ", p);
}

// Along the last dimension.
Tensor Norm(const Tensor& x, double p) {
  if (p == 0) return sum(Cast(x != Constant(0, x), x.dtype()), -1);
  if (p == 1) return sum(abs(x), -1);
  if (p == 2) return sqrt(FlatAtZero(sum(square(x), -1)));
  if (!std::isinf(p)) return pow(FlatAtZero(sum(pow(FlatAtZero(abs(x)), p), -1)), 1 / p);
  const DimList last = {WrapDim(-1, x.dim())};
  return relu(Squeezed(Reduce(aten::amax, abs(x), last, Reduced::kKeptEvenIfEmpty), -1));
}

}  // namespace

Tensor cdist(const Tensor& x1, const Tensor& x2, double p, std::optional<int64_t> compute_mode) {
  TENUTO_OP("cdist");
  RequireNormOf(x1, p);
  RequireSameDtype(x1, x2);
  RequireMinRank(x1, 2, "the first operand");
  RequireMinRank(x2, 2, "the second operand");
  const int64_t mode = compute_mode.value_or(0);
  if (mode < 0 || mode > 2) Fail("compute_mode must be 0, 1 or 2, not ", mode);
  const Tensor others = RequireSize(x2, x2.dim() - 1, x1.size(-1), "the second operand");
  if (p != 2 || mode != kByProduct) return Norm(Unsqueezed(x1, -2) - Unsqueezed(others, -3), p);
  const Tensor products = matmul(x1, Transposed(others, -2, -1));
  const Tensor squares = sum(square(x1), -1, true) + Unsqueezed(sum(square(others), -1), -2);
  return sqrt(relu(squares - (products + products)));
}

Tensor pdist(const Tensor& self, double p) {
  TENUTO_OP("pdist");
  RequireNormOf(self, p);
  RequireRank(self, 2, "the input");
  const SymInt rows = self.size(0);
  const SymInt count = rows * (rows - ConstantSize(1)) / ConstantSize(2);
  const Tensor pairs = Shortened(nonzero(Positions(rows, 1) < Positions(rows)), 0, count);
  const auto side = [&](int64_t i) {
    return index_select(self, 0, select(pairs, 1, ConstantSize(i)));
  };
  return Norm(side(0) - side(1), p);
}

}  // namespace tenuto
