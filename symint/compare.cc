#include "symint/compare.h"

#include <cstdint>

#include "symint/expr.h"
#include "symint/memo.h"
#include "symint/polynomial.h"
#include "symint/prover.h"

namespace tenuto::symint {
namespace {

Truth Decide(Memo::Question question, const Expr& a, const Expr& b,
             Truth (*prove)(Prover&, const Expr&, const Expr&)) {
  const Memo::Exprs answer =
      Memo::Answer(question, Divisors::kMayBeZero, {a, b}, [&](const Memo::Exprs& x) {
        Prover prover({x[0], x[1]}, Divisors::kMayBeZero);
        return Memo::Exprs{Expr(static_cast<int64_t>(prove(prover, x[0], x[1])))};
      });
  return static_cast<Truth>(answer[0].constant());
}

Truth ProveLess(Prover& prover, const Expr& a, const Expr& b) {
  if (prover.Less(a, b)) return Truth::kTrue;
  return prover.LessEqual(b, a) ? Truth::kFalse : Truth::kUnknown;
}

Truth ProveLessEqual(Prover& prover, const Expr& a, const Expr& b) {
  if (prover.LessEqual(a, b)) return Truth::kTrue;
  return prover.Less(b, a) ? Truth::kFalse : Truth::kUnknown;
}

Truth ProveEqual(Prover& prover, const Expr& a, const Expr& b) {
  if (prover.NonZero(Polynomial(a) - b)) return Truth::kFalse;
  return prover.LessEqual(a, b) && prover.LessEqual(b, a) ? Truth::kTrue : Truth::kUnknown;
}

}  // namespace

Truth internal::Less(const Expr& a, const Expr& b) {
  return Decide(Memo::Question::kLess, a, b, ProveLess);
}

Truth internal::LessEqual(const Expr& a, const Expr& b) {
  return Decide(Memo::Question::kLessEqual, a, b, ProveLessEqual);
}

Truth internal::Equal(const Expr& a, const Expr& b) {
  return Decide(Memo::Question::kEqual, a, b, ProveEqual);
}

}  // namespace tenuto::symint
