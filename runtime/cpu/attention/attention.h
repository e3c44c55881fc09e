#pragma once

// prim::attention and prim::attention_backward of ir/ops.def. Neither stores more than a block of
// scores for each thread, and the number of threads changes no bit.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "ir/dtype.h"
#include "runtime/cpu/attention/row_functions.h"
#include "runtime/cpu/matmul/matmul.h"

namespace tenuto::runtime {

// See AttentionStep. The rows and columns of the operands are plain.
struct AttentionProblem {
  ir::DType dtype;
  int64_t heads, key_group, value_group;
  int64_t queries, keys, width, value_width;
  MatrixView query, key, value;
  std::optional<MatrixView> mask;
  ir::DType mask_dtype;
  bool is_causal;
  double scale;

  const MatmulTiles* tiles;
  SoftmaxFunction softmax;
  WidenFunction widen = nullptr;  // for a half type

  // The time that the two products take, as runtime::Work counts it.
  double work() const {
    return Work({heads, queries, keys, width}) + Work({heads, queries, value_width, keys});
  }
};

void RunAttention(const AttentionProblem& problem, std::byte* result, int threads);

// Adds the three gradients to `result`.
void RunAttentionBackward(const AttentionProblem& problem, const std::byte* forward_result,
                          const MatrixView& gradient, std::byte* result, int threads);

}  // namespace tenuto::runtime
