#pragma once

// Where the elements of a matmul's operand lie.

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/container/inlined_vector.h"

namespace tenuto::runtime {

// One dimension of an operand. Its index is a number of mixed radix, and each digit has a stride.
// So the windows of a convolution, or the heads of attention, are a matrix with no copy.
class Axis {
 public:
  struct Digit {
    int64_t size, stride;
  };

  // Adds a digit that changes faster than the others. Strides count bytes, and have any sign.
  void Append(int64_t size, int64_t stride);
  void Append(const Axis& inner);

  std::span<const Digit> digits() const { return digits_; }
  bool is_plain() const { return digits_.size() <= 1; }
  bool is_constant() const { return is_plain() && stride() == 0; }
  // Of the fastest digit.
  int64_t stride() const { return digits_.empty() ? 0 : digits_.back().stride; }

  // How many neighbouring indices have the same offset, as the heads of a group do.
  int64_t repeats() const { return !digits_.empty() && stride() == 0 ? digits_.back().size : 1; }
  int64_t Offset(int64_t index) const;
  void WriteOffsets(int64_t first, int64_t count, int64_t* offsets) const;

 private:
  absl::InlinedVector<Digit, 3> digits_;
};

// One matrix with plain strides, which count bytes.
struct Matrix {
  const std::byte* data;
  int64_t row_stride, column_stride;

  Matrix From(int64_t row, int64_t column) const {
    return {data + (row * row_stride) + (column * column_stride), row_stride, column_stride};
  }
};

}  // namespace tenuto::runtime
