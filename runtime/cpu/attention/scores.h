#pragma once

// What the two passes of attention share: one block of scores, on one thread.

#include <cstddef>
#include <cstdint>

#include "runtime/cpu/attention/attention.h"
#include "runtime/cpu/matmul/matrix.h"
#include "runtime/cpu/matmul/partition.h"

namespace tenuto::runtime {

using Range = Partition::Part;

inline constexpr int64_t kMaxQueryRows = 96;

// Hands out parts of one block of memory. With no block, it only counts them.
class Carver {
 public:
  explicit Carver(std::byte* block = nullptr) : block_(block) {}

  std::byte* Take(int64_t bytes) {
    constexpr int64_t kAlignment = 64;
    std::byte* const part = block_ == nullptr ? nullptr : block_ + used_;
    used_ += CeilDivide(bytes, kAlignment) * kAlignment;
    return part;
  }

  int64_t used() const { return used_; }

 private:
  std::byte* block_;
  int64_t used_ = 0;
};

// The queries of a few heads that share their keys and values. Row r is the query at position
// r / group of head r % group, so the rows of a block see nearly the same keys.
struct QueryRows {
  int64_t first_head, group;
  Range rows;

  int64_t head(int64_t row) const { return first_head + ((rows.first + row) % group); }
  int64_t position(int64_t row) const { return (rows.first + row) / group; }
};

// Its matrices are all of the wide type, float32 or float64.
class ScoreBlock {
 public:
  // For blocks of at most that many rows and keys.
  ScoreBlock(const AttentionProblem& problem, int64_t rows, int64_t keys, Carver& memory);

  void SetQueries(const QueryRows& queries);

  // Takes these keys, less those at the end that no row can see. Returns how many are left.
  int64_t SetKeys(Range keys);

  // Computes the scores, and turns them into weights: see SoftmaxArguments.
  void ComputeWeights(std::byte* largest, std::byte* sums);

  // `to` gets the products of some contiguous rows with the values, laid out as the weights are.
  void MultiplyByValues(const std::byte* rows, std::byte* to) const;

  Matrix queries() const { return queries_; }  // if the group is 1
  Matrix keys() const { return keys_; }
  Matrix values() const { return values_; }
  Matrix weights() const { return {weights_, stride_, element_bytes_}; }

 private:
  // Some rows of one head of an operand, where they lie or widened into `room`.
  Matrix Wide(const MatrixView& operand, int64_t head, Range rows, int64_t columns,
              std::byte* room) const;
  int64_t LastUnmasked(int64_t row, int64_t first_key, int64_t least, int64_t count) const;
  // to = a b'
  void MultiplyByRows(const std::byte* a, const int64_t* row_offsets, int64_t depth,
                      int64_t depth_stride, const Matrix& b, std::byte* to) const;

  const AttentionProblem& problem_;
  const int64_t element_bytes_;
  const int64_t stride_;  // of the weights
  std::byte *weights_, *scratch_, *wide_queries_ = nullptr, *wide_keys_ = nullptr,
                                  *wide_values_ = nullptr;

  QueryRows rows_ = {};
  Range key_range_ = {};
  Matrix queries_ = {}, keys_ = {}, values_ = {};
  int64_t query_offsets_[kMaxQueryRows], mask_offsets_[kMaxQueryRows];
  int64_t key_ends_[kMaxQueryRows];  // where causality hides the rest
};

// Hands a b to `take`, on this thread.
void Multiply(const MatmulTiles& tiles, const Matrix& a, const Matrix& b, int64_t rows,
              int64_t depth, int64_t columns, BlockFunction take);

}  // namespace tenuto::runtime
