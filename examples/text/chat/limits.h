#pragma once

// A template comes with a downloaded model, so its time, memory and stack are bounded.

#include <cstdint>

namespace text::jinja {

inline constexpr int64_t kMaxTemplateBytes = 256 << 10;
// Of statements, of brackets, and of the lists and dicts that a template makes.
inline constexpr int kMaxNesting = 32;
// Operators in a row, as in `a + b + c`, count as levels too.
inline constexpr int kMaxExpressionHeight = 128;
// Of the output, and of one value with all that it holds.
inline constexpr int64_t kMaxValueBytes = 16 << 20;
// Over one rendering: the expressions and statements run, and the bytes that they read or make.
inline constexpr int64_t kMaxSteps = 2'000'000, kMaxWorkBytes = 1 << 30;

}  // namespace text::jinja
