#include "runtime/cpu/matmul/matrix.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"

namespace tenuto::runtime {

void Axis::Append(int64_t size, int64_t stride) {
  if (size == 1) return;
  if (!digits_.empty() && digits_.back().stride == size * stride) {
    digits_.back() = {digits_.back().size * size, stride};
  } else {
    digits_.push_back({size, stride});
  }
}

void Axis::Append(const Axis& inner) {
  for (const Digit& digit : inner.digits_) Append(digit.size, digit.stride);
}

int64_t Axis::Offset(int64_t index) const {
  if (is_plain()) return index * stride();
  int64_t offset = 0;
  for (size_t d = digits_.size(); index > 0; index /= digits_[d].size) {
    --d;
    offset += index % digits_[d].size * digits_[d].stride;
  }
  return offset;
}

void Axis::WriteOffsets(int64_t first, int64_t count, int64_t* offsets) const {
  const int64_t step = stride();
  int64_t offset = Offset(first);
  if (is_plain()) {
    for (int64_t i = 0; i < count; ++i, offset += step) offsets[i] = offset;
    return;
  }
  absl::InlinedVector<int64_t, 4> at(digits_.size());
  for (size_t d = digits_.size(); d-- > 0; first /= digits_[d].size)
    at[d] = first % digits_[d].size;
  while (count > 0) {
    const int64_t run = std::min(count, digits_.back().size - at.back());
    for (int64_t i = 0; i < run; ++i, offset += step) *offsets++ = offset;
    count -= run;
    at.back() += run;
    for (size_t d = digits_.size() - 1; d > 0 && at[d] == digits_[d].size; --d) {
      offset += digits_[d - 1].stride - (at[d] * digits_[d].stride);
      at[d] = 0;
      ++at[d - 1];
    }
  }
}

}  // namespace tenuto::runtime
