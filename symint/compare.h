#pragma once

// Comparisons of symbolic integers, from their intervals, their congruences and the symbolic
// bounds of their atoms. With i0 an index of extent s0:
//
//   Less(i0, s0 + 4) is true, Equal(2*s0, 2*s1 + 1) is false, and Less(0, s0) is unknown.

#include <cstdint>

#include "symint/expr.h"

namespace tenuto::symint {

enum class Truth : uint8_t { kFalse, kTrue, kUnknown };

namespace internal {
constexpr Truth Known(bool holds) { return holds ? Truth::kTrue : Truth::kFalse; }
// The paths for symbolic operands. They never throw.
Truth Less(const Expr& a, const Expr& b);
Truth LessEqual(const Expr& a, const Expr& b);
Truth Equal(const Expr& a, const Expr& b);
}  // namespace internal

inline Truth Less(const Expr& a, const Expr& b) {
  if (a.is_constant() && b.is_constant()) return internal::Known(a.constant() < b.constant());
  return internal::Less(a, b);
}
inline Truth LessEqual(const Expr& a, const Expr& b) {
  if (a.is_constant() && b.is_constant()) return internal::Known(a.constant() <= b.constant());
  return internal::LessEqual(a, b);
}
inline Truth Equal(const Expr& a, const Expr& b) {
  if (a == b) return Truth::kTrue;
  return a.is_constant() && b.is_constant() ? Truth::kFalse : internal::Equal(a, b);
}

inline bool IsNonNegative(const Expr& e) { return LessEqual(0, e) == Truth::kTrue; }

}  // namespace tenuto::symint
