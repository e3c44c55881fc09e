#pragma once

// How a tensor that requires a gradient came about. Unlike a node, a derivation outlasts a read.
// lazy/autograd turns derivations into gradients. Everything here needs the GraphLock.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "ir/graph.h"
#include "lazy/tensor/node.h"
#include "tenuto/sym_int.h"
#include "tenuto/tensor.h"

namespace tenuto::lazy {

class TensorImpl;
struct Derivation;
using DerivationPtr = std::shared_ptr<Derivation>;

// A gradient for each operand. One that is undefined adds nothing.
using Gradients = absl::InlinedVector<Tensor, 3>;

struct Derivation {
  // It must capture no tensor, or sync() would compute that.
  using Rule = std::function<Gradients(const Derivation& op, const Tensor& gradient)>;

  struct Operand {
    DerivationPtr source;  // null if it needs no gradient
    NodeRef value;         // null if the derivative does without, or after Release
    ir::DType dtype;
    absl::InlinedVector<NodeRef, 4> sizes;
    runtime::Device* device = nullptr;  // null if it has none yet
  };

  Derivation() { ++live; }
  Derivation(const Derivation&) = delete;
  Derivation& operator=(const Derivation&) = delete;
  ~Derivation();

  bool is_leaf() const { return operands.empty(); }
  bool Wants(size_t operand) const { return operands[operand].source != nullptr; }
  // As it was when the op read it, whatever has been written since.
  Tensor Value(size_t operand) const;
  absl::InlinedVector<SymInt, 8> Sizes(size_t operand) const;
  SymInt Argument(size_t i) const;
  // Lets go of the operands' values.
  void Release();

  // While there is none, no op has to look for one.
  static constinit inline int64_t live = 0;
  static constinit inline uint64_t last_order = 0;

  const uint64_t order = ++last_order;  // greater than its sources'
  ir::OpKind kind, origin;
  ir::Attrs attrs;
  std::vector<Operand> operands;
  absl::InlinedVector<NodeRef, 4> arguments;  // the primitive's size operands
  Rule rule;                                  // if set, in place of the primitive's
  Tensor gradient;                            // of a leaf
};

constinit inline thread_local bool is_grad_enabled = true;
inline bool MayDerive() { return Derivation::live > 0 && is_grad_enabled; }

// Null unless the tensor requires a gradient.
const DerivationPtr& DerivationOf(TensorImpl& tensor);

// Of a primitive's result. Null if no operand requires a gradient.
DerivationPtr Derive(const Node& result, std::span<TensorImpl* const> tensors);
// The same for an op with a rule of its own.
DerivationPtr Derive(Derivation::Rule rule, std::span<TensorImpl* const> tensors);
// Of the target's GradientRoot, once `value` has been written to the target.
DerivationPtr DeriveWrite(TensorImpl& target, TensorImpl& value);

}  // namespace tenuto::lazy
