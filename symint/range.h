#pragma once

// What is known of an expression's value without looking at its structure.

#include <array>
#include <cstdint>

#include "symint/expr.h"

namespace tenuto::symint {

// The integers from `low` to `high`. A bound beyond int64 is rounded outwards, at worst to
// infinity.
struct Interval {
  using Bound = __int128;
  static constexpr Bound kInfinity = Bound{1} << 100;

  static Interval Of(int64_t value) { return {value, value}; }

  Bound low = -kInfinity;
  Bound high = kInfinity;
};

Interval operator+(const Interval& a, const Interval& b);
Interval operator*(const Interval& a, const Interval& b);

// The integers residue + k * modulus. With a modulus of 0 that is one integer.
struct Congruence {
  static Congruence Of(int64_t value) { return {0, value}; }
  bool AllowsZero() const { return residue == 0; }

  int64_t modulus = 1;
  int64_t residue = 0;
};

Congruence operator+(const Congruence& a, const Congruence& b);
Congruence operator*(const Congruence& a, const Congruence& b);

// The values at a few fixed assignments of the symbols. One negative sample spares the search for
// a proof that an expression is never negative. NaN stands for a value that is undefined, or too
// large to be exact.
using Samples = std::array<double, 4>;

// `value` if a double holds it exactly, and otherwise NaN.
double ExactSample(double value);

struct Range {
  static Range Of(int64_t value);
  // For a symbol, `lhs` is the extent if it has one. Division by zero counts as giving 0.
  static Range OfAtom(AtomKind kind, int64_t id, const Range& lhs, const Range& rhs);

  Interval interval;
  Congruence congruence;
  Samples samples{};
};

}  // namespace tenuto::symint
