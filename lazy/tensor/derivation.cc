#include "lazy/tensor/derivation.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/graph_lock.h"
#include "lazy/tensor/placement.h"
#include "lazy/tensor/record.h"
#include "lazy/tensor/shared_memory.h"
#include "lazy/tensor/writes.h"
#include "tenuto/autograd.h"

namespace tenuto {

bool GradMode::is_enabled() { return lazy::is_grad_enabled; }
void GradMode::set_enabled(bool enabled) { lazy::is_grad_enabled = enabled; }

namespace lazy {
namespace {

// Whether the derivative is the same for any values of the floating-point operands.
bool IsLinear(const Node& node) {
  switch (node.kind) {
    case aten::add:
    case aten::sub:
    case aten::rsub:
      return node.operands.size() == 2;
    case aten::to:
    case aten::neg:
    case aten::where:
    case aten::sum:
    case aten::cumsum:
    case aten::cat:
    case aten::constant_pad_nd:
    case prim::gather:
    case prim::sum_to:
      return true;
    case prim::scatter:
      return node.attrs.scatter().combine <= ir::Combine::kSum;
    default:
      return node.kind.is(ir::OpClass::kView);
  }
}

// A saved value is stored by any read before the backward pass, so no more are saved than needed.
DerivationPtr NewDerivation(ir::OpKind origin, std::span<TensorImpl* const> tensors,
                            bool is_linear) {
  if (std::ranges::none_of(tensors, [](TensorImpl* t) { return DerivationOf(*t) != nullptr; })) {
    return nullptr;
  }
  std::vector<Derivation::Operand> operands;
  for (TensorImpl* tensor : tensors) {
    Derivation::Operand& operand = operands.emplace_back(DerivationOf(*tensor));
    operand.dtype = tensor->dtype();
    if (!tensor->value()->is_unplaced) operand.device = &DeviceOf(*tensor->value());
    if (!is_linear || !ir::IsFloat(operand.dtype)) operand.value = NodeRef(Use(*tensor));
    for (int32_t d = 0; d < tensor->rank(); ++d) {
      operand.sizes.push_back(NewSizeOf(tensor->value(), d));
    }
  }
  auto derivation = std::make_shared<Derivation>();
  derivation->origin = origin;
  derivation->operands = std::move(operands);
  return derivation;
}

}  // namespace

// The outermost destructor frees the whole chain, which may be too long to recurse over.
Derivation::~Derivation() {
  static absl::NoDestructor<std::vector<DerivationPtr>> sources;
  static bool is_freeing = false;
  --live;
  for (Operand& operand : operands) sources->push_back(std::move(operand.source));
  if (std::exchange(is_freeing, true)) return;
  while (!sources->empty()) {
    const DerivationPtr source = std::move(sources->back());
    sources->pop_back();
  }
  is_freeing = false;
}

Tensor Derivation::Value(size_t operand) const {
  const auto& [source, value, dtype, sizes, device] = operands[operand];
  if (!value) {
    Fail("an earlier backward pass freed the values that this one needs; give that retain_graph");
  }
  Tensor tensor = Access::NewBase(value);
  if (is_grad_enabled) Access::Impl(tensor).derivation = source;
  return tensor;
}

absl::InlinedVector<SymInt, 8> Derivation::Sizes(size_t operand) const {
  absl::InlinedVector<SymInt, 8> sizes;
  for (const NodeRef& size : operands[operand].sizes) sizes.push_back(Access::Wrap(size));
  return sizes;
}

SymInt Derivation::Argument(size_t i) const { return Access::Wrap(arguments[i]); }

void Derivation::Release() {
  for (Operand& operand : operands) operand.value = {};
}

// A view's derivation is made on demand, and again after a write has replaced its parent's.
const DerivationPtr& DerivationOf(TensorImpl& tensor) {
  DerivationPtr& own = tensor.derivation;
  if (tensor.is_gradient_root()) return own;
  TensorImpl* const parent = tensor.parent();
  const DerivationPtr& source = DerivationOf(*parent);
  if (source == (own != nullptr ? own->operands[0].source : nullptr)) return own;
  const ViewStep& step = tensor.step();
  own = NewDerivation(step.origin, {&parent, 1}, /*is_linear=*/true);
  if (own == nullptr) return own;
  own->kind = step.kind;
  own->attrs = step.attrs;
  own->arguments = step.sizes;
  return own;
}

DerivationPtr Derive(const Node& result, std::span<TensorImpl* const> tensors) {
  if (!ir::IsFloat(result.type.dtype)) return nullptr;
  DerivationPtr derivation = NewDerivation(result.origin, tensors, IsLinear(result));
  if (derivation == nullptr) return nullptr;
  derivation->kind = result.kind;
  derivation->attrs = result.attrs;
  for (Node* size : result.operands | std::views::drop(tensors.size())) {
    derivation->arguments.emplace_back(size);
  }
  return derivation;
}

DerivationPtr Derive(Derivation::Rule rule, std::span<TensorImpl* const> tensors) {
  DerivationPtr derivation = NewDerivation(OpScope::Current(), tensors, /*is_linear=*/false);
  if (derivation != nullptr) derivation->rule = std::move(rule);
  return derivation;
}

DerivationPtr DeriveWrite(TensorImpl& target, TensorImpl& value) {
  TensorImpl& root = target.GradientRoot();
  if (root.derivation != nullptr && root.derivation->is_leaf()) {
    Fail("a leaf that requires a gradient cannot be written to, except under a NoGradGuard");
  }
  std::vector<ViewStep> steps;
  for (const TensorImpl* view = &target; view != &root; view = view->parent()) {
    steps.insert(steps.begin(), view->step());
  }
  // A write to the whole leaves nothing of the old value.
  TensorImpl* const tensors[] = {&value, &root};
  DerivationPtr derivation = NewDerivation(
      OpScope::Current(), std::span(tensors).first(steps.empty() ? 1 : 2), /*is_linear=*/true);
  if (derivation == nullptr) return nullptr;
  derivation->rule = [steps = std::move(steps)](const Derivation& op, const Tensor& gradient) {
    if (steps.empty()) return Gradients{SumTo(gradient, op.Sizes(0))};
    const Tensor rest = Copy(gradient);
    Tensor window = rest;
    for (const ViewStep& step : steps) window = NewView(Access::Impl(window), step);
    Gradients gradients = {SumTo(Copy(window), op.Sizes(0)), rest};
    Write(window, ConstantTensor(0, rest.dtype()));
    return gradients;
  };
  return derivation;
}

}  // namespace lazy
}  // namespace tenuto
