#include "lazy/tensor/record.h"

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/shared_memory.h"

namespace tenuto::lazy {
namespace {

NodeRef NewValueLeaf(ir::OpKind kind, const Scalar& value, ir::DType dtype) {
  const ir::Bits bits = value.isFloatingPoint() ? ir::FromDouble(Access::Real(value), dtype)
                                                : ir::FromInt(Access::Integer(value), dtype);
  NodeRef node = NewNode(kind, OpScope::Current(), dtype, {});
  node->bits = bits;
  return node;
}

std::optional<int64_t> IfConstant(const ir::Expr& e) {
  return e.is_constant() ? std::optional(e.constant()) : std::nullopt;
}

}  // namespace

Tensor NewDerivedBase(NodeRef value, absl::Span<const Tensor* const> tensors) {
  const Node& node = *value.get();
  Tensor result = Access::NewBase(std::move(value));
  if (!MayDerive()) return result;
  absl::InlinedVector<TensorImpl*, 4> operands;
  for (const Tensor* tensor : tensors) operands.push_back(&Access::Impl(*tensor));
  Access::Impl(result).derivation = Derive(node, operands);
  return result;
}

Tensor Record(ir::OpKind kind, ir::DType dtype, absl::Span<const Tensor* const> tensors,
              SymIntArrayRef sizes, const ir::Attrs& attrs) {
  // These keep each operand alive, as Use on one view of shared memory may replace another's node.
  absl::InlinedVector<NodeRef, 6> held;
  absl::InlinedVector<Node*, 6> operands;
  for (const Tensor* tensor : tensors) {
    operands.push_back(held.emplace_back(Use(Access::Impl(*tensor))).get());
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    operands.push_back(held.emplace_back(Access::ToNode(sizes[i])).get());
  }
  return NewDerivedBase(NewNode(kind, OpScope::Current(), dtype, operands, attrs), tensors);
}

Tensor Copy(const Tensor& tensor) {
  TensorImpl& impl = Access::Impl(tensor);
  Tensor copy = Access::NewBase(NodeRef(Use(impl)));
  if (!MayDerive() || DerivationOf(impl) == nullptr) return copy;
  // A step of its own, since a copy of a leaf is no leaf.
  TensorImpl* const operand = &impl;
  DerivationPtr& derivation = Access::Impl(copy).derivation;
  derivation =
      Derive([](const Derivation&, const Tensor& g) { return Gradients{g}; }, {&operand, 1});
  derivation->Release();
  return copy;
}

Tensor SumTo(Tensor tensor, SymIntArrayRef sizes) {
  if (const int64_t added = tensor.dim() - std::ssize(sizes); added > 0) {
    std::vector<int32_t> leading(added);
    std::iota(leading.begin(), leading.end(), 0);
    tensor = Record(aten::sum, tensor.dtype(), {&tensor}, {},
                    ir::Attrs::Reduction({ir::Reduced::kDropped, leading}));
  }
  return sizes.empty() ? tensor : Record(prim::sum_to, tensor.dtype(), {&tensor}, sizes);
}

Tensor ScalarTensor(const Scalar& value, ir::DType dtype) {
  Node* size = Access::NodeIn(Access::Integer(value));
  if (size == nullptr) return Access::NewBase(NewValueLeaf(prim::scalar, value, dtype));
  Tensor tensor =
      Access::NewBase(NewNode(prim::size_to_tensor, OpScope::Current(), kInt64, {&size, 1}));
  return dtype == kInt64 ? tensor : Record(aten::to, dtype, {&tensor});
}

Tensor ConstantTensor(const Scalar& value, ir::DType dtype) {
  return Access::NewBase(NewValueLeaf(prim::constant, value, dtype));
}

SymInt ConstantSize(int64_t value) { return Access::Wrap(NewInteger(prim::size_value, value)); }

SymInt SizeFromTensor(const Tensor& value, bool may_be_negative) {
  SymInt positive = Record(prim::count, kInt64, {&value}).size(0);
  if (!may_be_negative) return positive;
  // The complement is one less than the negation, which could wrap.
  const Tensor complement = Record(aten::bitwise_not, kInt64, {&value});
  const Tensor zero = ConstantTensor(0, kInt64);
  const Tensor is_negative = Record(aten::lt, kBool, {&value, &zero});
  return positive - SizeFromTensor(complement, false) -
         SizeFromTensor(Record(aten::to, kInt64, {&is_negative}), false);
}

std::optional<int64_t> KnownValue(const SymInt& size) { return IfConstant(Access::ToExpr(size)); }

std::optional<int64_t> KnownSize(const Tensor& tensor, int64_t dim) {
  TensorImpl& impl = Access::Impl(tensor);
  return IfConstant(impl.rank() == 0 ? 1 : impl.value()->type.dims[WrapDim(dim, impl.rank())]);
}

bool IsPlain(const SymInt& size) { return Access::NodeIn(size) == nullptr; }

const SymInt& AsSymInt(const Scalar& scalar) { return Access::Integer(scalar); }

std::string ShapeString(const Tensor& tensor) {
  return absl::StrCat("[", absl::StrJoin(Access::Impl(tensor).value()->type.dims, ", "), "]");
}

}  // namespace tenuto::lazy
