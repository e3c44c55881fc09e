// Statistics that are read off a sort: medians, modes, membership and distinct slices.

#include <cstdint>
#include <limits>
#include <tuple>

#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto {
namespace {

using Selection = std::tuple<Tensor, Tensor>;

// `choose` takes rows, and gives an index into each as [..., 1].
template <typename Choose>
Selection Selected(const Tensor& self, int64_t dim, bool keepdim, const Choose& choose) {
  const int32_t d = WrapDim(dim, self.dim());
  if (KnownSize(self, d) == 0) Fail<IndexError>("cannot reduce over dimension ", d, " of size 0");
  const Tensor rows = Transposed(AtLeast1d(self), d, -1);
  const Tensor index = choose(Detached(rows));
  const auto shaped = [&](const Tensor& column) {
    const Tensor kept = Transposed(column, d, -1);
    return keepdim && self.dim() > 0 ? kept : Squeezed(kept, d);
  };
  return {shaped(gather(rows, -1, index)), shaped(index)};
}

enum class Nans : bool { kWin, kLeftOut };

// The median's place in each sorted row, where NaNs come last.
Tensor MiddlePlace(const Tensor& rows, Nans nans) {
  RequireDtype(rows.dtype(), ir::kNumbers);
  const Tensor numbers = sum(~isnan(rows), -1, /*keepdim=*/true);
  const Tensor middle = relu(numbers - ConstantSize(1)) >> ConstantSize(1);
  return nans == Nans::kWin ? where(numbers < rows.size(-1), numbers, middle) : middle;
}

Selection MedianAlong(const Tensor& self, int64_t dim, bool keepdim, Nans nans) {
  return Selected(self, dim, keepdim, [&](const Tensor& rows) {
    return gather(argsort(rows), -1, MiddlePlace(rows, nans));
  });
}

// Eager gives NaN, which its cast turns into the lowest int32 or int64, and 0 in a narrower type.
Scalar MedianOfNothing(DType dtype) {
  if (ir::IsFloat(dtype)) return std::numeric_limits<double>::quiet_NaN();
  if (dtype == kInt64) return std::numeric_limits<int64_t>::min();
  return dtype == kInt32 ? std::numeric_limits<int32_t>::min() : 0;
}

Tensor MedianOfAll(const Tensor& self, Nans nans) {
  const Tensor x = Flattened(self), place = MiddlePlace(x, nans);
  const Tensor sorted = constant_pad_nd(std::get<0>(sort(x)), {ConstantSize(0), ConstantSize(1)},
                                        MedianOfNothing(x.dtype()));
  const Tensor value = Squeezed(gather(sorted, 0, place), 0);
  // Equal elements share the gradient.
  return DifferentiatedAs(value, [&] {
    const Tensor is_median = (x == value) | (isnan(x) & isnan(value));
    return sum(where(is_median, x, Constant(0, x))) / sum(is_median);
  });
}

// Numbers the runs of equal neighbours along the last dimension, from 0.
Tensor RunNumbers(const Tensor& sorted) {
  const Tensor differs = sorted != roll(sorted, ConstantSize(1), {-1});
  return cumsum(differs & (Positions(sorted.size(-1)) > ConstantSize(0)), -1);
}

// Replaces each element by the number of distinct values below it.
Tensor Ranks(const Tensor& x) {
  const auto [sorted, order] = sort(Flattened(x));
  return Reshaped(scatter(zeros_like(order), 0, order, RunNumbers(sorted)), SizesOf(x));
}

// A key for each row, which orders the rows as a dictionary would. Each round joins the ranks of
// two neighbouring columns into one number.
Tensor RowKeys(Tensor rows) {
  const SymInt count = rows.size(0), two = ConstantSize(2), bound = rows.numel();
  rows = RequireAtMost(rows, bound, ConstantSize(int64_t{1} << 31), "there are too many elements");
  for (int64_t rest = EvaluateSize(rows, 1); rest > 1; rest = (rest + 1) / 2) {
    const SymInt width = rows.size(1), half = (width + ConstantSize(1)) / two;
    const Tensor even = constant_pad_nd(Ranks(rows), {ConstantSize(0), (half * two) - width});
    const Tensor pairs = Reshaped(even, {count, half, two});
    rows = (select(pairs, 2, ConstantSize(0)) * bound) + select(pairs, 2, ConstantSize(1));
  }
  return select(rows, 1, ConstantSize(0));
}

}  // namespace

