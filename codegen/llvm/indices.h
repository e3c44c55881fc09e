#pragma once

// A kernel's index expressions as LLVM IR.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "llvm/IR/IRBuilder.h"
#include "symint/expr.h"

namespace tenuto::codegen {

// The value of an expression in each lane: `first` alone if the lanes agree, `first` and `stride`
// if they are evenly spaced, and otherwise the vector `each`. Where that is `first` plus constants,
// `pattern` has those too.
struct Offsets {
  llvm::Value* first = nullptr;
  llvm::Value* stride = nullptr;
  llvm::Value* each = nullptr;
  llvm::SmallVector<int64_t, 0> pattern;

  bool is_uniform() const { return stride == nullptr && each == nullptr; }
  llvm::Value* AsVector(llvm::IRBuilder<>& builder, int lanes) const;
};

// It remembers what it has emitted, so a nested block works on a copy.
class IndexEmitter {
 public:
  explicit IndexEmitter(llvm::IRBuilder<>& builder) : builder_(&builder) {}

  // `value` is a scalar or a vector of int64.
  void Bind(const symint::Expr& symbol, llvm::Value* value);
  // The variable counts up across the lanes, from `first`.
  void BindLanes(const symint::Expr& variable, llvm::Value* first, int lanes);

  Offsets Evaluate(const symint::Expr& e);
  // For an expression in which all lanes agree.
  llvm::Value* Scalar(const symint::Expr& e) { return Emit(e, /*in_lanes=*/false); }
  // Emits the parts of `e` whose symbols are all bound, ahead of a loop that binds the others.
  void Hoist(const symint::Expr& e);
  bool IsBound(const symint::Expr& e) const;

 private:
  llvm::Value* Emit(const symint::Expr& e, bool in_lanes);
  llvm::Value* EmitAtom(const symint::Expr& atom, bool in_lanes);
  llvm::Value* EmitFloorDiv(llvm::Value* a, llvm::Value* b);
  std::optional<Offsets> AsPattern(const symint::Expr& e);
  bool IsIrregular(const symint::Expr& e) const;

  llvm::IRBuilder<>* builder_;
  int lanes_ = 0;
  symint::Expr lane_variable_;
  absl::flat_hash_map<symint::Expr, llvm::Value*> scalars_, vectors_;
  // An expression, and the sum of its terms that has been hoisted.
  absl::flat_hash_map<symint::Expr, symint::Expr> hoisted_;
};

}  // namespace tenuto::codegen
