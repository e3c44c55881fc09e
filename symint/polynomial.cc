#include "symint/polynomial.h"

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "symint/arithmetic.h"
#include "symint/expr.h"
#include "symint/interned.h"
#include "symint/range.h"
#include "tenuto/error.h"

namespace tenuto::symint {
namespace {

std::strong_ordering CompareFactors(const Monomial& a, const Monomial& b) {
  if (a.factors.size() != b.factors.size()) return b.factors.size() <=> a.factors.size();
  return std::lexicographical_compare_three_way(
      a.factors.begin(), a.factors.end(), b.factors.begin(), b.factors.end(), CompareStructure);
}

// Returns false if a + sign * b overflows.
bool AddSigned(int64_t a, int sign, int64_t b, int64_t& result) {
  return !(sign > 0 ? __builtin_add_overflow(a, b, &result)
                    : __builtin_sub_overflow(a, b, &result));
}

uint64_t Magnitude(int64_t value) {
  return value < 0 ? -static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
}

// The multiple of `divisor` that can be taken out of `term`, if any.
std::optional<Monomial> Quotient(const Monomial& term, const Monomial& divisor,
                                 Polynomial::Coefficients mode) {
  if (term.coefficient == INT64_MIN && divisor.coefficient == -1) return std::nullopt;
  if (mode == Polynomial::Coefficients::kExact && term.coefficient % divisor.coefficient != 0) {
    return std::nullopt;
  }
  Monomial quotient = {term.coefficient / divisor.coefficient};
  auto wanted = divisor.factors.begin();
  for (const Expr& factor : term.factors) {
    if (wanted != divisor.factors.end() && *wanted == factor) {
      ++wanted;
    } else {
      quotient.factors.push_back(factor);
    }
  }
  if (wanted != divisor.factors.end() || quotient.coefficient == 0) return std::nullopt;
  return quotient;
}

}  // namespace

std::strong_ordering CompareStructure(const Expr& a, const Expr& b) {
  if (a == b) return std::strong_ordering::equal;
  if (a.is_constant() && b.is_constant()) return a.constant() <=> b.constant();
  if (a.is_constant() || b.is_constant()) return b.is_constant() <=> a.is_constant();
  const Interned& x = Interned::Of(a);
  const Interned& y = Interned::Of(b);
  if (x.is_atom != y.is_atom) return y.is_atom <=> x.is_atom;
  if (!x.is_atom) return x.sum.CompareTo(y.sum);
  if (x.kind != y.kind) return x.kind <=> y.kind;
  if (x.id != y.id) return x.id <=> y.id;
  return x.lhs != y.lhs ? CompareStructure(x.lhs, y.lhs) : CompareStructure(x.rhs, y.rhs);
}

Monomial Gcd(const Monomial& a, const Monomial& b) {
  const uint64_t coefficient = std::gcd(Magnitude(a.coefficient), Magnitude(b.coefficient));
  Monomial gcd = {static_cast<int64_t>(coefficient > INT64_MAX ? coefficient / 2 : coefficient)};
  std::ranges::set_intersection(a.factors, b.factors, std::back_inserter(gcd.factors),
                                StructurallyLess);
  return gcd;
}

Polynomial::Polynomial(const Expr& e) {
  if (e.is_constant()) {
    constant_ = e.constant();
  } else if (e.is_atom()) {
    terms_.push_back({1, {e}});
  } else {
    *this = Interned::Of(e).sum;
  }
}

Polynomial Polynomial::WithAtomsRenamed(absl::FunctionRef<Expr(const Expr&)> rename) const {
  Polynomial renamed = *this;
  for (Monomial& term : renamed.terms_) {
    for (Expr& factor : term.factors) factor = rename(factor);
  }
  return renamed;
}

Polynomial::Polynomial(Monomial term) {
  if (term.factors.empty()) {
    constant_ = term.coefficient;
  } else if (term.coefficient != 0) {
    terms_.push_back(std::move(term));
  }
}

Polynomial Polynomial::Invalid(Fault fault) {
  Polynomial invalid;
  invalid.fault_ = fault;
  return invalid;
}

absl::InlinedVector<Expr, 8> Polynomial::Atoms() const {
  absl::InlinedVector<Expr, 8> atoms;
  for (const Monomial& term : terms_) {
    for (const Expr& factor : term.factors) {
      const auto place = std::ranges::lower_bound(atoms, factor, StructurallyLess);
      if (place == atoms.end() || *place != factor) atoms.insert(place, factor);
    }
  }
  return atoms;
}

Monomial Polynomial::Content() const {
  if (is_zero() || !is_valid()) return {};
  Monomial content = constant_ != 0 ? Monomial{constant_} : terms_.front();
  content = Gcd(content, content);
  for (const Monomial& term : terms_) content = Gcd(content, term);
  return content;
}

Congruence Polynomial::GetCongruence() const {
  Congruence sum = Congruence::Of(constant_);
  for (const Monomial& term : terms_) {
    if (sum.modulus == 1) break;
    Congruence product = Congruence::Of(term.coefficient);
    for (const Expr& factor : term.factors)
      product = product * Interned::Of(factor).range.congruence;
    sum = sum + product;
  }
  return sum;
}

Samples Polynomial::GetSamples() const {
  Samples sums;
  for (size_t i = 0; i < sums.size(); ++i) {
    sums[i] = ExactSample(static_cast<double>(constant_));
    for (const Monomial& term : terms_) {
      auto product = static_cast<double>(term.coefficient);
      for (const Expr& factor : term.factors) product *= Interned::Of(factor).range.samples[i];
      sums[i] = ExactSample(sums[i] + ExactSample(product));
    }
  }
  return sums;
}

Expr Polynomial::ToExpr() const {
  if (fault_ == Fault::kOverflow) throw Error("size arithmetic: the result overflows int64");
  if (fault_ == Fault::kTooLarge) {
    throw Error(absl::StrCat("size arithmetic: the expression has more than ", kMaxTerms,
                             " terms, or a term with more than ", kMaxDegree, " factors"));
  }
  if (terms_.empty()) return constant_;
  const Monomial& first = terms_.front();
  const bool is_atom =
      constant_ == 0 && terms_.size() == 1 && first.coefficient == 1 && first.factors.size() == 1;
  return is_atom ? first.factors.front() : Interned::Sum(*this);
}

std::strong_ordering Polynomial::CompareTo(const Polynomial& other) const {
  const auto by_terms = std::lexicographical_compare_three_way(
      terms_.begin(), terms_.end(), other.terms_.begin(), other.terms_.end(),
      [](const Monomial& a, const Monomial& b) {
        const auto by_factors = CompareFactors(a, b);
        return by_factors != 0 ? by_factors : a.coefficient <=> b.coefficient;
      });
  return by_terms != 0 ? by_terms : constant_ <=> other.constant_;
}

Polynomial Polynomial::Combine(const Polynomial& a, int sign, const Polynomial& b) {
  if (!a.is_valid() || !b.is_valid()) return Invalid(std::max(a.fault_, b.fault_));
  Polynomial result;
  if (!AddSigned(a.constant_, sign, b.constant_, result.constant_))
    return Invalid(Fault::kOverflow);
  result.terms_.reserve(a.terms_.size() + b.terms_.size());
  auto left = a.terms_.begin();
  for (const Monomial& right : b.terms_) {
    while (left != a.terms_.end() && CompareFactors(*left, right) < 0) {
      result.terms_.push_back(*left++);
    }
    int64_t coefficient = 0;
    if (left != a.terms_.end() && left->factors == right.factors) coefficient = left++->coefficient;
    if (!AddSigned(coefficient, sign, right.coefficient, coefficient)) {
      return Invalid(Fault::kOverflow);
    }
    if (coefficient != 0) result.terms_.push_back({coefficient, right.factors});
  }
  result.terms_.insert(result.terms_.end(), left, a.terms_.end());
  if (result.terms_.size() > kMaxTerms) return Invalid(Fault::kTooLarge);
  return result;
}

// Multiplying by a monomial keeps the terms in order.
Polynomial Polynomial::Times(const Monomial& multiplier) const {
  Polynomial result;
  if (multiplier.coefficient == 0) return result;
  result.terms_.reserve(terms_.size() + 1);
  for (const Monomial& term : terms_) {
    Monomial& product = result.terms_.emplace_back();
    if (__builtin_mul_overflow(term.coefficient, multiplier.coefficient, &product.coefficient)) {
      return Invalid(Fault::kOverflow);
    }
    std::ranges::merge(term.factors, multiplier.factors, std::back_inserter(product.factors),
                       StructurallyLess);
    if (product.factors.size() > kMaxDegree) return Invalid(Fault::kTooLarge);
  }
  int64_t last = 0;
  if (__builtin_mul_overflow(constant_, multiplier.coefficient, &last)) {
    return Invalid(Fault::kOverflow);
  }
  if (multiplier.factors.empty()) {
    result.constant_ = last;
  } else if (last != 0) {
    result.terms_.push_back({last, multiplier.factors});
  }
  return result;
}

Polynomial Polynomial::Multiply(const Polynomial& a, const Polynomial& b) {
  if (!a.is_valid() || !b.is_valid()) return Invalid(std::max(a.fault_, b.fault_));
  if (a.terms_.size() < b.terms_.size()) return Multiply(b, a);
  if (a.terms_.size() * b.terms_.size() > size_t{4} * kMaxTerms) return Invalid(Fault::kTooLarge);
  Polynomial result = a.Times({b.constant_});
  for (const Monomial& term : b.terms_) {
    result = result.is_zero() ? a.Times(term) : result + a.Times(term);
  }
  return result;
}

Polynomial::Division Polynomial::DivideByMonomial(const Monomial& divisor,
                                                  Coefficients mode) const {
  Division result = {0, constant_};
  const bool overflows = constant_ == INT64_MIN && divisor.coefficient == -1;
  if (divisor.factors.empty() && !overflows) {
    result = {FlooredQuotient(constant_, divisor.coefficient),
              FlooredRemainder(constant_, divisor.coefficient)};
  }
  for (const Monomial& term : terms_) {
    int64_t left_over = term.coefficient;
    if (std::optional<Monomial> quotient = Quotient(term, divisor, mode)) {
      left_over %= divisor.coefficient;
      if (quotient->factors.empty()) {
        result.quotient.constant_ = quotient->coefficient;
      } else {
        result.quotient.terms_.push_back(*std::move(quotient));
      }
    }
    if (left_over != 0) result.remainder.terms_.push_back({left_over, term.factors});
  }
  return result;
}

Polynomial::Division Polynomial::DivideBy(const Polynomial& divisor, Coefficients mode) const {
  if (!is_valid() || !divisor.is_valid() || divisor.is_zero()) return {0, *this};
  if (divisor.is_constant()) return DivideByMonomial({divisor.constant_}, mode);
  const Monomial& leading = divisor.terms_.front();
  if (divisor.terms_.size() == 1 && divisor.constant_ == 0) return DivideByMonomial(leading, mode);

  // A step changes only the term that it divides and later ones.
  constexpr int kMaxSteps = 256;
  Division result = {0, *this};
  size_t next = 0;
  for (int steps = 0; next < result.remainder.terms_.size();) {
    const std::optional<Monomial> step = Quotient(result.remainder.terms_[next], leading, mode);
    if (!step) {
      ++next;
      continue;
    }
    result = {result.quotient + Polynomial(*step), result.remainder - divisor.Times(*step)};
    if (++steps > kMaxSteps || !result.quotient.is_valid() || !result.remainder.is_valid()) {
      return {0, *this};
    }
  }
  return result;
}

std::optional<Polynomial> Polynomial::ExactlyDividedBy(const Polynomial& divisor) const {
  Division division = DivideBy(divisor);
  if (!divisor.is_valid() || divisor.is_zero() || !division.remainder.is_zero())
    return std::nullopt;
  return std::move(division.quotient);
}

}  // namespace tenuto::symint
