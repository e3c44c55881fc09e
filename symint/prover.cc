#include "symint/prover.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "absl/algorithm/container.h"
#include "symint/expr.h"
#include "symint/interned.h"
#include "symint/polynomial.h"
#include "symint/range.h"
#include "symint/rewrite.h"

namespace tenuto::symint {
namespace {

constexpr int kStepsPerProof = 128;
constexpr size_t kMaxTermsToSearch = 128;

// An atom goes before those inside it, whose bounds would lose what ties them to it. Symbols other
// than indices go last, since they have no symbolic bounds.
int EliminationRank(const Expr& atom) {
  return atom.kind() < AtomKind::kIndex ? 0 : Interned::Of(atom).depth;
}

}  // namespace

Prover::Prover(std::initializer_list<Expr> context, Divisors divisors) {
  const KindSet telling =
      Bit(AtomKind::kIndex) | (divisors == Divisors::kPositive ? kDivisionKinds : 0);
  for (const Expr& e : context) {
    if ((Interned::KindsOf(e) & telling) == 0) continue;
    ForEachAtom(e, [&](const Expr& atom) {
      if ((Bit(atom.kind()) & telling) == 0) return;
      AssumePositive(atom.kind() == AtomKind::kIndex ? atom.lhs() : atom.rhs());
    });
  }
}

void Prover::AssumePositive(const Expr& e) {
  if (e.is_constant() || absl::c_linear_search(assumed_, e)) return;
  const Range& range = Interned::Of(e).range;
  if (range.interval.high < 1) return;
  assumed_.push_back(e);
  for (size_t i = 0; i < range.samples.size(); ++i) {
    if (!(range.samples[i] >= 1)) samples_against_facts_.set(i);
  }
  if (e.is_atom()) return AssumeAtomPositive(e);

  // A factor of a positive product is positive, if it is not negative.
  Polynomial cofactor = e;
  const Monomial content = cofactor.Content();
  cofactor = cofactor.DivideBy(content.coefficient).quotient;
  for (const Expr& factor : content.factors) {
    if (IntervalOfAtom(factor).low < 0) continue;
    AssumePositive(factor);
    cofactor = cofactor.DivideBy(factor).quotient;
  }
  if (cofactor != Polynomial(e)) return AssumePositive(cofactor.ToExpr());
  compound_facts_.push_back(std::move(cofactor));
}

void Prover::AssumeAtomPositive(const Expr& atom) {
  const Expr& lhs = atom.lhs();
  const Expr& rhs = atom.rhs();
  const bool divides_by_size = atom.is(AtomKind::kFloorDiv) && IntervalOf(rhs).low >= 0;
  if (atom.is(AtomKind::kMin) || divides_by_size) {
    AssumePositive(lhs);
    AssumePositive(rhs);
  } else if (atom.is(AtomKind::kMax)) {
    if (IntervalOf(lhs).high < 1) AssumePositive(rhs);
    if (IntervalOf(rhs).high < 1) AssumePositive(lhs);
  }
}

Interval Prover::IntervalOfAtom(const Expr& atom) const {
  Interval interval = Interned::Of(atom).range.interval;
  if (interval.low < 1 && absl::c_linear_search(assumed_, atom)) interval.low = 1;
  return interval;
}

Interval Prover::IntervalOf(const Polynomial& e) const {
  if (!e.is_valid()) return {};
  return e.GetInterval([this](const Expr& atom) { return IntervalOfAtom(atom); });
}

bool Prover::HasCounterexample(const Polynomial& e) const {
  const Samples samples = e.GetSamples();
  for (size_t i = 0; i < samples.size(); ++i) {
    if (samples[i] < 0 && !samples_against_facts_[i]) return true;
  }
  return false;
}

bool Prover::NonNegative(const Polynomial& e) {
  steps_left_ = kStepsPerProof;
  return Prove(e);
}

bool Prover::NonZero(const Polynomial& e) {
  return e.is_valid() && (Positive(e) || Positive(-e) || !e.GetCongruence().AllowsZero());
}

bool Prover::Less(const Expr& a, const Expr& b) {
  return IntervalOf(a).high < IntervalOf(b).low || Positive(Polynomial(b) - a);
}

bool Prover::LessEqual(const Expr& a, const Expr& b) {
  return IntervalOf(a).high <= IntervalOf(b).low || NonNegative(Polynomial(b) - a);
}

bool Prover::Prove(const Polynomial& e) {
  if (!e.is_valid()) return false;
  if (e.is_constant()) return e.constant() >= 0;
  if (HasCounterexample(e)) return false;
  const Interval interval = IntervalOf(e);
  if (interval.low >= 0) return true;
  if (interval.high < 0 || e.terms().size() > kMaxTermsToSearch || --steps_left_ < 0) return false;

  auto atoms = e.Atoms();
  std::ranges::stable_sort(atoms, std::ranges::greater(), EliminationRank);
  const auto eliminate = [&](const Expr& atom) { return steps_left_ >= 0 && Eliminate(e, atom); };
  const auto use_fact = [&](const Polynomial& fact) {
    return steps_left_ >= 0 && UseFact(e, fact);
  };
  const auto symbols = std::ranges::find(atoms, 0, EliminationRank);
  return std::any_of(atoms.begin(), symbols, eliminate) ||
         std::ranges::any_of(compound_facts_, use_fact) ||
         std::any_of(symbols, atoms.end(), eliminate);
}

// quotient * positive + remainder >= quotient + remainder, if the quotient is not negative.
bool Prover::UseFact(const Polynomial& e, const Polynomial& positive) {
  const auto [quotient, remainder] = e.DivideBy(positive);
  return !quotient.is_zero() && Prove(quotient) && Prove(quotient + remainder);
}

bool Prover::Eliminate(const Polynomial& e, const Expr& atom) {
  const auto [slope, rest] = e.DivideBy(atom);
  const bool rising = Prove(slope);
  if (!rising && !Prove(-slope)) return false;
  const Linear linear = {atom, slope, rest, rising};
  return BoundSymbolically(linear) || BoundNumerically(linear);
}

bool Prover::BoundSymbolically(const Linear& e) {
  const Polynomial lhs = e.atom.lhs();
  const Polynomial rhs = e.atom.rhs();
  switch (e.atom.kind()) {
    case AtomKind::kIndex:
      return !e.rising && Prove(e.At(lhs - 1));
    case AtomKind::kFloorDiv:
      if (Prove(rhs - 1)) return BoundQuotient(e);
      return Prove(rhs) && Prove(lhs) && Prove(e.At(e.rising ? 0 : lhs));
    case AtomKind::kMod:
      if (!Prove(rhs)) return false;
      if (e.rising) return Prove(e.rest);
      return Prove(e.At(Prove(rhs - 1) ? rhs - 1 : rhs)) || (Prove(lhs) && Prove(e.At(lhs)));
    case AtomKind::kMin:
    case AtomKind::kMax: {
      // The atom equals one of its operands, and on one side it is bounded by each.
      const bool each_bounds_it = e.rising == e.atom.is(AtomKind::kMax);
      return each_bounds_it ? Prove(e.At(lhs)) || Prove(e.At(rhs))
                            : Prove(e.At(lhs)) && Prove(e.At(rhs));
    }
    default:
      return false;
  }
}

// With q = x / d and d >= 1, the product d*q lies from x - d + 1 to x. An integer e is at least 0
// where d*e + d - 1 is, and in that the product can be replaced.
bool Prover::BoundQuotient(const Linear& e) {
  const Polynomial x = e.atom.lhs();
  const Polynomial d = e.atom.rhs();
  const Polynomial product_bound = e.rising ? x - d + 1 : x;
  const auto prove = [&](const Polynomial& slope, const Polynomial& rest) {
    return Prove((slope * product_bound) + (d * rest) + d - 1);
  };
  // Only a slope of 1 or -1 loses nothing to rounding, so try to divide the slope out first.
  const Polynomial magnitude = e.rising ? e.slope : -e.slope;
  if (magnitude != Polynomial(1)) {
    const auto [quotient, remainder] = e.rest.DivideBy(magnitude);
    const int64_t sign = e.rising ? 1 : -1;
    if (Prove(remainder) && prove(sign, quotient)) return true;
    if (Prove(remainder + magnitude) && prove(sign, quotient - 1)) return true;
  }
  return prove(e.slope, e.rest);
}

bool Prover::BoundNumerically(const Linear& e) {
  const Interval interval = IntervalOfAtom(e.atom);
  const Interval::Bound bound = e.rising ? interval.low : interval.high;
  return bound > INT64_MIN && bound < INT64_MAX && Prove(e.At(static_cast<int64_t>(bound)));
}

}  // namespace tenuto::symint