Tensor median(const Tensor& self) {
  TENUTO_OP("median");
  return MedianOfAll(self, Nans::kWin);
}

Tensor nanmedian(const Tensor& self) {
  TENUTO_OP("nanmedian");
  return MedianOfAll(self, Nans::kLeftOut);
}

Selection median(const Tensor& self, int64_t dim, bool keepdim) {
  TENUTO_OP("median");
  return MedianAlong(self, dim, keepdim, Nans::kWin);
}

Selection nanmedian(const Tensor& self, int64_t dim, bool keepdim) {
  TENUTO_OP("nanmedian");
  return MedianAlong(self, dim, keepdim, Nans::kLeftOut);
}

Selection kthvalue(const Tensor& self, const SymInt& k, int64_t dim, bool keepdim) {
  TENUTO_OP("kthvalue");
  return Selected(self, dim, keepdim, [&](Tensor rows) {
    const SymInt one = ConstantSize(1);
    rows = RequireAtMost(rows, one, k, "k must be at least 1");
    rows = RequireAtMost(rows, k, rows.size(-1), "k exceeds the size of the dimension");
    return narrow(std::get<1>(topk(rows, k, -1, /*largest=*/false)), -1, k - one, one);
  });
}

Selection mode(const Tensor& self, int64_t dim, bool keepdim) {
  TENUTO_OP("mode");
  return Selected(self, dim, keepdim, [](const Tensor& rows) {
    const auto [sorted, order] = sort(rows);
    const Tensor runs = RunNumbers(sorted);
    const Tensor lengths = scatter_add(zeros_like(runs), -1, runs, ones_like(runs));
    const Tensor end = sum(runs <= argmax(lengths, -1, /*keepdim=*/true), -1, /*keepdim=*/true);
    return gather(order, -1, end - ConstantSize(1));
  });
}

Tensor isin(const Operand& elements, const Operand& test_elements, bool /*assume_unique*/,
            bool invert) {
  TENUTO_OP("isin");
  for (const Operand* operand : {&elements, &test_elements}) {
    RequireDtype(DtypeOf(*operand), ir::kNumbers);
  }
  const DType dtype = ResultType(elements, test_elements);
  const Converted x(elements, dtype), tests(test_elements, dtype);
  Tensor found;
  if ((*x).dim() == 0 || (*tests).dim() == 0) {
    found = (*x).dim() == 0 ? any(*x == *tests) : *x == *tests;
  } else {
    const Tensor sorted = std::get<0>(sort(Detached(Flattened(*tests))));
    const Tensor places = searchsorted(sorted, *x);
    const Tensor padded = constant_pad_nd(sorted, {ConstantSize(0), ConstantSize(1)});
    found = (places < sorted.size(0)) & (take(padded, places) == *x);
  }
  return invert ? ~found : found;
}

std::tuple<Tensor, Tensor, Tensor> unique_dim(const Tensor& self, int64_t dim) {
  TENUTO_OP("unique_dim");
  const int32_t d = ExistingDim(self, dim);
  DimList axes = DimRange(0, self.dim());
  axes.erase(axes.begin() + d);
  const SymInt width = CountOf(self, axes);
  axes.insert(axes.begin(), d);
  const Tensor rows = RequireAtMost(Reshaped(Permuted(Detached(self), axes), {self.size(d), width}),
                                    ConstantSize(1), width, "the slices must not be empty");
  const Tensor order = argsort(RowKeys(rows));
  const auto [slices, runs, counts] =
      unique_consecutive(index_select(self, d, order), true, true, d);
  return {slices, scatter(zeros_like(order), 0, order, runs), counts};
}

}  // namespace tenuto
