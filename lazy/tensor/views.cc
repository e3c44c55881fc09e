#include "lazy/tensor/views.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>
#include "absl/container/inlined_vector.h"
#include "ir/shapes/shape_inference.h"
#include "lazy/eval/materialize.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/layout.h"
#include "lazy/tensor/open_views.h"
#include "lazy/tensor/record.h"
#include "lazy/tensor/shared_memory.h"

namespace tenuto::lazy {

namespace {

// A longer chain of views is replaced by one aten::as_strided.
constexpr int kMaxViewDepth = 32;

ViewStep NewStep(ir::OpKind kind, SymIntArrayRef sizes, const ir::Attrs& attrs) {
  ViewStep step = {.kind = kind, .origin = OpScope::Current(), .attrs = attrs};
  for (size_t i = 0; i < sizes.size(); ++i) step.sizes.push_back(Access::ToNode(sizes[i]));
  return step;
}

Tensor NewRetypedView(TensorImpl& parent, ir::DType dtype) {
  ViewStep step = NewStep(prim::reinterpret, {}, {});
  step.dtype = dtype;
  step.is_detached = true;
  return NewView(parent, std::move(step));
}

// A vector over all of a storage that makes whole elements of `dtype`.
Tensor WholeStorageAs(TensorImpl& base, ir::DType dtype) {
  const SymInt count = Access::Hold(base).numel();
  const SymInt pieces = ConstantSize(std::max(ir::ByteSize(dtype) / ir::ByteSize(base.dtype()), 1));
  const Tensor flat = NewView(base, NewStep(aten::reshape, count, {}));
  const Tensor whole =
      NewView(Access::Impl(flat),
              NewStep(aten::narrow, {ConstantSize(0), count / pieces * pieces}, ir::Attrs::Dim(0)));
  return NewRetypedView(Access::Impl(whole), dtype);
}

// As in PyTorch, the elements of the new dtype must lie whole and aligned in the storage.
void RequireRetypable(TensorImpl& tensor, ir::DType dtype) {
  const int old_bytes = ir::ByteSize(tensor.dtype()), new_bytes = ir::ByteSize(dtype);
  if (old_bytes == new_bytes) return;
  if (tensor.rank() == 0) Fail("a tensor with no dimensions cannot change the size of its element");
  if (tensor.is_plainly_contiguous() && !tensor.may_change_base()) return;
  // A traced function has no strides of its own to keep to, so only what is known there is checked.
  const Layout layout = tensor.value()->is_traced ? SymbolicLayout(tensor) : ResolvedLayout(tensor);
  const ir::Expr& last = layout.strides.back();
  if (last.is_constant() && last != 1)
    Fail("the last stride must be 1 to view as ", ir::Name(dtype), ", but is ", last);
  const auto is_misaligned = [&](const ir::Expr& count) {
    return count.is_constant() && count.constant() * old_bytes % new_bytes != 0;
  };
  if (is_misaligned(layout.offset) ||
      std::any_of(layout.strides.begin(), layout.strides.end() - 1, is_misaligned)) {
    Fail("the storage offset and the strides must be multiples of ", new_bytes / old_bytes,
         " to view as ", ir::Name(dtype));
  }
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
  if (root.base().dtype() == tensor.dtype()) return NewView(root.base(), std::move(step));
  return NewView(Access::Impl(WholeStorageAs(root.base(), tensor.dtype())), std::move(step));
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
  return ir::WindowOf(view.step().kind, operands, view.step().attrs.dim(), context);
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

// Whether a count that is not known yet may still let a view do. A traced function serves all sizes
// with one graph, so there it is a copy, as in PyTorch's tracing.
bool MayYetBeView(TensorImpl& parent, const Node& result) {
  if (result.is_traced) return false;
  if (FirstOpenView(parent) != nullptr || !result.has_known_shape()) return true;
  const Layout layout = SymbolicLayout(parent);
  return !std::ranges::all_of(layout.dims, &ir::Expr::is_constant) ||
         !std::ranges::all_of(layout.strides, &ir::Expr::is_constant);
}

}  // namespace

Tensor RecordView(ir::OpKind kind, const Tensor& base, SymIntArrayRef sizes,
                  const ir::Attrs& attrs) {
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
    } else if (!step.attrs.dim_if_any()) {
      step.attrs = ir::Attrs::Dim(static_cast<int32_t>(i));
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
  return NewDerivedBase(std::move(value), {&base});
}

Tensor RecordRetyped(const Tensor& base, ir::DType dtype) {
  TensorImpl& impl = Access::Impl(base);
  RequireRetypable(impl, dtype);
  // Going through another dtype would change no bit.
  const bool may_skip = impl.parent() != nullptr && impl.step().dtype && impl.derivation == nullptr;
  return Shorten(NewRetypedView(may_skip ? *impl.parent() : impl, dtype));
}

Tensor Contiguous(const Tensor& tensor) {
  TensorImpl& impl = Access::Impl(tensor);
  if (impl.is_plainly_contiguous()) return tensor;
  if (FirstOpenView(impl) == nullptr && SymbolicLayout(impl).is_contiguous()) return tensor;
  if (!MayYetBeView(impl, *impl.value())) return Copy(tensor);
  std::vector<int32_t> same_order(impl.rank());
  std::iota(same_order.begin(), same_order.end(), 0);
  ViewStep step = NewStep(aten::permute, {}, ir::Attrs::Dims(same_order));
  NodeRef value = step.ApplyTo(impl.value());
  return Shorten(NewOpenView(impl, std::move(step), std::move(value), ViewIf::kContiguous));
}

Tensor RequireAtMost(const Tensor& tensor, const SymInt& a, const SymInt& b,
                     std::string_view cause) {
  const std::optional<int64_t> low = KnownValue(a), high = KnownValue(b);
  if (!low || !high) return RecordView(prim::require, tensor, {a, b});
  if (*low > *high) Fail(cause);
  return tensor;
}

}  // namespace tenuto::lazy
