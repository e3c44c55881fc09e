#pragma once

// Repeats a short list of values, so that each lands both in a loop's vector body and in its tail.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tests/support/matchers.h"

namespace tenuto::test {

// Three more than a multiple of any vector length, unrolled or not.
inline constexpr int64_t kRepeats = 259;

inline ir::Array InEveryLane(std::string_view text) {
  const ir::Array once = ParseArray(text);
  ir::Array repeated = {once.dtype, {ElementCount(once) * kRepeats}};
  for (int64_t i = 0; i < kRepeats; ++i) {
    repeated.data.insert(repeated.data.end(), once.data.begin(), once.data.end());
  }
  return repeated;
}

inline Tensor operator""_lanes(const char* text, size_t length) {
  return ToTensor(InEveryLane({text, length}));
}

inline testing::Matcher<const Tensor&> IsInEveryLane(std::string_view expected) {
  return Is(InEveryLane(expected));
}

}  // namespace tenuto::test
