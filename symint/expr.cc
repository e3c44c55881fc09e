#include "symint/expr.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "symint/interned.h"
#include "symint/memo.h"
#include "symint/polynomial.h"
#include "symint/simplifier.h"
#include "tenuto/error.h"

namespace tenuto::symint {
namespace {

const Interned& AtomOf(const Expr& e) {
  if (!e.is_atom()) throw Error("size arithmetic: " + e.ToString() + " is not an atom");
  return Interned::Of(e);
}

Expr Divide(AtomKind kind, const Expr& a, const Expr& b, Divisors divisors) {
  if (b == 0) throw ZeroDivisionError("size arithmetic: integer division by zero");
  if (a.is_constant() && b.is_constant()) return DivideConstants(kind, a.constant(), b.constant());
  const auto question = kind == AtomKind::kMod ? Memo::Question::kMod : Memo::Question::kFloorDiv;
  return Memo::Answer(question, divisors, {a, b}, [&](const Memo::Exprs& x) {
    return Memo::Exprs{Simplifier({x[0], x[1]}, divisors).Divide(kind, x[0], x[1])};
  })[0];
}

}  // namespace

Expr Expr::Size(int64_t id) { return Interned::Atom(AtomKind::kSize, id, 0, 0); }
Expr Expr::Count(int64_t id) { return Interned::Atom(AtomKind::kCount, id, 0, 0); }
Expr Expr::Integer(int64_t id) { return Interned::Atom(AtomKind::kInteger, id, 0, 0); }
Expr Expr::Index(int64_t id, const Expr& extent) {
  return extent == 1 ? Expr() : Interned::Atom(AtomKind::kIndex, id, extent, 0);
}

bool Expr::IsBoxedConstant() const { return Interned::Of(*this).kinds == 0; }
int64_t Expr::ConstantTerm() const { return Interned::Of(*this).sum.constant(); }
bool Expr::is_atom() const { return !is_inline() && Interned::Of(*this).is_atom; }
AtomKind Expr::kind() const { return AtomOf(*this).kind; }
int64_t Expr::id() const { return AtomOf(*this).id; }
const Expr& Expr::lhs() const { return AtomOf(*this).lhs; }
const Expr& Expr::rhs() const { return AtomOf(*this).rhs; }

std::vector<Term> Expr::terms() const {
  if (is_constant()) return {};
  if (is_atom()) return {{1, {*this}}};
  std::vector<Term> terms;
  for (const Monomial& term : Interned::Of(*this).sum.terms()) {
    terms.push_back({term.coefficient, {term.factors.begin(), term.factors.end()}});
  }
  return terms;
}

Expr internal::Add(const Expr& a, const Expr& b) {
  if (a == 0 || b == 0) return a == 0 ? b : a;
  return (Polynomial(a) + b).ToExpr();
}

Expr internal::Subtract(const Expr& a, const Expr& b) {
  return b == 0 ? a : (Polynomial(a) - b).ToExpr();
}

Expr internal::Multiply(const Expr& a, const Expr& b) {
  if (a == 1 || b == 1) return a == 1 ? b : a;
  return (Polynomial(a) * b).ToExpr();
}

Expr FloorDiv(const Expr& a, const Expr& b, Divisors divisors) {
  return Divide(AtomKind::kFloorDiv, a, b, divisors);
}

Expr Mod(const Expr& a, const Expr& b, Divisors divisors) {
  return Divide(AtomKind::kMod, a, b, divisors);
}

Expr Min(const Expr& a, const Expr& b) {
  if (a.is_constant() && b.is_constant()) return std::min(a.constant(), b.constant());
  return Extremum(AtomKind::kMin, a, b, Divisors::kMayBeZero);
}

Expr Max(const Expr& a, const Expr& b) {
  if (a.is_constant() && b.is_constant()) return std::max(a.constant(), b.constant());
  return Extremum(AtomKind::kMax, a, b, Divisors::kMayBeZero);
}

std::optional<Expr> ExactQuotient(const Expr& a, const Expr& b) {
  const std::optional<Polynomial> quotient = Polynomial(a).ExactlyDividedBy(b);
  if (!quotient) return std::nullopt;
  return quotient->ToExpr();
}

bool StructurallyLess(const Expr& a, const Expr& b) { return CompareStructure(a, b) < 0; }

}  // namespace tenuto::symint
