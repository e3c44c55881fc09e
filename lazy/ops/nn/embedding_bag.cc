// Bags of embeddings: each row is scattered into its bag.

#include <cstdint>
#include <optional>
#include <tuple>

#include "lazy/ops/indexing.h"
#include "lazy/ops/support/common.h"
#include "lazy/ops/support/value_checks.h"

namespace tenuto {
namespace {

enum Mode : uint8_t { kSum, kMean, kMax };

// For each bag and column, the first of `indices` whose row holds the largest value.
Tensor WinningRows(const Tensor& rows, const Tensor& indices, const Tensor& targets,
                   const Tensor& largest) {
  const SymInt count = indices.size(0);
  const Tensor candidates = where(rows == gather(largest, 0, targets), Positions(count, 1), count);
  const Tensor firsts =
      scatter_reduce(full_like(largest, count, kInt64), 0, targets, candidates, "amin");
  return take(constant_pad_nd(indices, {ConstantSize(0), ConstantSize(1)}), firsts);
}

}  // namespace

std::tuple<Tensor, Tensor, Tensor, Tensor> embedding_bag(
    const Tensor& weight, const Tensor& indices, const Tensor& offsets, bool /*scale_grad_by_freq*/,
    int64_t mode, bool /*sparse*/, const Tensor& per_sample_weights, bool include_last_offset,
    std::optional<int64_t> padding_idx) {
  TENUTO_OP("embedding_bag");
  RequireDtype(weight.dtype(), ir::kFloats);
  RequireRank(indices, 1, "the indices");
  RequireRank(offsets, 1, "the offsets");
  if (mode < kSum || mode > kMax) Fail("the mode must be 0, 1 or 2, not ", mode);
  const SymInt one = ConstantSize(1);
  const Tensor picks = AsIndex(indices);
  Tensor rows = Widen(embedding(weight, picks));
  if (per_sample_weights.defined()) {
    if (mode != kSum) Fail("only the mode 0, which sums, takes per_sample_weights");
    RequireSameDtype(weight, per_sample_weights);
    rows = rows * Unsqueezed(RequireShape(per_sample_weights, picks.size(0), "the weights"), 1);
  }

  // One spare bag, at the end, takes the rows that belong in none.
  const SymInt bag_count = include_last_offset ? offsets.size(0) - one : offsets.size(0);
  const Tensor starts = AsIndex(offsets);
  const Tensor is_first = Positions(starts.size(0)) == ConstantSize(0);
  const Tensor ascending = lazy::RequireAll(starts, is_first | (starts >= roll(starts, one, {0})),
                                            "the offsets must not decrease");
  const Tensor bag_of_index = MarksPassed(ascending, picks.size(0)) - one;
  Tensor bags = bag_of_index;
  if (padding_idx) {
    const SymInt height = weight.size(0);
    const SymInt padding = *padding_idx;
    bags =
        RequireAtMost(bags, (padding + one).max(-padding), height, "padding_idx is out of range");
    bags = where(picks == padding % height.max(one), bag_count, bags);
  }
  const Tensor targets = Expanded(Unsqueezed(bags, 1), SizesOf(rows));
  const Tensor nothing = zeros({bag_count + one, rows.size(1)}, rows.dtype());
  const Tensor sizes = scatter_add(zeros(bag_count + one, kInt64), 0, bags, ones_like(bags));
  Tensor joined = mode == kMax ? scatter_reduce(nothing, 0, targets, rows, "amax", false)
                               : scatter_add(nothing, 0, targets, rows);
  if (mode == kMean) joined = joined / Unsqueezed(clamp_min(sizes, one), 1);
  const Tensor winners = mode == kMax ? WinningRows(rows, picks, targets, joined) : sizes;

  const DType index_type = ir::PromoteTypes(indices.dtype(), offsets.dtype());
  return {Cast(Shortened(joined, 0, bag_count), weight.dtype()), Cast(bag_of_index, index_type),
          Cast(Shortened(sizes, 0, bag_count), index_type),
          Cast(Shortened(winners, 0, bag_count), index_type)};
}

}  // namespace tenuto
