#include "symint/simplifier.h"

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>

#include "symint/arithmetic.h"
#include "symint/expr.h"
#include "symint/interned.h"
#include "symint/memo.h"
#include "symint/polynomial.h"

namespace tenuto::symint {
namespace {

// Beyond this, proofs spend their whole budgets and gain nothing.
constexpr int32_t kMaxAtomsToRewrite = 4096;

bool AcceptAny(const Polynomial& /*result*/) { return true; }

int64_t CountDivisions(const Polynomial& sum) {
  int64_t count = 0;
  for (const Expr& atom : sum.Atoms()) count += Interned::Of(atom).division_count;
  return count;
}

}  // namespace

Expr DivideConstants(AtomKind kind, int64_t x, int64_t d) {
  if (kind == AtomKind::kMod) return FlooredRemainder(x, d);
  return d == -1 ? -Expr(x) : FlooredQuotient(x, d);
}

Expr Extremum(AtomKind kind, const Expr& a, const Expr& b, Divisors divisors) {
  const auto question = kind == AtomKind::kMin ? Memo::Question::kMin : Memo::Question::kMax;
  return Memo::Answer(question, divisors, {a, b}, [&](const Memo::Exprs& x) {
    return Memo::Exprs{Simplifier({x[0], x[1]}, divisors).Extremum(kind, x[0], x[1])};
  })[0];
}

Simplifier::Simplifier(std::initializer_list<Expr> context, Divisors divisors)
    : prover_(context, divisors), divisors_(divisors) {
  for (const Expr& e : context) {
    if (!e.is_constant() && Interned::Of(e).atom_count > kMaxAtomsToRewrite) rewrites_left_ = 0;
  }
}

Expr Simplifier::Divide(AtomKind kind, const Expr& x, const Expr& d) {
  if (x.is_constant() && d.is_constant()) return DivideConstants(kind, x.constant(), d.constant());
  if (d == 1) return kind == AtomKind::kFloorDiv ? x : 0;
  if (divisors_ == Divisors::kPositive) prover_.AssumePositive(d);
  const Expr numerator = Recombine(x);
  if (--rewrites_left_ >= 0 && prover_.NonZero(d)) {
    const auto result = ApplyRules(RuleGroup::kDivision, {*this, kind, numerator, d}, AcceptAny);
    if (result) return result->ToExpr();
  }
  return Interned::Atom(kind, 0, numerator, d);
}

Expr Simplifier::Extremum(AtomKind kind, const Expr& a, const Expr& b) {
  if (a == b) return a;
  // A constant goes second, as people write it.
  const bool swap = a.is_constant() || (!b.is_constant() && StructurallyLess(b, a));
  const Expr& first = swap ? b : a;
  const Expr& second = swap ? a : b;
  if (--rewrites_left_ >= 0) {
    auto result = ApplyRules(RuleGroup::kExtremum, {*this, kind, first, second}, AcceptAny);
    if (!result) result = ApplyRules(RuleGroup::kExtremum, {*this, kind, second, first}, AcceptAny);
    if (result) return result->ToExpr();
  }
  return Interned::Atom(kind, 0, first, second);
}

std::optional<Polynomial> Simplifier::RecombineOnce(const Polynomial& sum) {
  const int64_t before = CountDivisions(sum);
  const auto has_fewer = [&](const Polynomial& result) { return CountDivisions(result) < before; };
  for (const Expr& atom : sum.Atoms()) {
    if ((Bit(atom.kind()) & kDivisionKinds) == 0) continue;
    if (divisors_ == Divisors::kPositive) prover_.AssumePositive(atom.rhs());
    if (--rewrites_left_ < 0 || !prover_.NonZero(atom.rhs())) continue;
    auto result = ApplyRules(RuleGroup::kSum, {*this, atom.kind(), sum, atom}, has_fewer);
    if (result) return result;
  }
  return std::nullopt;
}

Expr Simplifier::Recombine(const Expr& e) {
  if (e.is_atom() || (Interned::KindsOf(e) & kDivisionKinds) == 0) return e;
  Polynomial sum = e;
  while (std::optional<Polynomial> joined = RecombineOnce(sum)) sum = *std::move(joined);
  return sum.ToExpr();
}

}  // namespace tenuto::symint
