#pragma once

// What an Expr points to, unless it is a constant that fits its word.

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "symint/expr.h"
#include "symint/polynomial.h"
#include "symint/range.h"

namespace tenuto::symint {

using KindSet = uint8_t;
constexpr KindSet Bit(AtomKind kind) { return 1U << static_cast<unsigned>(kind); }
inline constexpr KindSet kDivisionKinds = Bit(AtomKind::kFloorDiv) | Bit(AtomKind::kMod);

struct Interned {
  // These find or make the one node with this structure. They simplify nothing.
  static Expr Atom(AtomKind kind, int64_t id, const Expr& lhs, const Expr& rhs);
  static Expr Sum(Polynomial sum);

  // `e` must not be an inline constant.
  static const Interned& Of(const Expr& e) { return *std::bit_cast<const Interned*>(e.word_); }
  static Range RangeOf(const Expr& e) {
    return e.is_inline() ? Range::Of(e.constant()) : Of(e).range;
  }
  // The kinds of the atoms in `e`, leaving out those in the extents of indices.
  static KindSet KindsOf(const Expr& e) { return e.is_inline() ? 0 : Of(e).kinds; }

  // The structure: an atom, or else `sum`, which may be a large constant.
  bool is_atom = false;
  AtomKind kind = AtomKind::kSize;
  int64_t id = 0;
  Expr lhs, rhs;
  Polynomial sum;

  // What follows from the structure.
  size_t hash = 0;
  Range range;
  KindSet kinds = 0;
  int depth = 0;
  // Counted as if nothing were shared. They saturate.
  int32_t atom_count = 0;
  int32_t division_count = 0;

  mutable std::atomic<int64_t> references = 1;

 private:
  static Expr Intern(Interned& key);
  void Summarize();
  void Include(const Expr& operand);
};

}  // namespace tenuto::symint
