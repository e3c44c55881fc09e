#include "ir/shapes/size_solver.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symint/compare.h"

namespace tenuto::ir {
namespace {

using Kind = Check::Kind;
using symint::AtomKind;
using symint::Truth;

// A longer sum, or a product of more sizes, is abbreviated.
constexpr size_t kMaxPlainTerms = 6;
constexpr size_t kMaxPlainFactors = kMaxRank;
constexpr int kMaxOpenDepth = 2;

bool IsProved(Kind kind, const Expr& a, const Expr& b) {
  switch (kind) {
    case Kind::kAtMost:
      return LessEqual(a, b) == Truth::kTrue;
    case Kind::kInRange:
      return LessEqual(-b, a) == Truth::kTrue && Less(a, b) == Truth::kTrue;
    case Kind::kNonZero:
      return Equal(a, 0) == Truth::kFalse;
    default:
      return a == b;
  }
}

// Sums of products of symbols are what the index simplifier reasons with best.
bool IsPlain(const Expr& size) {
  if (size.is(AtomKind::kInteger)) return false;  // its abbreviation is known to be at least 0
  const std::vector<symint::Term> terms = size.terms();
  return terms.size() <= kMaxPlainTerms && std::ranges::all_of(terms, [](const auto& term) {
           return term.factors.size() <= kMaxPlainFactors &&
                  std::ranges::all_of(term.factors, &Expr::is_symbol);
         });
}

}  // namespace

Expr SizeSolver::NewSize(int64_t hint) {
  return hints_.emplace(Expr::Size(std::ssize(hints_)), hint).first->first;
}

Expr SizeSolver::NewInteger(int64_t hint) {
  return hints_.emplace(Expr::Integer(std::ssize(hints_)), hint).first->first;
}

std::optional<int64_t> SizeSolver::Hint(const Expr& e) const {
  if (ContainsKind(e, AtomKind::kCount)) return std::nullopt;
  return Substitute(e, hints_).constant();
}

Expr SizeSolver::Find(const Expr& e) {
  if (e.is_constant()) return e;
  if (!e.is_symbol()) {
    symint::Substitution found;
    ForEachAtom(e, [&](const Expr& atom) {
      if (solution_.contains(atom)) found.emplace(atom, Find(atom));
    });
    return found.empty() ? e : Substitute(e, found);
  }
  std::vector<Expr> path = {e};
  for (auto next = solution_.find(e); next != solution_.end(); next = solution_.find(path.back())) {
    path.push_back(next->second);
  }
  const Expr root = path.back().is_symbol() ? path.back() : Find(path.back());
  path.pop_back();
  for (const Expr& symbol : path) solution_[symbol] = root;
  return root;
}

const symint::Substitution& SizeSolver::Solution() {
  for (const auto& [symbol, value] : solution_) Find(symbol);
  return solution_;
}

// Eliminates one symbol, if a == b can be solved for it.
void SizeSolver::Equate(const Expr& a, const Expr& b) {
  const Expr difference = a - b;
  std::optional<Expr> best;
  // A lone symbol is the natural one to replace, and an integer is less well known than a size.
  const auto rank = [&](const Expr& symbol) {
    return std::tuple(symbol == a || symbol == b, symbol.is(AtomKind::kInteger), symbol.id());
  };
  ForEachAtom(difference, [&](const Expr& atom) {
    if (!atom.is_symbol() || (best && rank(atom) < rank(*best))) return;
    const std::optional<Expr> coefficient = Coefficient(difference, atom);
    if (coefficient == Expr(1) || coefficient == Expr(-1)) best = atom;
  });
  if (!best) {
    int64_t common = std::gcd(a.constant(), b.constant());
    for (const Expr& side : {a, b}) {
      for (const symint::Term& term : side.terms()) common = std::gcd(common, term.coefficient);
    }
    if (common > 1) return Equate(FloorDiv(a, common), FloorDiv(b, common));
    // A reshape demands n*s0 == n*s1*s2. Unless n is 0, which is left to another variant, that
    // gives s0.
    const std::vector<Expr> factors = a.is_constant() ? std::vector<Expr>() : a.terms()[0].factors;
    for (const Expr& factor : factors) {
      const std::optional<Expr> rest_a = ExactQuotient(a, factor),
                                rest_b = ExactQuotient(b, factor);
      if (rest_a && rest_b && Hint(factor) != 0) return Require(Kind::kEqual, *rest_a, *rest_b, "");
    }
    return;
  }
  solution_.emplace(*best, *best - (difference * Coefficient(difference, *best).value_or(0)));
}

void SizeSolver::Require(Check::Kind kind, const Expr& raw_a, const Expr& raw_b,
                         std::string_view message) {
  const Expr a = Find(raw_a), b = Find(raw_b);
  if (IsProved(kind, a, b) || !demanded_.emplace(kind, a, b).second) return;
  Check check = {kind, a, b, origin_, std::string(message)};
  const std::optional<int64_t> hint_a = Hint(a), hint_b = Hint(b);
  if (!hint_a || !hint_b) {
    checks.push_back(std::move(check));
    return;
  }
  if (!Holds(kind, *hint_a, *hint_b)) ThrowFailedCheck(check, *hint_a, *hint_b);
  guards.push_back(std::move(check));
  if (kind == Kind::kEqual || (kind == Kind::kAtMost && demanded_.contains({kind, b, a})))
    Equate(a, b);
}

Expr SizeSolver::Define(const Expr& value) {
  if (auto found = abbreviations_.find(value); found != abbreviations_.end()) {
    return Find(found->second);
  }
  const std::optional<int64_t> hint = Hint(value);
  Expr symbol = hint ? NewSize(*hint) : NewCount();
  (hint ? launch_definitions : count_definitions).push_back({symbol, value});
  abbreviations_.emplace(value, symbol);
  if (value.is(AtomKind::kInteger)) solution_.emplace(value, symbol);
  return symbol;
}

Expr SizeSolver::Abbreviate(const Expr& size) {
  const Expr found = Find(size);
  return IsPlain(found) ? found : Define(found);
}

Expr SizeSolver::Broadcast(const Expr& raw_a, const Expr& raw_b) {
  Expr a = Find(raw_a), b = Find(raw_b);
  if (a == b || b == 1 || covers_.contains({a, b})) return a;
  if (a == 1 || covers_.contains({b, a})) return b;
  const std::optional<int64_t> hint_a = Hint(a), hint_b = Hint(b);
  if (hint_a && hint_b && (hint_a != 1 || hint_b != 1)) {
    if (hint_a == 1 || hint_b == 1) {
      Require(Kind::kEqual, hint_a == 1 ? a : b, 1, kBroadcastFailure);
    } else {
      Require(Kind::kEqual, a, b, kBroadcastFailure);
    }
    return Find(hint_a == 1 ? b : a);
  }
  // A long chain would make a new size at each op, and none could share a loop. By then the longer
  // side is likely to have met the size that grows, and if not, another variant is compiled.
  const int depth_a = open_depths_[a], depth_b = open_depths_[b],
            depth = std::max(depth_a, depth_b);
  if (hint_a && hint_b && depth >= kMaxOpenDepth) {
    if (depth_a < depth_b) std::swap(a, b);
    Require(Kind::kExpands, b, a, kBroadcastFailure);
    covers_.insert({a, b});
    return a;
  }
  // Both are 1 today, or one is data-dependent, so either may turn out to broadcast.
  Require(Kind::kBroadcasts, a, b, kBroadcastFailure);
  if (a.is_constant() || b.is_constant()) return a.is_constant() ? a : b;
  left_broadcast_open_ |= hint_a && hint_b;
  Expr result = Define(Max(a, b) * Min(Min(a, b), 1));
  open_depths_[result] = depth + 1;
  covers_.insert({{result, a}, {result, b}});
  return result;
}

void SizeSolver::PreferEqual(const Expr& raw_a, const Expr& raw_b) {
  const Expr a = Find(raw_a), b = Find(raw_b);
  const auto is_open = [&](const Expr& e) {
    return open_depths_.contains(e) && open_depths_[e] >= kMaxOpenDepth;
  };
  if (a.is_constant() || b.is_constant() || (!is_open(a) && !is_open(b))) return;
  if (covers_.contains({a, b}) || covers_.contains({b, a}) || Hint(a) != 1 || Hint(b) != 1) return;
  Require(Kind::kEqual, a, b, kBroadcastFailure);
  open_depths_[Find(a)] = kMaxOpenDepth;
}

Expr SizeSolver::ExpansionStep(const Expr& raw_from, const Expr& raw_to) {
  const Expr from = Find(raw_from), to = Find(raw_to);
  if (from == to) return 1;
  if (from == 1) return 0;
  const std::optional<int64_t> hint_from = Hint(from), hint_to = Hint(to);
  if (hint_from && hint_to && (hint_from != 1 || hint_to != 1 || to == 1)) {
    Require(Kind::kEqual, from, hint_from == 1 ? Expr(1) : to, kExpansionFailure);
    return hint_from == 1 ? 0 : 1;
  }
  left_broadcast_open_ |= hint_from && hint_to;
  if (!covers_.contains({to, from})) Require(Kind::kExpands, from, to, kExpansionFailure);
  return Abbreviate(Min(Max(from - 1, 0), 1));
}

}  // namespace tenuto::ir
