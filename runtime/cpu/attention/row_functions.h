#pragma once

// The contract between attention and the code that is generated for it. Strides count bytes.

#include <cstddef>
#include <cstdint>

namespace tenuto::runtime {

// Each routine has one function.
inline constexpr const char* kRowFunctionName = "tenuto_attention_rows";

// Copies a matrix of a half type to contiguous float32. Neither of its sizes is 0.
struct WidenArguments {
  const std::byte* from;
  int64_t row_stride, column_stride;
  int64_t rows, columns;
  std::byte* to;
};
using WidenFunction = void (*)(const WidenArguments*);

// Replaces each score by exp(scale * score + mask - largest), or by 0 where its key is hidden.
// There is at least one row and one column, and each row has room to end on a whole vector.
struct SoftmaxArguments {
  std::byte* scores;
  int64_t row_stride;
  int64_t rows, columns;
  const int64_t* visible_columns;  // for each row. The columns after those are hidden.
  double scale;
  const std::byte* mask;
  const int64_t* mask_row_offsets;
  int64_t mask_column_stride;
  // A number for each row. `largest` comes in as a lower bound, which must be finite.
  std::byte* largest;
  std::byte* sums;  // of what replaces the scores
};
using SoftmaxFunction = void (*)(const SoftmaxArguments*);

}  // namespace tenuto::runtime
