#pragma once

// Evaluates the text of an expression directly. It shares no code with symint.

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <string_view>

namespace tenuto::symint {

using Values = std::map<std::string, int64_t, std::less<>>;

// Gives nothing where it divides by zero or overflows.
std::optional<int64_t> Evaluate(std::string_view text, const Values& values);
// For comparisons separated by commas, such as "0 <= r, r < d".
bool ConditionHolds(std::string_view condition, const Values& values);

// From `low` to `high`, the same on every standard library.
inline int64_t Uniform(std::mt19937_64& random, int64_t low, int64_t high) {
  return low + static_cast<int64_t>(random() % (high - low + 1));
}

}  // namespace tenuto::symint
