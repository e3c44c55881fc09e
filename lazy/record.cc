#include "lazy/record.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/shape_inference.h"
#include "lazy/access.h"
#include "lazy/function.h"
#include "lazy/layout.h"
#include "lazy/materialize.h"
#include "lazy/open_views.h"
#include "lazy/shared_memory.h"

namespace tenuto::lazy {
namespace {

// A longer chain of views is replaced by one aten::as_strided.
constexpr int kMaxViewDepth = 32;

ViewStep NewStep(ir::OpKind kind, SymIntArrayRef sizes, absl::Span<const int32_t> attrs) {
  ViewStep step = {
      .kind = kind, .origin = OpScope::Current(), .attrs = {attrs.begin(), attrs.end()}};
  for (size_t i = 0; i < sizes.size(); ++i) step.sizes.push_back(Access::ToNode(sizes[i]));
  return step;
}

// An aten::as_strided addresses the whole storage. For gradients, it hangs from the nearest tensor
// that has them and shows that storage in order.
Tensor NewStridedView(TensorImpl& tensor, ViewStep step) {
  CloseViewsUpTo(tensor);
  TensorImpl& root = tensor.GradientRoot();
  const bool is_in_order = root.is_plainly_contiguous() && !root.may_change_base();
  const bool has_gradient = root.derivation != nullptr && !step.is_detached;
  if (has_gradient && !is_in_order) Fail("a leaf that is a strided view must be cloned first");
  if (has_gradient) return NewView(root, std::move(step));
  step.is_detached |= root.parent() != nullptr;
  return NewView(root.base(), std::move(step));
}

Tensor Derived(NodeRef value, absl::Span<const Tensor* const> tensors) {
  const Node& node = *value.get();
  Tensor result = Access::NewBase(std::move(value));
  if (!MayDerive()) return result;
  absl::InlinedVector<TensorImpl*, 4> operands;
  for (const Tensor* tensor : tensors) operands.push_back(&Access::Impl(*tensor));
  Access::Impl(result).derivation = Derive(node, operands);
  return result;
}

bool HasKnownWindow(TensorImpl& view) {
  return view.parent()->value()->has_known_shape() &&
         std::ranges::all_of(view.step().sizes,
                             [](const NodeRef& n) { return n->has_known_shape(); });
}

ir::Window WindowOf(TensorImpl& view) {
  absl::InlinedVector<const ir::Type*, 4> operands = {&view.parent()->value()->type};
  for (const NodeRef& size : view.step().sizes) operands.push_back(&size->type);
  ir::ShapeContext context(view.step().origin);
  return ir::WindowOf(view.step().kind, operands, view.step().attrs[0], context);
}

// A loop such as `rest = rest.narrow(...)` would otherwise record a longer chain each time.
Tensor Shorten(Tensor tensor) {
  TensorImpl& view = Access::Impl(tensor);
  if (view.parent() == nullptr) return tensor;  // an open view that has turned out a copy
  TensorImpl& parent = *view.parent();
  const ViewStep& step = view.step();
  const bool is_window = step.kind == aten::narrow || step.kind == aten::slice;
  const bool may_skip = !parent.is_gradient_root() || step.is_detached;
  if (is_window && may_skip && parent.step().kind == step.kind &&
      parent.step().attrs == step.attrs && HasKnownWindow(view) && HasKnownWindow(parent)) {
    const ir::Window outer = WindowOf(view), inner = WindowOf(parent);
    const int64_t start = (inner.start + (outer.start * inner.step)).constant();
    const int64_t length = outer.length.constant();
    if (step.kind == aten::narrow) {
      return NewView(*parent.parent(), NewStep(step.kind, {start, length}, step.attrs));
    }
    const int64_t stride = length > 1 ? (outer.step * inner.step).constant() : 1;
    const bool has_unit_step = step.sizes[2]->kind == prim::size_value &&
                               parent.step().sizes[2]->kind == prim::size_value &&
                               outer.step == 1 && inner.step == 1;
    return NewView(*parent.parent(), NewStep(step.kind,
                                             {start, start + (length * stride),
                                              has_unit_step ? ConstantSize(1) : SymInt(stride)},
                                             step.attrs));
  }
  if (view.view_depth() <= kMaxViewDepth) return tensor;
  const Layout layout = ResolvedLayout(view);
  std::vector<int64_t> sizes;
  for (const ir::Expr& size : layout.dims) sizes.push_back(size.constant());
  for (const ir::Expr& stride : layout.strides) sizes.push_back(stride.constant());
  sizes.push_back(layout.offset.constant());
  return NewStridedView(view, NewStep(aten::as_strided, sizes, {}));
}

// The tensor's sizes as operands, after `first` if that is given.
NodeRef NewNodeShapedLike(ir::OpKind kind, ir::DType dtype, Node* first, Node* like) {
  absl::InlinedVector<NodeRef, 6> sizes;
  absl::InlinedVector<Node*, 8> operands;
  if (first != nullptr) operands.push_back(first);
  for (int32_t d = 0; d < like->type.rank(); ++d) {
    operands.push_back(sizes.emplace_back(NewSizeOf(like, d)).get());
  }
  return NewNode(kind, OpScope::Current(), dtype, operands);
}

void RequireDistinctElements(TensorImpl& target) {
  if (target.is_plainly_contiguous()) return;
  const Layout layout = SymbolicLayout(target);
  for (size_t d = 0; d < layout.dims.size(); ++d) {
    if (layout.strides[d] != 0) continue;
    const Layout resolved = ResolvedLayout(target);
    if (resolved.dims[d].constant() > 1 && resolved.span() > 0) {
      Fail("more than one element of the written-to tensor refers to a single memory location");
    }
  }
}

// Gives the target's storage a new version.
void RecordWrite(TensorImpl& impl, NodeRef next) {
  TensorImpl& base = impl.base();
  Node* old = base.value();
  if (&impl != &base) {
    const NodeRef positions =
        impl.ApplySteps(NewNodeShapedLike(prim::iota, kInt64, nullptr, old).get());
    Node* const operands[] = {old, positions.get(), next.get()};
    next = NewNode(prim::assign, OpScope::Current(), impl.dtype(), operands);
  } else if (const bool is_update = next->kind.is(ir::OpClass::kElementwise) &&
                                    next->operands[0] == old && next->type.dims == old->type.dims;
             !is_update) {
    next = NewNodeShapedLike(aten::expand, impl.dtype(), next.get(), old);
  }
  base.ForgetViewValues();
  next->is_state = old->references > 1;
  base.SetValue(std::move(next));
}

NodeRef NewValueLeaf(ir::OpKind kind, const Scalar& value, ir::DType dtype) {
  const ir::Bits bits = value.isFloatingPoint() ? ir::FromDouble(Access::Real(value), dtype)
                                                : ir::FromInt(Access::Integer(value), dtype);
  NodeRef node = NewNode(kind, OpScope::Current(), dtype, {});
  node->bits = bits;
  return node;
}

// Whether a count that is not known yet may still let a view do. A traced function serves all sizes
// with one graph, so there it is a copy, as in PyTorch's tracing.
bool MayYetBeView(TensorImpl& parent, const Node& result) {
  if (result.is_traced) return false;
  if (FirstOpenView(parent) != nullptr || !result.has_known_shape()) return true;
  const Layout layout = SymbolicLayout(parent);
  return !std::ranges::all_of(layout.dims, &ir::Expr::is_constant) ||
         !std::ranges::all_of(layout.strides, &ir::Expr::is_constant);
}

std::optional<int64_t> IfConstant(const ir::Expr& e) {
  return e.is_constant() ? std::optional(e.constant()) : std::nullopt;
}

}  // namespace

Tensor Record(ir::OpKind kind, ir::DType dtype, absl::Span<const Tensor* const> tensors,
              SymIntArrayRef sizes, absl::Span<const int32_t> attrs) {
  // Held, since using one view of shared memory may renew another.
  absl::InlinedVector<NodeRef, 6> held;
  absl::InlinedVector<Node*, 6> operands;
  for (const Tensor* tensor : tensors) {
    operands.push_back(held.emplace_back(Use(Access::Impl(*tensor))).get());
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    operands.push_back(held.emplace_back(Access::ToNode(sizes[i])).get());
  }
  return Derived(NewNode(kind, OpScope::Current(), dtype, operands, attrs), tensors);
}

Tensor RecordView(ir::OpKind kind, const Tensor& base, SymIntArrayRef sizes,
                  absl::Span<const int32_t> attrs) {
  TensorImpl& impl = Access::Impl(base);
  const auto make = kind == aten::as_strided ? NewStridedView : NewView;
  return Shorten(make(impl, NewStep(kind, sizes, attrs)));
}

Tensor RecordReshape(const Tensor& base, SymIntArrayRef sizes, bool must_alias) {
  ViewStep step = NewStep(aten::reshape, {}, {});
  for (size_t i = 0; i < sizes.size(); ++i) {
    const SymInt size = sizes[i];
    if (!IsPlain(size) || size != -1) {
      step.sizes.push_back(Access::ToNode(size));
    } else if (step.attrs.empty()) {
      step.attrs.push_back(static_cast<int32_t>(i));
    } else {
      Fail("only one size can be -1");
    }
  }
  TensorImpl& impl = Access::Impl(base);
  NodeRef value = step.ApplyTo(impl.value());
  bool aliases = impl.is_plainly_contiguous();
  if (!aliases && (must_alias || FirstOpenView(impl) == nullptr)) {
    RefreshStaleShape(value);  // so that it spells each count as the layout does
    aliases = ReshapedStrides(SymbolicLayout(impl), value->type.dims).has_value();
  }
  if (!aliases && must_alias) {
    ResolveShape(value);
    aliases = ReshapedStrides(ResolvedLayout(impl), value->type.dims).has_value();
    if (!aliases) Fail("the shape does not suit the tensor's strides; use reshape instead");
  }
  if (aliases)
    return Shorten(Access::Wrap(new TensorImpl(impl, std::move(step), std::move(value))));
  if (MayYetBeView(impl, *value.get())) {
    return Shorten(NewOpenView(impl, std::move(step), std::move(value), ViewIf::kStridesFit));
  }
  if (impl.base().shared != nullptr) value = step.ApplyTo(Use(impl));
  return Derived(std::move(value), {&base});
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

Tensor Detached(const Tensor& tensor) {
  return Access::NewBase(NodeRef(Use(Access::Impl(tensor))));
}

bool NeedsGradient(const Tensor& tensor) {
  return MayDerive() && DerivationOf(Access::Impl(tensor)) != nullptr;
}

Tensor WithGradientOf(const Tensor& value, const Tensor& model) {
  Tensor result = Detached(value);
  Access::Impl(result).derivation = DerivationOf(Access::Impl(model));
  return result;
}

Tensor WithRule(const Tensor& value, absl::Span<const Tensor* const> operands,
                Derivation::Rule rule) {
  absl::InlinedVector<TensorImpl*, 4> tensors;
  for (const Tensor* operand : operands) tensors.push_back(&Access::Impl(*operand));
  Tensor result = Detached(value);
  Access::Impl(result).derivation = Derive(std::move(rule), tensors);
  return result;
}

Tensor SumTo(Tensor tensor, SymIntArrayRef sizes) {
  if (const int64_t added = tensor.dim() - std::ssize(sizes); added > 0) {
    ir::Attrs attrs = {/*keepdim=*/0};
    for (int32_t d = 0; d < added; ++d) attrs.push_back(d);
    tensor = Record(aten::sum, tensor.dtype(), {&tensor}, {}, attrs);
  }
  return sizes.empty() ? tensor : Record(prim::sum_to, tensor.dtype(), {&tensor}, sizes);
}

Tensor Contiguous(const Tensor& tensor) {
  TensorImpl& impl = Access::Impl(tensor);
  if (impl.is_plainly_contiguous()) return tensor;
  if (FirstOpenView(impl) == nullptr && SymbolicLayout(impl).is_contiguous()) return tensor;
  if (!MayYetBeView(impl, *impl.value())) return Copy(tensor);
  ViewStep step = NewStep(aten::permute, {}, {});
  for (int32_t d = 0; d < impl.rank(); ++d) step.attrs.push_back(d);
  NodeRef value = step.ApplyTo(impl.value());
  return Shorten(NewOpenView(impl, std::move(step), std::move(value), ViewIf::kContiguous));
}

void Write(const Tensor& target, const Tensor& value) {
  TensorImpl& impl = Access::Impl(target);
  CloseViewsBeforeWrite(impl);
  TensorImpl& base = impl.base();
  ReadOnlyCaptures::RequireWritable(base);
  if (value.dim() > impl.rank()) {
    Fail("a value of shape ", ShapeString(value), " does not fit ", ShapeString(target));
  }
  RequireDistinctElements(impl);
  const bool derives = MayDerive() && ir::IsFloat(impl.dtype());
  DerivationPtr derivation = derives ? DeriveWrite(impl, Access::Impl(value)) : nullptr;
  NodeRef next(Use(Access::Impl(value)));
  if (base.shared != nullptr && IsShared(base)) {
    WriteShared(impl, next);
  } else {
    RecordWrite(impl, std::move(next));
  }
  if (derives) impl.GradientRoot().derivation = std::move(derivation);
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

Tensor RequireAtMost(const Tensor& tensor, const SymInt& a, const SymInt& b,
                     std::string_view cause) {
  const std::optional<int64_t> low = KnownValue(a), high = KnownValue(b);
  if (!low || !high) return RecordView(prim::require, tensor, {a, b});
  if (*low > *high) Fail(cause);
  return tensor;
}

}  // namespace tenuto::lazy
