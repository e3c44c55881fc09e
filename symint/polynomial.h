#pragma once

// Polynomials over atoms, as plain values. The simplifier and the prover calculate with them, and
// intern only a result.

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "symint/expr.h"
#include "symint/range.h"

namespace tenuto::symint {

// The order of StructurallyLess.
std::strong_ordering CompareStructure(const Expr& a, const Expr& b);

struct Monomial {
  int64_t coefficient = 1;
  absl::InlinedVector<Expr, 3> factors;  // atoms, in structural order

  bool operator==(const Monomial&) const = default;
};

// The greatest common divisor, with a positive coefficient.
Monomial Gcd(const Monomial& a, const Monomial& b);

// Arithmetic never throws. It gives an invalid polynomial where a coefficient overflows or a limit
// is passed, and whatever is calculated from that is invalid too.
class Polynomial {
 public:
  Polynomial(int64_t value = 0) : constant_(value) {}
  Polynomial(const Expr& e);
  explicit Polynomial(Monomial term);

  bool is_valid() const { return fault_ == Fault::kNone; }
  bool is_constant() const { return is_valid() && terms_.empty(); }
  bool is_zero() const { return is_constant() && constant_ == 0; }
  int64_t constant() const { return constant_; }
  // Highest degree first, then by their factors. This is a monomial order, as division needs.
  std::span<const Monomial> terms() const { return terms_; }
  // Each once, in structural order.
  absl::InlinedVector<Expr, 8> Atoms() const;
  // The largest monomial that divides every term, and the constant.
  Monomial Content() const;

  Congruence GetCongruence() const;
  Samples GetSamples() const;
  template <typename IntervalOfAtom>
  Interval GetInterval(IntervalOfAtom interval_of) const {
    Interval sum = Interval::Of(constant_);
    for (const Monomial& term : terms_) {
      Interval product = Interval::Of(term.coefficient);
      for (const Expr& factor : term.factors) product = product * interval_of(factor);
      sum = sum + product;
    }
    return sum;
  }

  // `rename` must keep the structural order of the atoms.
  Polynomial WithAtomsRenamed(absl::FunctionRef<Expr(const Expr&)> rename) const;

  // Throws Error if it is invalid.
  Expr ToExpr() const;

  struct Division;
  enum class Coefficients : uint8_t { kExact, kTruncated };
  // Long division. A term stays whole in the remainder unless the divisor's leading coefficient
  // divides its own, or kTruncated is given. A constant divides a constant as FloorDiv does.
  Division DivideBy(const Polynomial& divisor, Coefficients mode = Coefficients::kExact) const;
  std::optional<Polynomial> ExactlyDividedBy(const Polynomial& divisor) const;

  friend Polynomial operator+(const Polynomial& a, const Polynomial& b) { return Combine(a, 1, b); }
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) {
    return Combine(a, -1, b);
  }
  friend Polynomial operator-(const Polynomial& a) { return Combine(Polynomial(), -1, a); }
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b) { return Multiply(a, b); }
  friend bool operator==(const Polynomial&, const Polynomial&) = default;
  std::strong_ordering CompareTo(const Polynomial& other) const;

 private:
  enum class Fault : uint8_t { kNone, kOverflow, kTooLarge };

  static Polynomial Invalid(Fault fault);
  // a + sign * b
  static Polynomial Combine(const Polynomial& a, int sign, const Polynomial& b);
  static Polynomial Multiply(const Polynomial& a, const Polynomial& b);
  Polynomial Times(const Monomial& multiplier) const;
  Division DivideByMonomial(const Monomial& divisor, Coefficients mode) const;

  std::vector<Monomial> terms_;
  int64_t constant_ = 0;
  Fault fault_ = Fault::kNone;
};

// dividend == quotient * divisor + remainder
struct Polynomial::Division {
  Polynomial quotient;
  Polynomial remainder;
};

}  // namespace tenuto::symint
