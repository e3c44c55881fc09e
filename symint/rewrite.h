#pragma once

// Walks over expressions. Each takes time in proportion to the distinct subexpressions.

#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "symint/expr.h"

namespace tenuto::symint {

// From atoms, which are usually symbols, to what replaces them.
using Substitution = absl::flat_hash_map<Expr, Expr>;

// Replaces atoms all at once, and simplifies again. An index that is not itself replaced has its
// extent rewritten. As on a Tape, a division or modulo whose divisor becomes 0 gives 0.
Expr Substitute(const Expr& e, const Substitution& substitution,
                Divisors divisors = Divisors::kMayBeZero);

// Calls `visit` once for each distinct atom, inner ones first, in structural order. It does not
// look into the extent of an index.
void ForEachAtom(const Expr& e, absl::FunctionRef<void(const Expr&)> visit);
bool Contains(const Expr& e, const Expr& atom);
bool ContainsKind(const Expr& e, AtomKind kind);

// c where e = c * symbol + r, and neither c nor r mentions the symbol. 0 if e does not.
std::optional<Expr> Coefficient(const Expr& e, const Expr& symbol);

// The row-major position of `index` in `dims`, and back. Each undoes the other with no division
// or modulo left, even where the dims are symbolic. Delinearize takes the position to be in
// range, so the first index has no modulo, and gives zeros where a dim is the constant 0.
Expr Linearize(std::span<const Expr> index, std::span<const Expr> dims);
std::vector<Expr> Delinearize(const Expr& position, std::span<const Expr> dims);

}  // namespace tenuto::symint
