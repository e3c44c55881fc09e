#include "symint/rewrite.h"

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "symint/expr.h"
#include "symint/interned.h"
#include "symint/memo.h"
#include "symint/polynomial.h"
#include "symint/simplifier.h"
#include "tenuto/error.h"

namespace tenuto::symint {
namespace {

Expr Recombine(const Expr& e, Divisors divisors) {
  if (e.is_atom() || (Interned::KindsOf(e) & kDivisionKinds) == 0) return e;
  return Memo::Answer(Memo::Question::kRecombine, divisors, {e}, [&](const Memo::Exprs& x) {
    return Memo::Exprs{Simplifier({x[0]}, divisors).Recombine(x[0])};
  })[0];
}

// The operands are the dims, and then the position.
Memo::Exprs SplitPosition(const Memo::Exprs& operands) {
  const std::span<const Expr> dims(operands.data(), operands.size() - 1);
  Expr rest = operands.back();
  Simplifier context({rest}, Divisors::kPositive);
  for (const Expr& dim : dims) context.prover().AssumePositive(dim);
  Memo::Exprs index(dims.size());
  for (size_t d = dims.size() - 1; d > 0; --d) {
    // Each division has a copy, and so a budget, of its own.
    index[d] = Simplifier(context).Divide(AtomKind::kMod, rest, dims[d]);
    rest = Simplifier(context).Divide(AtomKind::kFloorDiv, rest, dims[d]);
  }
  index[0] = rest;
  return index;
}

class Substituter {
 public:
  Substituter(const Substitution& substitution, Divisors divisors)
      : substitution_(substitution), divisors_(divisors) {}

  Expr Rewrite(const Expr& e) {
    if (e.is_constant()) return e;
    if (const auto found = substitution_.find(e); found != substitution_.end())
      return found->second;
    if (e.is_atom() && e.kind() < AtomKind::kIndex) return e;
    if (const auto found = done_.find(e); found != done_.end()) return found->second;
    Expr result = e.is_atom() ? RewriteAtom(e) : RewriteSum(e);
    done_.emplace(e, result);
    return result;
  }

 private:
  Expr RewriteAtom(const Expr& atom) {
    const Expr lhs = Rewrite(atom.lhs());
    const Expr rhs = Rewrite(atom.rhs());
    const bool may_learn = divisors_ == Divisors::kPositive && !atom.is_symbol();
    if (lhs == atom.lhs() && rhs == atom.rhs() && !may_learn) return atom;
    switch (atom.kind()) {
      case AtomKind::kIndex:
        return Expr::Index(atom.id(), lhs);
      case AtomKind::kFloorDiv:
        return rhs == 0 ? rhs : FloorDiv(lhs, rhs, divisors_);
      case AtomKind::kMod:
        return rhs == 0 ? rhs : Mod(lhs, rhs, divisors_);
      default:
        return Extremum(atom.kind(), lhs, rhs, divisors_);
    }
  }

  Expr RewriteSum(const Expr& e) {
    Polynomial sum = e.constant();
    for (const Monomial& term : Interned::Of(e).sum.terms()) {
      Polynomial product = term.coefficient;
      for (const Expr& factor : term.factors) product = product * Rewrite(factor);
      sum = sum + product;
    }
    return Recombine(sum.ToExpr(), divisors_);
  }

  const Substitution& substitution_;
  Divisors divisors_;
  Substitution done_;
};

void VisitAtoms(const Expr& e, absl::flat_hash_set<const Interned*>& seen,
                absl::FunctionRef<void(const Expr&)> visit) {
  if (e.is_constant() || !seen.insert(&Interned::Of(e)).second) return;
  if (!e.is_atom()) {
    for (const Expr& atom : Interned::Of(e).sum.Atoms()) VisitAtoms(atom, seen, visit);
    return;
  }
  if (!e.is_symbol()) {
    VisitAtoms(e.lhs(), seen, visit);
    VisitAtoms(e.rhs(), seen, visit);
  }
  visit(e);
}

}  // namespace

Expr Substitute(const Expr& e, const Substitution& substitution, Divisors divisors) {
  return Substituter(substitution, divisors).Rewrite(e);
}

void ForEachAtom(const Expr& e, absl::FunctionRef<void(const Expr&)> visit) {
  absl::flat_hash_set<const Interned*> seen;
  VisitAtoms(e, seen, visit);
}

bool Contains(const Expr& e, const Expr& atom) {
  if (!atom.is_atom() || !ContainsKind(e, atom.kind())) return false;
  bool found = false;
  ForEachAtom(e, [&](const Expr& candidate) { found = found || candidate == atom; });
  return found;
}

bool ContainsKind(const Expr& e, AtomKind kind) { return (Interned::KindsOf(e) & Bit(kind)) != 0; }

std::optional<Expr> Coefficient(const Expr& e, const Expr& symbol) {
  if (!symbol.is_atom()) return Expr();
  const auto [slope, rest] = Polynomial(e).DivideBy(symbol);
  const auto mentions = [&](const Expr& atom) {
    return atom == symbol || (!atom.is_symbol() && Contains(atom, symbol));
  };
  if (absl::c_any_of(slope.Atoms(), mentions) || absl::c_any_of(rest.Atoms(), mentions)) {
    return std::nullopt;
  }
  return slope.ToExpr();
}

Expr Linearize(std::span<const Expr> index, std::span<const Expr> dims) {
  if (index.size() != dims.size()) {
    throw Error(absl::StrCat("Linearize: ", index.size(), " indices for ", dims.size(), " dims"));
  }
  Expr position;
  for (size_t d = 0; d < dims.size(); ++d) {
    position = Recombine((position * dims[d]) + index[d], Divisors::kPositive);
  }
  return position;
}

std::vector<Expr> Delinearize(const Expr& position, std::span<const Expr> dims) {
  if (dims.empty() || absl::c_linear_search(dims, 0)) return std::vector<Expr>(dims.size());
  Memo::Exprs operands(dims.begin(), dims.end());
  operands.push_back(position);
  const Memo::Exprs index =
      Memo::Answer(Memo::Question::kDelinearize, Divisors::kPositive, operands, SplitPosition);
  return {index.begin(), index.end()};
}

}  // namespace tenuto::symint
