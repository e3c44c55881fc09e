#pragma once

// Builds divisions, minima and maxima: it applies the rules, and makes an atom where none fits.

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "absl/functional/function_ref.h"
#include "symint/expr.h"
#include "symint/polynomial.h"
#include "symint/prover.h"

namespace tenuto::symint {

// `kind` is kFloorDiv or kMod, and `d` is not 0.
Expr DivideConstants(AtomKind kind, int64_t x, int64_t d);

// `kind` is kMin or kMax. It assumes only what the operands imply.
Expr Extremum(AtomKind kind, const Expr& a, const Expr& b, Divisors divisors);

class Simplifier {
 public:
  // What `context` implies, as for a Prover, holds in all that follows.
  Simplifier(std::initializer_list<Expr> context, Divisors divisors);

  // `kind` is kFloorDiv or kMod, and `d` is not the constant 0.
  Expr Divide(AtomKind kind, const Expr& x, const Expr& d);
  // `kind` is kMin or kMax.
  Expr Extremum(AtomKind kind, const Expr& a, const Expr& b);
  // Joins the parts of divisions, such as (x / d) * d + x % d, for as long as fewer are left.
  Expr Recombine(const Expr& e);

  Prover& prover() { return prover_; }
  Divisors divisors() const { return divisors_; }

 private:
  std::optional<Polynomial> RecombineOnce(const Polynomial& sum);

  Prover prover_;
  Divisors divisors_;
  // Rules call back into the simplifier. Once this is spent, none is tried.
  int rewrites_left_ = 512;
};

// What a rule is tried on: x / y, x % y, min(x, y) or max(x, y). For a rule on sums, x is the sum
// and y is one of its atoms.
struct Site {
  Simplifier& simplifier;
  AtomKind kind;
  const Polynomial& x;
  const Polynomial& y;
};

enum class RuleGroup : uint8_t { kDivision, kExtremum, kSum };

// The result of the first rule of the group that fits the site, and that `accept` agrees to.
std::optional<Polynomial> ApplyRules(RuleGroup group, const Site& site,
                                     absl::FunctionRef<bool(const Polynomial&)> accept);

}  // namespace tenuto::symint
