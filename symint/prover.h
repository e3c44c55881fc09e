#pragma once

// Proves that a polynomial is never negative, by replacing one atom after another with a bound of
// it. With i an index of extent B and j of extent T:
//
//   B*T - 1 - i*T - j  >=  B*T - 1 - (B - 1)*T - j  >=  T - 1 - (T - 1)  ==  0
//
// It has a fixed budget of steps and never throws. False means only that it found no proof.

#include <bitset>
#include <initializer_list>
#include <tuple>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "symint/expr.h"
#include "symint/polynomial.h"
#include "symint/range.h"

namespace tenuto::symint {

class Prover {
 public:
  // Assumes that each index in `context` exists, and with kPositive that each divisor in it is at
  // least 1.
  Prover(std::initializer_list<Expr> context, Divisors divisors);

  void AssumePositive(const Expr& e);

  bool NonNegative(const Polynomial& e);
  bool Positive(const Polynomial& e) { return NonNegative(e - 1); }
  bool NonZero(const Polynomial& e);
  // 0 <= e < limit
  bool InRange(const Polynomial& e, const Polynomial& limit) {
    return NonNegative(e) && Positive(limit - e);
  }
  // These also decide where the difference of the two sides would overflow.
  bool Less(const Expr& a, const Expr& b);
  bool LessEqual(const Expr& a, const Expr& b);

  Interval IntervalOf(const Polynomial& e) const;

 private:
  // slope * atom + rest, where the slope has one sign throughout.
  struct Linear {
    const Expr& atom;
    const Polynomial& slope;
    const Polynomial& rest;
    bool rising;

    Polynomial At(const Polynomial& value) const { return (slope * value) + rest; }
  };

  void AssumeAtomPositive(const Expr& atom);
  Interval IntervalOfAtom(const Expr& atom) const;
  bool HasCounterexample(const Polynomial& e) const;

  // Each tries to show that an expression is at least 0.
  bool Prove(const Polynomial& e);
  bool Eliminate(const Polynomial& e, const Expr& atom);
  bool BoundSymbolically(const Linear& e);
  bool BoundQuotient(const Linear& e);
  bool BoundNumerically(const Linear& e);
  bool UseFact(const Polynomial& e, const Polynomial& positive);

  absl::InlinedVector<Expr, 8> assumed_;    // every expression known to be at least 1
  std::vector<Polynomial> compound_facts_;  // those of them that no facts about atoms imply
  std::bitset<std::tuple_size_v<Samples>> samples_against_facts_;
  int steps_left_ = 0;
};

}  // namespace tenuto::symint
