#include "symint/rules.h"

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "symint/arithmetic.h"
#include "symint/expr.h"
#include "symint/interned.h"
#include "symint/polynomial.h"
#include "symint/prover.h"
#include "symint/range.h"
#include "symint/simplifier.h"

namespace tenuto::symint {
namespace {

using enum AtomKind;
using Result = std::optional<Polynomial>;

Prover& ProverOf(const Site& site) { return site.simplifier.prover(); }

// offset + scale * (x / d), or the same with x % d. Nothing if an operand has overflowed.
Result Rebuild(const Site& site, AtomKind kind, const Polynomial& x, const Polynomial& d,
               const Polynomial& scale = 1, const Polynomial& offset = 0) {
  if (!x.is_valid() || !d.is_valid()) return std::nullopt;
  return offset + (scale * site.simplifier.Divide(kind, x.ToExpr(), d.ToExpr()));
}

// The atom that is the whole of `e`, if it has this kind.
std::optional<Expr> AsAtom(const Polynomial& e, AtomKind kind) {
  if (e.terms().size() != 1) return std::nullopt;
  const Expr& atom = e.terms().front().factors.front();
  if (!atom.is(kind) || e != Polynomial(atom)) return std::nullopt;
  return atom;
}

// Rules for x / y and x % y. They are tried only where y is not 0.

Result NegativeDivisor(const Site& site) {
  if (!ProverOf(site).Positive(-site.y)) return std::nullopt;
  return Rebuild(site, site.kind, -site.x, -site.y, site.kind == kMod ? -1 : 1);
}

Result KnownQuotient(const Site& site) {
  const Polynomial& d = site.y;
  const auto attempt = [&](const Polynomial& quotient) -> Result {
    Polynomial remainder = site.x - (quotient * d);
    if (!ProverOf(site).InRange(remainder, d)) return std::nullopt;
    return site.kind == kMod ? remainder : quotient;
  };
  if (Result result = attempt(0)) return result;
  const auto [quotient, remainder] = site.x.DivideBy(d, Polynomial::Coefficients::kTruncated);
  int64_t rest = -1;
  if (d.is_constant()) {
    const Interval::Bound low = ProverOf(site).IntervalOf(remainder).low;
    if (low > INT64_MIN && low < INT64_MAX) {
      rest = FlooredQuotient(static_cast<int64_t>(low), d.constant());
    }
  }
  if (!quotient.is_zero() && rest != 0) {
    if (Result result = attempt(quotient)) return result;
  }
  return attempt(quotient + rest);
}

Result Multiples(const Site& site) {
  const auto [quotient, remainder] = site.x.DivideBy(site.y);
  if (remainder.is_zero()) return site.kind == kMod ? remainder : quotient;
  if (quotient.is_zero()) return std::nullopt;
  return Rebuild(site, site.kind, remainder, site.y, 1, site.kind == kMod ? 0 : quotient);
}

Result KnownResidue(const Site& site) {
  if (!site.y.is_constant() || site.y.constant() < 1) return std::nullopt;
  const Congruence congruence = site.x.GetCongruence();
  if (congruence.modulus % site.y.constant() != 0) return std::nullopt;
  return FlooredRemainder(congruence.residue, site.y.constant());
}

// What x may be a multiple of, but for a small remainder: the strides of its terms, and the ranges
// of its indices and modulos.
std::vector<Polynomial> CandidateFactors(const Polynomial& x, const Polynomial& d) {
  std::vector<Polynomial> candidates;
  const auto add = [&](Polynomial candidate) {
    if (candidate == Polynomial(1) || candidate == d) return;
    if (!absl::c_linear_search(candidates, candidate)) candidates.push_back(std::move(candidate));
  };
  const Monomial content = d.Content();
  for (const Monomial& term : x.terms()) add(Polynomial(Gcd(term, content)));
  add(Polynomial(Gcd(x.Content(), content)));
  for (const Expr& atom : x.Atoms()) {
    if (atom.is(kIndex)) add(atom.lhs());
    if (atom.is(kMod)) add(atom.rhs());
  }
  return candidates;
}

Result CommonFactor(const Site& site) {
  if (!ProverOf(site).Positive(site.y)) return std::nullopt;
  for (const Polynomial& factor : CandidateFactors(site.x, site.y)) {
    const std::optional<Polynomial> divisor = site.y.ExactlyDividedBy(factor);
    if (!divisor) continue;
    const auto [quotient, remainder] = site.x.DivideBy(factor);
    if (quotient.is_zero()) continue;
    for (const int64_t borrow : {0, 1}) {
      const Polynomial small = remainder + (factor * borrow);
      if (!ProverOf(site).InRange(small, factor)) continue;
      if (site.kind == kFloorDiv) return Rebuild(site, kFloorDiv, quotient - borrow, *divisor);
      return Rebuild(site, kMod, quotient - borrow, *divisor, factor, small);
    }
  }
  return std::nullopt;
}

Result NestedQuotient(const Site& site) {
  for (const Monomial& term : site.x.terms()) {
    const Expr& inner = term.factors.front();
    if (term.coefficient != 1 || term.factors.size() != 1 || !inner.is(kFloorDiv)) continue;
    const Polynomial a = inner.rhs();
    // Dimensions multiply to a tensor's size. Other divisors, such as steps, might overflow.
    const bool are_dimensions = site.simplifier.divisors() == Divisors::kPositive;
    if (!are_dimensions && !(a * site.y).is_constant()) continue;
    if (!ProverOf(site).Positive(a) || !ProverOf(site).Positive(site.y)) continue;
    return Rebuild(site, kFloorDiv, (a * (site.x - inner)) + inner.lhs(), a * site.y);
  }
  return std::nullopt;
}

Result QuotientOfModulo(const Site& site) {
  const std::optional<Expr> inner = AsAtom(site.x, kMod);
  if (!inner) return std::nullopt;
  const std::optional<Polynomial> b = Polynomial(inner->rhs()).ExactlyDividedBy(site.y);
  if (!b || !ProverOf(site).Positive(site.y) || !ProverOf(site).Positive(inner->rhs())) {
    return std::nullopt;
  }
  const Result quotient = Rebuild(site, kFloorDiv, inner->lhs(), site.y);
  return quotient ? Rebuild(site, kMod, *quotient, *b) : std::nullopt;
}

Result NestedModulo(const Site& site) {
  for (const Expr& inner : site.x.Atoms()) {
    if (!inner.is(kMod) || !Polynomial(inner.rhs()).ExactlyDividedBy(site.y)) continue;
    const auto [scale, rest] = site.x.DivideBy(inner);
    if (!ProverOf(site).NonZero(inner.rhs())) continue;
    return Rebuild(site, kMod, (scale * inner.lhs()) + rest, site.y);
  }
  return std::nullopt;
}

// Rules for min(x, y) and max(x, y). They are tried on both orders of the operands.

// Whether the minimum, or the maximum, of the two is `a`.
bool Wins(const Site& site, const Expr& a, const Expr& b) {
  return site.kind == kMin ? ProverOf(site).LessEqual(a, b) : ProverOf(site).LessEqual(b, a);
}

Result KnownOrder(const Site& site) {
  return Wins(site, site.x.ToExpr(), site.y.ToExpr()) ? Result(site.x) : std::nullopt;
}

Result NestedExtremum(const Site& site) {
  const std::optional<Expr> inner = AsAtom(site.x, site.kind);
  if (!inner) return std::nullopt;
  const Expr y = site.y.ToExpr();
  if (Wins(site, y, inner->rhs())) return site.simplifier.Extremum(site.kind, inner->lhs(), y);
  if (Wins(site, y, inner->lhs())) return site.simplifier.Extremum(site.kind, inner->rhs(), y);
  return std::nullopt;
}

// Rules for a sum x with a division y in it, whose divisor is not 0. The simplifier keeps a result
// only if it has fewer divisions, which happens where the new part cancels another term.

const Expr& AtomOf(const Site& site) { return site.y.terms().front().factors.front(); }

Result ExpandModulo(const Site& site) {
  const Expr& modulo = AtomOf(site);
  const auto is_other_division = [&](const Expr& atom) {
    return atom != modulo && (Bit(atom.kind()) & kDivisionKinds) != 0;
  };
  if (absl::c_none_of(site.x.Atoms(), is_other_division)) return std::nullopt;
  const auto [scale, rest] = site.x.DivideBy(modulo);
  return Rebuild(site, kFloorDiv, modulo.lhs(), modulo.rhs(), -(scale * modulo.rhs()),
                 rest + (scale * modulo.lhs()));
}

Result ExpandQuotient(const Site& site) {
  const Expr& quotient = AtomOf(site);
  const auto [multiplier, rest] = site.x.DivideBy(quotient);
  const std::optional<Polynomial> scale = multiplier.ExactlyDividedBy(quotient.rhs());
  if (!scale) return std::nullopt;
  return Rebuild(site, kMod, quotient.lhs(), quotient.rhs(), -*scale,
                 rest + (*scale * quotient.lhs()));
}

Result JoinModulos(const Site& site) {
  const Expr& low = AtomOf(site);
  const Polynomial a = low.rhs();
  const auto [scale, rest] = site.x.DivideBy(low);
  for (const Expr& high : rest.Atoms()) {
    if (!high.is(kMod)) continue;
    const auto [high_scale, others] = rest.DivideBy(high);
    const Polynomial digits = (a * high.lhs()) + low;
    if (high_scale != scale * a || !digits.is_valid()) continue;
    if (!ProverOf(site).Positive(a) || !ProverOf(site).Positive(high.rhs())) continue;
    const Polynomial joined = site.simplifier.Recombine(digits.ToExpr());
    if (joined != digits) return Rebuild(site, kMod, joined, a * high.rhs(), scale, others);
  }
  return std::nullopt;
}

struct Rule {
  RuleGroup group;
  AtomKind kind;
  Result (*apply)(const Site&);
  std::string_view pattern, result, condition;
};

using enum RuleGroup;

// The first rule that fits is applied.
constexpr Rule kRules[] = {
    {kDivision, kFloorDiv, NegativeDivisor, "x / d", "(-x) / (-d)", "d < 0"},
    {kDivision, kMod, NegativeDivisor, "x % d", "-((-x) % (-d))", "d < 0"},
    {kDivision, kFloorDiv, KnownQuotient, "(q*d + r) / d", "q", "0 <= r, r < d"},
    {kDivision, kMod, KnownQuotient, "(q*d + r) % d", "r", "0 <= r, r < d"},
    {kDivision, kFloorDiv, Multiples, "(q*d + x) / d", "q + x / d", "d != 0"},
    {kDivision, kMod, Multiples, "(q*d + x) % d", "x % d", "d != 0"},
    {kDivision, kMod, KnownResidue, "x % d", "r % d", "0 < d, x == q*d + r"},
    {kDivision, kFloorDiv, CommonFactor, "(a*x + r) / (a*d)", "x / d", "0 <= r, r < a, 0 < d"},
    {kDivision, kMod, CommonFactor, "(a*x + r) % (a*d)", "a*(x % d) + r", "0 <= r, r < a, 0 < d"},
    {kDivision, kFloorDiv, NestedQuotient, "(x / a + y) / d", "(x + a*y) / (a*d)", "0 < a, 0 < d"},
    {kDivision, kFloorDiv, QuotientOfModulo, "(x % (a*d)) / d", "(x / d) % a", "0 < a, 0 < d"},
    {kDivision, kMod, NestedModulo, "(q*(x % (a*d)) + y) % d", "(q*x + y) % d", "a*d != 0"},
    {kExtremum, kMin, KnownOrder, "min(x, y)", "x", "x <= y"},
    {kExtremum, kMax, KnownOrder, "max(x, y)", "x", "y <= x"},
    {kExtremum, kMin, NestedExtremum, "min(min(x, a), y)", "min(x, y)", "y <= a"},
    {kExtremum, kMax, NestedExtremum, "max(max(x, a), y)", "max(x, y)", "a <= y"},
    {kSum, kMod, ExpandModulo, "x % d", "x - d*(x / d)", "d != 0"},
    {kSum, kFloorDiv, ExpandQuotient, "d*(x / d)", "x - x % d", "d != 0"},
    {kSum, kMod, JoinModulos, "a*(y % d) + x % a", "(a*y + x % a) % (a*d)", "0 < a, 0 < d"},
};

}  // namespace

std::optional<Polynomial> ApplyRules(RuleGroup group, const Site& site,
                                     absl::FunctionRef<bool(const Polynomial&)> accept) {
  for (const Rule& rule : kRules) {
    if (rule.group != group || rule.kind != site.kind) continue;
    Result result = rule.apply(site);
    if (result && result->is_valid() && accept(*result)) return result;
  }
  return std::nullopt;
}

std::vector<RuleText> ListRules() {
  std::vector<RuleText> texts;
  for (const Rule& rule : kRules) texts.push_back({rule.pattern, rule.result, rule.condition});
  return texts;
}

}  // namespace tenuto::symint
