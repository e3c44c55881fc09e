#include "symint/range.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "symint/arithmetic.h"
#include "symint/expr.h"

namespace tenuto::symint {
namespace {

using Bound = Interval::Bound;
constexpr Bound kInfinity = Interval::kInfinity;
// No finite bound is larger, so a product of two fits a Bound.
constexpr Bound kLargest = Bound{1} << 63;
constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

Bound Abs(Bound value) { return value < 0 ? -value : value; }

Interval RoundedOutwards(Bound low, Bound high) {
  return {low < -kLargest ? -kInfinity : std::min(low, kLargest),
          high > kLargest ? kInfinity : std::max(high, -kLargest)};
}

Bound Times(Bound a, Bound b) {
  if (a == 0 || b == 0) return 0;
  if (Abs(a) > kLargest || Abs(b) > kLargest) return (a < 0) == (b < 0) ? kInfinity : -kInfinity;
  return a * b;
}

Interval QuotientInterval(const Interval& x, const Interval& d) {
  if (d.low < 0 || d.high < 1) {
    const Bound magnitude = std::max(Abs(x.low), Abs(x.high));
    return RoundedOutwards(-magnitude, magnitude);
  }
  const Bound smallest = std::max<Bound>(d.low, 1);
  const auto divide = [](Bound a, Bound b) {
    return Abs(a) > kLargest ? a : FlooredQuotient(a, b);
  };
  const Interval quotient = {divide(x.low, x.low < 0 ? smallest : d.high),
                             divide(x.high, x.high < 0 ? d.high : smallest)};
  if (d.low > 0) return quotient;
  return {std::min<Bound>(quotient.low, 0), std::max<Bound>(quotient.high, 0)};
}

Interval RemainderInterval(const Interval& x, const Interval& d) {
  Interval result = RoundedOutwards(std::min<Bound>(d.low + 1, 0), std::max<Bound>(d.high - 1, 0));
  if (x.low >= 0) result.high = std::min(result.high, x.high);
  return result;
}

Bound Gcd(Bound a, Bound b) {
  while (b != 0) a = std::exchange(b, a % b);
  return Abs(a);
}

// Forgets what does not fit int64.
Congruence Reduced(Bound modulus, Bound residue) {
  if (modulus == 1) return {};
  if (modulus != 0) residue = FlooredRemainder(residue, modulus);
  if (modulus >= kLargest || Abs(residue) >= kLargest) return {};
  return {static_cast<int64_t>(modulus), static_cast<int64_t>(residue)};
}

Congruence Either(const Congruence& a, const Congruence& b) {
  return Reduced(Gcd(Gcd(a.modulus, b.modulus), Bound{a.residue} - b.residue), a.residue);
}

// Sample 0 has small sizes and the others larger ones, in orders that differ from one to the next.
double SampleOfSymbol(AtomKind kind, int64_t id, size_t sample) {
  const uint64_t seed =
      (static_cast<uint64_t>(id) * 16) + (static_cast<uint64_t>(kind) * 4) + sample;
  uint64_t mixed = (seed + 1) * 0x9e3779b97f4a7c15;
  mixed = ((mixed ^ (mixed >> 29)) * 0xbf58476d1ce4e5b9) >> 40;
  const auto value = static_cast<double>(sample == 0 ? 1 + (mixed % 2) : 2 + (mixed % 41));
  return kind == AtomKind::kInteger && sample == 0 ? -value : value;
}

double SampleOfAtom(AtomKind kind, int64_t id, size_t sample, double lhs, double rhs) {
  if (std::isnan(lhs) || std::isnan(rhs)) return kUndefined;
  switch (kind) {
    case AtomKind::kIndex: {
      if (lhs < 1) return kUndefined;
      const double inside = std::fmod(SampleOfSymbol(kind, id, sample), lhs);
      const double choices[] = {inside, 0, lhs - 1, std::floor(lhs / 2)};
      return choices[sample];
    }
    case AtomKind::kFloorDiv:
      return rhs == 0 ? kUndefined : std::floor(lhs / rhs);
    case AtomKind::kMod:
      return rhs == 0 ? kUndefined : lhs - (std::floor(lhs / rhs) * rhs);
    case AtomKind::kMin:
      return std::min(lhs, rhs);
    case AtomKind::kMax:
      return std::max(lhs, rhs);
    default:
      return SampleOfSymbol(kind, id, sample);
  }
}

Interval IntervalOfAtom(AtomKind kind, const Interval& a, const Interval& b) {
  switch (kind) {
    case AtomKind::kSize:
    case AtomKind::kCount:
      return {0, INT64_MAX};
    case AtomKind::kInteger:
      return {INT64_MIN, INT64_MAX};
    case AtomKind::kIndex:
      return RoundedOutwards(0, std::max<Bound>(a.high - 1, 0));
    case AtomKind::kFloorDiv:
      return QuotientInterval(a, b);
    case AtomKind::kMod:
      return RemainderInterval(a, b);
    case AtomKind::kMin:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case AtomKind::kMax:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
  }
  return {};
}

}  // namespace

Interval operator+(const Interval& a, const Interval& b) {
  return RoundedOutwards(a.low + b.low, a.high + b.high);
}

Interval operator*(const Interval& a, const Interval& b) {
  const auto [low, high] = std::minmax(
      {Times(a.low, b.low), Times(a.low, b.high), Times(a.high, b.low), Times(a.high, b.high)});
  return RoundedOutwards(low, high);
}

Congruence operator+(const Congruence& a, const Congruence& b) {
  if (a.modulus == 1 || b.modulus == 1) return {};
  return Reduced(Gcd(a.modulus, b.modulus), Bound{a.residue} + b.residue);
}

// (r + k*m) * (s + l*n) = r*s + k*m*s + l*n*r + k*l*m*n
Congruence operator*(const Congruence& a, const Congruence& b) {
  const Bound cross = Gcd(Bound{a.modulus} * b.residue, Bound{b.modulus} * a.residue);
  return Reduced(Gcd(cross, Bound{a.modulus} * b.modulus), Bound{a.residue} * b.residue);
}

double ExactSample(double value) { return std::abs(value) < 0x1p53 ? value : kUndefined; }

Range Range::Of(int64_t value) {
  Range range = {Interval::Of(value), Congruence::Of(value)};
  range.samples.fill(ExactSample(static_cast<double>(value)));
  return range;
}

Range Range::OfAtom(AtomKind kind, int64_t id, const Range& lhs, const Range& rhs) {
  Range range = {IntervalOfAtom(kind, lhs.interval, rhs.interval)};
  if (kind == AtomKind::kMin || kind == AtomKind::kMax) {
    range.congruence = Either(lhs.congruence, rhs.congruence);
  } else if (kind == AtomKind::kMod && rhs.interval.low > 0) {
    // x % d is x plus some multiple of d.
    range.congruence = lhs.congruence + (rhs.congruence * Congruence());
  }
  for (size_t i = 0; i < range.samples.size(); ++i) {
    range.samples[i] = SampleOfAtom(kind, id, i, lhs.samples[i], rhs.samples[i]);
  }
  return range;
}

}  // namespace tenuto::symint
