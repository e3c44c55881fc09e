#include "symint/memo.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "symint/interned.h"
#include "symint/polynomial.h"

namespace tenuto::symint {
namespace {

thread_local Memo* current = nullptr;

// Numbers the symbols of each kind from 0. That keeps their order, so an expression stays in its
// normal form and needs no simplifying.
class Renumbering {
 public:
  explicit Renumbering(const Memo::Exprs& operands) {
    absl::flat_hash_set<Expr> seen;
    for (const Expr& e : operands) Gather(e, seen);
    for (Ids& ids : ids_) {
      std::ranges::sort(ids);
      ids.erase(std::ranges::unique(ids).begin(), ids.end());
    }
  }

  Memo::Exprs Apply(const Memo::Exprs& exprs) const {
    return Each(exprs, [](const Ids& ids, int64_t id) -> int64_t {
      return std::ranges::lower_bound(ids, id) - ids.begin();
    });
  }
  Memo::Exprs Undo(const Memo::Exprs& exprs) const {
    return Each(exprs, [](const Ids& ids, int64_t number) { return ids[number]; });
  }

 private:
  using Ids = absl::InlinedVector<int64_t, 8>;
  using NewId = int64_t (*)(const Ids&, int64_t);
  using Done = absl::flat_hash_map<Expr, Expr>;

  void Gather(const Expr& e, absl::flat_hash_set<Expr>& seen) {
    if (e.is_constant() || !seen.insert(e).second) return;
    const Interned& node = Interned::Of(e);
    if (e.is_symbol()) ids_[static_cast<size_t>(node.kind)].push_back(node.id);
    Gather(node.lhs, seen);
    Gather(node.rhs, seen);
    for (const Monomial& term : node.sum.terms()) {
      for (const Expr& factor : term.factors) Gather(factor, seen);
    }
  }

  Memo::Exprs Each(Memo::Exprs exprs, NewId new_id) const {
    Done done;
    for (Expr& e : exprs) e = Renamed(e, new_id, done);
    return exprs;
  }

  Expr Renamed(const Expr& e, NewId new_id, Done& done) const {
    if (e.is_constant()) return e;
    if (const auto found = done.find(e); found != done.end()) return found->second;
    const Interned& node = Interned::Of(e);
    Expr result;
    if (node.is_atom) {
      const int64_t id = e.is_symbol() ? new_id(ids_[static_cast<size_t>(node.kind)], node.id) : 0;
      result = Interned::Atom(node.kind, id, Renamed(node.lhs, new_id, done),
                              Renamed(node.rhs, new_id, done));
    } else {
      result = Interned::Sum(
          node.sum.WithAtomsRenamed([&](const Expr& atom) { return Renamed(atom, new_id, done); }));
    }
    return done.emplace(e, std::move(result)).first->second;
  }

  std::array<Ids, static_cast<size_t>(AtomKind::kIndex) + 1> ids_;
};

}  // namespace

Memo::Memo() : outer_(std::exchange(current, this)) {}

Memo::~Memo() { current = outer_; }

Memo::Exprs Memo::Answer(Question question, Divisors divisors, const Exprs& operands,
                         Solver solve) {
  if (current == nullptr) return solve(operands);
  auto& answers = current->answers_;
  const auto remembered = [&](const Exprs& asked, const auto& compute) {
    const std::tuple key(question, divisors, asked);
    if (const auto found = answers.find(key); found != answers.end()) return found->second;
    Exprs answer = compute();  // it may ask in turn, and so grow the table
    answers.emplace(key, answer);
    return answer;
  };
  return remembered(operands, [&] {
    // Always solving the renumbered question makes the answer the same, whichever came first.
    const Renumbering renumbering(operands);
    const Exprs renumbered = renumbering.Apply(operands);
    return renumbering.Undo(remembered(renumbered, [&] { return solve(renumbered); }));
  });
}

}  // namespace tenuto::symint
