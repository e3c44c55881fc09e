#pragma once

// Comparisons of symbolic integers, from their intervals, their congruences and the symbolic
// bounds of their atoms. With i0 an index of extent s0:
//
//   Less(i0, s0 + 4) is true, Equal(2*s0, 2*s1 + 1) is false, and Less(0, s0) is unknown.

#include <cstdint>

#include "symint/expr.h"

namespace tenuto::symint {

enum class Truth : uint8_t { kFalse, kTrue, kUnknown };

Truth Less(const Expr& a, const Expr& b);
Truth LessEqual(const Expr& a, const Expr& b);
Truth Equal(const Expr& a, const Expr& b);

inline bool IsNonNegative(const Expr& e) { return LessEqual(0, e) == Truth::kTrue; }

}  // namespace tenuto::symint
