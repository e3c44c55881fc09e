// Searching, counting and repeating, by sorts, scans and scatters.

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

#include "lazy/ops/indexing.h"
#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto {
namespace {

// The runs of equal neighbours along the first dimension.
struct Runs {
  Tensor firsts;   // where each run starts
  Tensor lengths;  // of each run
  Tensor numbers;  // of each slice's run
};

Runs FindRuns(const Tensor& x) {
  const SymInt zero = ConstantSize(0);
  const SymInt one = ConstantSize(1);
  const SymInt rest = (x.size(0) - one).max(zero);
  const Tensor differs = narrow(x, 0, x.size(0) - rest, rest) != Shortened(x, 0, rest);
  const Tensor starts_run =
      constant_pad_nd(Reduce(aten::any, differs, DimRange(1, x.dim()), Reduced::kDropped),
                      {x.size(0) - rest, zero}, true);
  const Tensor firsts = Squeezed(nonzero(starts_run), 1);
  const Tensor bounds = constant_pad_nd(firsts, {zero, one}, x.size(0));
  return {firsts, narrow(bounds, 0, one, firsts.size(0)) - firsts, cumsum(starts_run, 0) - one};
}

Tensor IfWanted(bool is_wanted, const Tensor& tensor) {
  return is_wanted ? tensor : zeros(ConstantSize(0), kInt64);
}

// One more than the largest value, and at least 0.
SymInt ClassCount(const Tensor& values) {
  const Tensor largest = Reduce(aten::amax, Flattened(values), {0}, Reduced::kKeptEvenIfEmpty);
  return lazy::SizeFromTensor(relu(Squeezed(largest, 0) + ConstantSize(1)), false);
}

// Each of 0, 1... as often as `repeats` says. A negative count becomes an index out of range.
Tensor RepeatedPositions(const Tensor& repeats, const std::optional<SymInt>& output_size) {
  const Tensor counts = AsIndex(repeats);
  const SymInt total = output_size ? *output_size : lazy::SizeFromTensor(sum(relu(counts)), false);
  return MarksPassed(where(counts < ConstantSize(0), counts, cumsum(counts, 0)), total);
}

}  // namespace

Tensor searchsorted(const Tensor& sorted_sequence, const Operand& self, bool out_int32, bool right,
                    std::optional<std::string_view> side, const Tensor& sorter) {
  TENUTO_OP("searchsorted");
  if (side && side != "left" && side != "right") {
    Fail("the side must be 'left' or 'right', not '", *side, "'");
  }
  if (side == "left" && right) Fail("the side 'left' contradicts right = true");
  right = right || side == "right";
  RequireMinRank(sorted_sequence, 1, "the sequence");
  const DType dtype = ResultType(sorted_sequence, self);
  RequireDtype(dtype, ir::kNumbers);
  Tensor sequence = Cast(sorted_sequence, dtype);
  if (sorter.defined()) {
    sequence = gather(sequence, -1, RequireShape(sorter, SizesOf(sequence), "the sorter"));
  }
  const Converted values(self, dtype);
  if (sequence.dim() > 1) RequireRank(*values, sequence.dim(), "the values");
  const Tensor points =
      Record(prim::search, kInt64, {&sequence, &*values}, {}, Attrs::Right(right));
  return Cast(points, out_int32 ? kInt32 : kInt64);
}

Tensor bucketize(const Operand& self, const Tensor& boundaries, bool out_int32, bool right) {
  TENUTO_OP("bucketize");
  RequireRank(boundaries, 1, "the boundaries");
  return searchsorted(boundaries, self, out_int32, right);
}

std::tuple<Tensor, Tensor, Tensor> unique(const Tensor& self, bool /*sorted*/, bool return_inverse,
                                          bool return_counts) {
  TENUTO_OP("unique");
  const auto [values, order] = sort(Flattened(self));
  const Runs runs = FindRuns(values);
  const Tensor inverse = scatter(zeros_like(order), 0, order, runs.numbers);
  return {index_select(values, 0, runs.firsts),
          IfWanted(return_inverse, Reshaped(inverse, SizesOf(self))),
          IfWanted(return_counts, runs.lengths)};
}

std::tuple<Tensor, Tensor, Tensor> unique_consecutive(const Tensor& self, bool return_inverse,
                                                      bool return_counts,
                                                      std::optional<int64_t> dim) {
  TENUTO_OP("unique_consecutive");
  const Tensor x = dim ? AtLeast1d(self) : Flattened(self);
  const Runs runs = FindRuns(Transposed(x, 0, dim.value_or(0)));
  return {index_select(x, dim.value_or(0), runs.firsts),
          IfWanted(return_inverse, dim ? runs.numbers : Reshaped(runs.numbers, SizesOf(self))),
          IfWanted(return_counts, runs.lengths)};
}

Tensor bincount(const Tensor& self, const Tensor& weights, const SymInt& minlength) {
  TENUTO_OP("bincount");
  RequireDtype(self.dtype(), ir::kIntegers);
  RequireRank(self, 1, "the input");
  const Tensor bins = RequireAtMost(Cast(self, kInt64), ConstantSize(0), minlength,
                                    "minlength must not be negative");
  const Tensor terms = !weights.defined() ? ones_like(bins)
                                          : Cast(RequireShape(weights, self.size(0), "the weights"),
                                                 weights.dtype() == kFloat32 ? kFloat32 : kFloat64);
  return scatter_add(zeros(ClassCount(bins).max(minlength), terms.dtype()), 0, bins, terms);
}

Tensor one_hot(const Tensor& self, const SymInt& num_classes) {
  TENUTO_OP("one_hot");
  if (self.dtype() != kInt64) Fail("the input must be int64, not ", ir::Name(self.dtype()));
  Sizes sizes = SizesOf(self);
  sizes.push_back(IsPlaceholder(num_classes) ? ClassCount(self) : num_classes);
  return scatter(zeros(sizes, kInt64), -1, Unsqueezed(self, -1), ConstantSize(1));
}

Tensor repeat_interleave(const Tensor& self, const SymInt& repeats, std::optional<int64_t> dim,
                         const std::optional<SymInt>& output_size) {
  TENUTO_OP("repeat_interleave");
  const Tensor x = dim ? self : Flattened(self);
  const int32_t d = ExistingDim(x, dim.value_or(0));
  const Tensor result = Repeated(x, d, repeats, Repetition::kInterleaved);
  return output_size ? Copy(RequireSize(result, d, *output_size, "the result")) : result;
}

Tensor repeat_interleave(const Tensor& self, const Tensor& repeats, std::optional<int64_t> dim,
                         const std::optional<SymInt>& output_size) {
  TENUTO_OP("repeat_interleave");
  const Tensor x = dim ? self : Flattened(self);
  const int32_t d = ExistingDim(x, dim.value_or(0));
  return index_select(x, d, RepeatedPositions(Expanded(repeats, x.size(d)), output_size));
}

Tensor repeat_interleave(const Tensor& repeats) {
  TENUTO_OP("repeat_interleave");
  RequireRank(repeats, 1, "the counts");
  return Cast(RepeatedPositions(repeats, std::nullopt), repeats.dtype());
}

}  // namespace tenuto
