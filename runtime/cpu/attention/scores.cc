#include "runtime/cpu/attention/scores.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "runtime/cpu/matmul/block.h"
#include "runtime/cpu/matmul/tiles.h"

namespace tenuto::runtime {
namespace {

// One past the last element from `least` to `count` that is not `hidden`, or else `least`.
template <typename Element>
int64_t EndOfVisible(const std::byte* row, int64_t stride, int64_t least, int64_t count,
                     Element hidden) {
  const auto differs = [&](int64_t i, int64_t step) {
    return *reinterpret_cast<const Element*>(row + (i * step)) ^ hidden;
  };
  constexpr int64_t kRun = 64 / sizeof(Element);
  for (; stride == sizeof(Element) && count - kRun >= least; count -= kRun) {
    Element any = 0;
    for (int64_t i = 0; i < kRun; ++i) any |= differs(count - kRun + i, sizeof(Element));
    if (any != 0) break;
  }
  while (count > least && differs(count - 1, stride) == 0) --count;
  return count;
}

}  // namespace

ScoreBlock::ScoreBlock(const AttentionProblem& problem, int64_t rows, int64_t keys, Carver& memory)
    : problem_(problem),
      element_bytes_(problem.tiles->element_bytes),
      // One more cache line spreads the rows over the cache's sets.
      stride_((CeilDivide(keys, problem.tiles->width) * problem.tiles->width_bytes()) + 64),
      weights_(memory.Take(rows * stride_)),
      scratch_(memory.Take(kBlockScratchBytes)) {
  if (problem.widen == nullptr) return;
  wide_queries_ = memory.Take(rows * problem.width * element_bytes_);
  wide_keys_ = memory.Take(keys * problem.width * element_bytes_);
  wide_values_ = memory.Take(keys * problem.value_width * element_bytes_);
}

Matrix ScoreBlock::Wide(const MatrixView& operand, int64_t head, Range rows, int64_t columns,
                        std::byte* room) const {
  const Matrix whole = {operand.data + operand.batch.Offset(head), operand.rows.stride(),
                        operand.columns.stride()};
  const Matrix part = whole.From(rows.first, 0);
  if (problem_.widen == nullptr) return part;
  const WidenArguments arguments = {part.data, part.row_stride, part.column_stride,
                                    rows.size, columns,         room};
  if (columns > 0) problem_.widen(&arguments);
  return {room, columns * element_bytes_, element_bytes_};
}

void ScoreBlock::SetQueries(const QueryRows& queries) {
  rows_ = queries;
  const int64_t row_bytes = problem_.width * element_bytes_;
  for (int64_t row = 0; row < queries.rows.size; ++row) {
    const int64_t head = queries.head(row), position = queries.position(row);
    std::byte* const room = wide_queries_ == nullptr ? nullptr : wide_queries_ + (row * row_bytes);
    const Matrix query = Wide(problem_.query, head, {position, 1}, problem_.width, room);
    if (row == 0) queries_ = query;
    query_offsets_[row] = query.data - queries_.data;
    key_ends_[row] = problem_.is_causal ? position + 1 : problem_.keys;
    if (const auto& mask = problem_.mask) {
      mask_offsets_[row] = mask->batch.Offset(head) + (position * mask->rows.stride());
    }
  }
}

int64_t ScoreBlock::LastUnmasked(int64_t row, int64_t first_key, int64_t least,
                                 int64_t count) const {
  const MatrixView& mask = *problem_.mask;  // NOLINT(bugprone-unchecked-optional-access)
  const ir::DType dtype = problem_.mask_dtype;
  const ir::Bits hidden =
      dtype == kBool ? 0 : ir::FromDouble(-std::numeric_limits<double>::infinity(), dtype);
  const int64_t stride = mask.columns.stride();
  const std::byte* const start = mask.data + mask_offsets_[row] + (first_key * stride);
  switch (ir::ByteSize(dtype)) {
    case 1:
      return EndOfVisible<uint8_t>(start, stride, least, count, hidden);
    case 2:
      return EndOfVisible<uint16_t>(start, stride, least, count, hidden);
    case 4:
      return EndOfVisible<uint32_t>(start, stride, least, count, hidden);
    default:
      return EndOfVisible<uint64_t>(start, stride, least, count, hidden);
  }
}

int64_t ScoreBlock::SetKeys(Range keys) {
  const int64_t last = rows_.rows.size - 1;
  keys.size = std::clamp<int64_t>(key_ends_[last] - keys.first, 0, keys.size);
  if (problem_.mask) {
    // The last row usually sees furthest, and then the others have little left to look at.
    int64_t seen = 0;
    for (int64_t row = last; row >= 0 && seen < keys.size; --row) {
      if (row < last && mask_offsets_[row] == mask_offsets_[row + 1]) continue;
      seen = LastUnmasked(row, keys.first, seen, keys.size);
    }
    keys.size = seen;
  }
  key_range_ = keys;
  if (keys.size == 0) return 0;
  const int64_t head = rows_.first_head;
  keys_ = Wide(problem_.key, head / problem_.key_group, keys, problem_.width, wide_keys_);
  values_ =
      Wide(problem_.value, head / problem_.value_group, keys, problem_.value_width, wide_values_);
  return keys.size;
}

void ScoreBlock::MultiplyByRows(const std::byte* a, const int64_t* row_offsets, int64_t depth,
                                int64_t depth_stride, const Matrix& b, std::byte* to) const {
  Axis a_depth;
  a_depth.Append(depth, depth_stride);
  ComputeBlock(*problem_.tiles, {.rows = rows_.rows.size,
                                 .columns = key_range_.size,
                                 .depth = depth,
                                 .a = a,
                                 .a_row_offsets = row_offsets,
                                 .a_depth = &a_depth,
                                 .b = {b.data, b.column_stride, b.row_stride},
                                 .c = to,
                                 .c_row_stride = stride_,
                                 .scratch = scratch_});
}

// NOLINTNEXTLINE(readability-non-const-parameter): the generated code writes through them
void ScoreBlock::ComputeWeights(std::byte* largest, std::byte* sums) {
  MultiplyByRows(queries_.data, query_offsets_, problem_.width, queries_.column_stride, keys_,
                 weights_);
  int64_t visible[kMaxQueryRows];
  for (int64_t row = 0; row < rows_.rows.size; ++row) {
    visible[row] = std::clamp<int64_t>(key_ends_[row] - key_range_.first, 0, key_range_.size);
  }
  SoftmaxArguments arguments = {.scores = weights_,
                                .row_stride = stride_,
                                .rows = rows_.rows.size,
                                .columns = key_range_.size,
                                .visible_columns = visible,
                                .scale = problem_.scale,
                                .largest = largest,
                                .sums = sums};
  if (const auto& mask = problem_.mask) {
    arguments.mask = mask->data + (key_range_.first * mask->columns.stride());
    arguments.mask_row_offsets = mask_offsets_;
    arguments.mask_column_stride = mask->columns.stride();
  }
  problem_.softmax(&arguments);
}

void ScoreBlock::MultiplyByValues(const std::byte* rows, std::byte* to) const {
  int64_t offsets[kMaxQueryRows];
  for (int64_t row = 0; row < rows_.rows.size; ++row)
    offsets[row] = row * problem_.value_width * element_bytes_;
  MultiplyByRows(rows, offsets, problem_.value_width, element_bytes_, values_, to);
}

void Multiply(const MatmulTiles& tiles, const Matrix& a, const Matrix& b, int64_t rows,
              int64_t depth, int64_t columns, BlockFunction take) {
  const auto view = [](const Matrix& matrix, int64_t height, int64_t width) {
    MatrixView result = {matrix.data};
    result.rows.Append(height, matrix.row_stride);
    result.columns.Append(width, matrix.column_stride);
    return result;
  };
  RunMatmul(tiles, {1, rows, columns, depth, view(a, rows, depth), view(b, depth, columns)},
            /*threads=*/1, take);
}

}  // namespace tenuto::runtime
