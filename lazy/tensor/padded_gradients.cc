#include "lazy/tensor/padded_gradients.h"

#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/op_scope.h"
#include "lazy/tensor/record.h"
#include "lazy/tensor/shared_memory.h"

namespace tenuto::lazy {
namespace {

Node* PaddedIn(const Tensor& tensor) {
  Node* const node = Access::Impl(tensor).value();
  return node->kind == prim::assign && node->is_padded_gradient ? node : nullptr;
}

// The views that lead from an iota to `positions`, applied to `tensor`.
NodeRef SameView(const Node& positions, Node* tensor) {
  if (positions.kind == prim::iota) return NodeRef(tensor);
  const NodeRef inner = SameView(*positions.operands[0], tensor);
  absl::InlinedVector<Node*, 4> operands(positions.operands.begin(), positions.operands.end());
  operands[0] = inner.get();
  return NewNode(positions.kind, OpScope::Current(), tensor->type.dtype, operands, positions.attrs);
}

}  // namespace

Tensor AsPaddedGradient(Tensor padded) {
  Access::Impl(padded).value()->is_padded_gradient = true;
  return padded;
}

std::optional<Tensor> AddInSlice(const Tensor& a, const Tensor& b) {
  Node* const padded = PaddedIn(b) != nullptr ? PaddedIn(b) : PaddedIn(a);
  if (padded == nullptr) return std::nullopt;
  const Tensor& other = PaddedIn(b) != nullptr ? a : b;
  const bool has_gradient =
      MayDerive() && (DerivationOf(Access::Impl(a)) || DerivationOf(Access::Impl(b)));
  if (has_gradient || Access::Impl(other).value()->type != padded->type) return std::nullopt;
  const NodeRef total(Use(Access::Impl(other))), positions(padded->operands[1]);
  const ir::DType dtype = total->type.dtype;
  const NodeRef old = SameView(*positions.get(), total.get());
  const NodeRef sum =
      NewNode(aten::add, OpScope::Current(), dtype, {{old.get(), padded->operands[2]}});
  return Access::NewBase(NewNode(prim::assign, OpScope::Current(), dtype,
                                 {{total.get(), positions.get(), sum.get()}}));
}

}  // namespace tenuto::lazy
