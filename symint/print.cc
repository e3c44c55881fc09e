#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "symint/expr.h"
#include "symint/interned.h"
#include "symint/polynomial.h"
#include "tenuto/error.h"

namespace tenuto::symint {
namespace {

// Text shares nothing, so it can be exponentially longer than the expression.
constexpr int32_t kMaxPrintedAtoms = 1 << 20;

bool IsDivision(const Expr& e) { return e.is(AtomKind::kFloorDiv) || e.is(AtomKind::kMod); }

void Append(const Expr& e, std::string& out);

void AppendOperand(const Expr& e, std::string& out) {
  const bool is_bare = e.is_constant() ? e.constant() >= 0 : e.is_atom() && !IsDivision(e);
  if (!is_bare) out += '(';
  Append(e, out);
  if (!is_bare) out += ')';
}

void AppendAtom(const Expr& atom, std::string& out) {
  if (atom.is_symbol()) {
    constexpr std::string_view kLetters[] = {"s", "u", "n", "i"};
    absl::StrAppend(&out, kLetters[static_cast<int>(atom.kind())], atom.id());
  } else if (IsDivision(atom)) {
    AppendOperand(atom.lhs(), out);
    out += atom.is(AtomKind::kFloorDiv) ? " / " : " % ";
    AppendOperand(atom.rhs(), out);
  } else {
    out += atom.is(AtomKind::kMin) ? "min(" : "max(";
    Append(atom.lhs(), out);
    out += ", ";
    Append(atom.rhs(), out);
    out += ')';
  }
}

void AppendTerm(const Monomial& term, bool is_first, std::string& out) {
  // The lowest coefficient has no magnitude in int64, so it keeps its own sign.
  const bool subtracts = term.coefficient < 0 && term.coefficient != INT64_MIN;
  const int64_t shown = subtracts ? -term.coefficient : term.coefficient;
  if (!is_first) out += subtracts ? " - " : " + ";
  if (is_first && subtracts) out += '-';

  if (shown == 1 && term.factors.size() == 1 && !(is_first && subtracts)) {
    return AppendAtom(term.factors.front(), out);
  }
  std::string_view separator;
  if (shown != 1 || term.factors.empty()) {
    absl::StrAppend(&out, shown);
    separator = "*";
  }
  for (const Expr& factor : term.factors) {
    out += separator;
    AppendOperand(factor, out);
    separator = "*";
  }
}

void Append(const Expr& e, std::string& out) {
  if (e.is_constant()) return absl::StrAppend(&out, e.constant());
  if (e.is_atom()) return AppendAtom(e, out);
  bool is_first = true;
  for (const Monomial& term : Interned::Of(e).sum.terms()) {
    AppendTerm(term, is_first, out);
    is_first = false;
  }
  if (e.constant() != 0) AppendTerm({e.constant()}, false, out);
}

}  // namespace

std::string Expr::ToString() const {
  if (!is_constant() && Interned::Of(*this).atom_count > kMaxPrintedAtoms) {
    throw Error(
        absl::StrCat("size arithmetic: cannot print more than ", kMaxPrintedAtoms, " atoms"));
  }
  std::string out;
  Append(*this, out);
  return out;
}

}  // namespace tenuto::symint
