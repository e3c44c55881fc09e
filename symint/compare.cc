#include "symint/compare.h"

#include "symint/expr.h"
#include "symint/polynomial.h"
#include "symint/prover.h"

namespace tenuto::symint {

Truth internal::Less(const Expr& a, const Expr& b) {
  Prover prover({a, b}, Divisors::kMayBeZero);
  if (prover.Less(a, b)) return Truth::kTrue;
  return prover.LessEqual(b, a) ? Truth::kFalse : Truth::kUnknown;
}

Truth internal::LessEqual(const Expr& a, const Expr& b) {
  Prover prover({a, b}, Divisors::kMayBeZero);
  if (prover.LessEqual(a, b)) return Truth::kTrue;
  return prover.Less(b, a) ? Truth::kFalse : Truth::kUnknown;
}

Truth internal::Equal(const Expr& a, const Expr& b) {
  Prover prover({a, b}, Divisors::kMayBeZero);
  if (prover.NonZero(Polynomial(a) - b)) return Truth::kFalse;
  return prover.LessEqual(a, b) && prover.LessEqual(b, a) ? Truth::kTrue : Truth::kUnknown;
}

}  // namespace tenuto::symint
