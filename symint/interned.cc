#include "symint/interned.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "base/locks.h"
#include "symint/expr.h"
#include "symint/polynomial.h"
#include "symint/range.h"
#include "tenuto/error.h"

namespace tenuto::symint {
namespace {

struct StructureHash {
  size_t operator()(const Interned* node) const { return node->hash; }
};

struct SameStructure {
  bool operator()(const Interned* a, const Interned* b) const {
    return a == b || (a->is_atom == b->is_atom && a->kind == b->kind && a->id == b->id &&
                      a->lhs == b->lhs && a->rhs == b->rhs && a->sum == b->sum);
  }
};

// A count of references falls to 0 only under the lock, so every node that is found is alive.
struct Table {
  std::mutex& mutex = base::MutexOf(base::Lock::kExpressions);
  absl::flat_hash_set<const Interned*, StructureHash, SameStructure> nodes;
};

Table& GetTable() {
  // Never destroyed, since static objects may hold expressions.
  static auto* const table = new Table;
  return *table;
}

size_t HashOf(const Expr& e) { return e.is_constant() ? e.constant() : Interned::Of(e).hash; }

int32_t SaturatingAdd(int32_t a, int32_t b) {
  return static_cast<int32_t>(std::min<int64_t>(int64_t{a} + b, INT32_MAX));
}

}  // namespace

Expr Interned::Atom(AtomKind kind, int64_t id, const Expr& lhs, const Expr& rhs) {
  Interned key = {.is_atom = true, .kind = kind, .id = id, .lhs = lhs, .rhs = rhs};
  key.hash = absl::HashOf(kind, id, HashOf(lhs), HashOf(rhs));
  return Intern(key);
}

Expr Interned::Sum(Polynomial sum) {
  Interned key = {.sum = std::move(sum)};
  key.hash = absl::HashOf(key.sum.constant());
  for (const Monomial& term : key.sum.terms()) {
    key.hash = absl::HashOf(key.hash, term.coefficient);
    for (const Expr& factor : term.factors) key.hash = absl::HashOf(key.hash, HashOf(factor));
  }
  return Intern(key);
}

Expr Interned::Intern(Interned& key) {
  Table& table = GetTable();
  std::unique_ptr<Interned> made;  // Outlives the lock, which its destructor may need.
  const std::scoped_lock lock(table.mutex);
  Expr result;
  if (const auto found = table.nodes.find(&key); found != table.nodes.end()) {
    (*found)->references.fetch_add(1, std::memory_order_relaxed);
    result.word_ = reinterpret_cast<int64_t>(*found);
    return result;
  }
  made = std::make_unique<Interned>();
  made->is_atom = key.is_atom;
  made->kind = key.kind;
  made->id = key.id;
  made->lhs = std::move(key.lhs);
  made->rhs = std::move(key.rhs);
  made->sum = std::move(key.sum);
  made->hash = key.hash;
  made->Summarize();
  table.nodes.insert(made.get());
  result.word_ = reinterpret_cast<int64_t>(made.release());
  return result;
}

void Interned::Include(const Expr& operand) {
  if (operand.is_constant()) return;
  const Interned& node = Of(operand);
  depth = std::max(depth, node.depth);
  if (is_atom && kind == AtomKind::kIndex) return;
  kinds |= node.kinds;
  atom_count = SaturatingAdd(atom_count, node.atom_count);
  division_count = SaturatingAdd(division_count, node.division_count);
}

void Interned::Summarize() {
  if (!is_atom) {
    for (const Monomial& term : sum.terms()) {
      for (const Expr& factor : term.factors) Include(factor);
    }
    range = {sum.GetInterval([](const Expr& atom) { return Of(atom).range.interval; }),
             sum.GetCongruence(), sum.GetSamples()};
    return;
  }
  kinds = Bit(kind);
  atom_count = 1;
  division_count = (kinds & kDivisionKinds) != 0 ? 1 : 0;
  Include(lhs);
  Include(rhs);
  // The limit bounds every recursion over expressions, the destructor's among them.
  if (++depth > kMaxDepth) {
    throw Error(absl::StrCat("size arithmetic: the expression is more than ", kMaxDepth, " deep"));
  }
  range = Range::OfAtom(kind, id, RangeOf(lhs), RangeOf(rhs));
}

int64_t Expr::Box(int64_t value) {
  Expr boxed = Interned::Sum(value);
  return std::exchange(boxed.word_, Tag(0));
}

void Expr::Retain() const {
  Interned::Of(*this).references.fetch_add(1, std::memory_order_relaxed);
}

void Expr::Release() const noexcept {
  const Interned* node = &Interned::Of(*this);
  int64_t count = node->references.load(std::memory_order_relaxed);
  while (count > 1) {
    if (node->references.compare_exchange_weak(count, count - 1, std::memory_order_release)) return;
  }
  {
    Table& table = GetTable();
    const std::scoped_lock lock(table.mutex);
    if (node->references.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
    table.nodes.erase(node);
  }
  delete node;
}

int64_t InternedCount() {
  Table& table = GetTable();
  const std::scoped_lock lock(table.mutex);
  return static_cast<int64_t>(table.nodes.size());
}

}  // namespace tenuto::symint
