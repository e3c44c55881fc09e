#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ir/graph.h"
#include "ir/shapes/shape_inference.h"
#include "symint/rewrite.h"

namespace tenuto::ir {

// The shape context of a compilation. Sizes are symbols, each with a hint: its value in the call
// at hand. Two symbols become one only where an op demands it. The hints merely decide what
// broadcasts, and whatever the result relies on becomes a guard or a check.
class SizeSolver : public ShapeContext {
 public:
  SizeSolver() : ShapeContext({}) {}

  // A fresh launch symbol.
  Expr NewSize(int64_t hint);
  Expr NewInteger(int64_t hint);
  void set_origin(OpKind origin) { origin_ = origin; }

  void Require(Check::Kind kind, const Expr& a, const Expr& b, std::string_view message) override;
  Expr Broadcast(const Expr& a, const Expr& b) override;
  Expr ExpansionStep(const Expr& from, const Expr& to) override;
  // Before two last dimensions are broadcast. A stride along the lanes that is left to the launch
  // is slow to compile and to run. So if both are 1 today, and one ends a chain of such broadcasts,
  // they are taken to be equal.
  void PreferEqual(const Expr& a, const Expr& b);
  Expr Abbreviate(const Expr& size) override;
  Expr NewCount() override { return Expr::Count(counts_++); }

  // The value in the call at hand, unless it depends on a count.
  std::optional<int64_t> Hint(const Expr& e) const;
  // `e` in terms of the symbols that remain after unification.
  Expr Find(const Expr& e);
  // The same for every symbol that was unified away.
  const symint::Substitution& Solution();
  // Whether some broadcast between launch symbols had to be left to the launch.
  bool left_broadcast_open() const { return left_broadcast_open_; }

  // What is known at launch, and what only once the graph runs.
  std::vector<Definition> launch_definitions, count_definitions;
  std::vector<Check> guards, checks;

 private:
  Expr Define(const Expr& value);
  void Equate(const Expr& a, const Expr& b);

  symint::Substitution hints_;
  symint::Substitution solution_;
  symint::Substitution abbreviations_;
  absl::flat_hash_set<std::pair<Expr, Expr>> covers_;  // a broadcast size, and one that went in
  absl::flat_hash_set<std::tuple<Check::Kind, Expr, Expr>> demanded_;
  absl::flat_hash_map<Expr, int>
      open_depths_;  // of a broadcast size: how many went into each other
  int64_t counts_ = 0;
  bool left_broadcast_open_ = false;
};

}  // namespace tenuto::ir
