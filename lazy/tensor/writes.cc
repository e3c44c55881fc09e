#include "lazy/tensor/writes.h"

#include <cstddef>
#include <cstdint>
#include <utility>
#include "absl/container/inlined_vector.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/layout.h"
#include "lazy/tensor/open_views.h"
#include "lazy/tensor/placement.h"
#include "lazy/tensor/record.h"
#include "lazy/tensor/shared_memory.h"

namespace tenuto::lazy {

namespace {

constinit thread_local uint64_t oldest_writable = 0;

void RequireWritable(const TensorImpl& base) {
  if (base.serial >= oldest_writable) return;
  Fail(
      "a traced or exported function cannot change a tensor from outside it; write to a clone, or "
      "take ",
      "the tensor as an input and return its new value");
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

// The last view of another dtype on the way from the tensor's base to the tensor, or null.
TensorImpl* LastRetyped(TensorImpl& tensor) {
  if (tensor.parent() == nullptr) return nullptr;
  return tensor.step().dtype ? &tensor : LastRetyped(*tensor.parent());
}

// The steps from `root` down to `view`, applied to a tensor of the root's shape.
NodeRef ApplyStepsBelow(const TensorImpl& root, const TensorImpl& view, const NodeRef& operand) {
  if (&view == &root) return operand;
  return view.step().ApplyTo(ApplyStepsBelow(root, *view.parent(), operand).get());
}

NodeRef Unary(ir::OpKind kind, ir::DType dtype, Node* operand, const ir::Attrs& attrs = {}) {
  return NewNode(kind, OpScope::Current(), dtype, {&operand, 1}, attrs);
}

NodeRef Reinterpreted(const NodeRef& node, ir::DType dtype) {
  return node->type.dtype == dtype ? node : Unary(prim::reinterpret, dtype, node.get());
}

NodeRef Assigned(Node* old, const NodeRef& positions, const NodeRef& values) {
  Node* const operands[] = {old, positions.get(), values.get()};
  return NewNode(prim::assign, OpScope::Current(), old->type.dtype, operands);
}

// The storage after a write through a view of `retyped`, which shows all of the storage in order.
// It needs no layout, but takes a pass over the whole.
NodeRef AssignedThroughWhole(TensorImpl& retyped, TensorImpl& view, const NodeRef& value) {
  NodeRef whole;
  if (view.is_plainly_contiguous()) {
    whole = NewNodeShapedLike(aten::expand, view.dtype(), value.get(), view.value());
  } else {
    const NodeRef all = NewNodeShapedLike(prim::iota, kInt64, nullptr, retyped.value());
    whole = Assigned(retyped.value(), ApplyStepsBelow(retyped, view, all), value);
  }
  TensorImpl& base = view.base();
  const NodeRef flat = Unary(aten::reshape, view.dtype(), whole.get(), ir::Attrs::Dim(0));
  return NewNodeShapedLike(aten::reshape, base.dtype(), Reinterpreted(flat, base.dtype()).get(),
                           base.value());
}

// The storage after a write through any view of another dtype. Both sides are taken in units of the
// narrower dtype, and the view's layout says where those go.
NodeRef AssignedByLayout(TensorImpl& view, const NodeRef& value) {
  const Layout layout = ResolvedLayout(view);
  const NodeRef old(view.base().value());
  const ir::DType stored = old->type.dtype;
  const bool is_narrower = ir::ByteSize(view.dtype()) < ir::ByteSize(stored);
  const ir::DType unit = is_narrower ? ir::BitsType(view.dtype()) : stored;
  const int64_t pieces = ir::ByteSize(view.dtype()) / ir::ByteSize(unit);

  // Each side gets a last dimension for the pieces of one element.
  const auto in_units = [&](Node* node) {
    const ir::Attrs last = ir::Attrs::Dim(node->type.rank());
    return Reinterpreted(Unary(aten::unsqueeze, node->type.dtype, node, last), unit);
  };
  const NodeRef units = is_narrower ? in_units(old.get()) : old;
  ViewStep places = {.kind = aten::as_strided, .origin = OpScope::Current()};
  const auto add = [&](ir::OpKind kind, int64_t number) {
    places.sizes.push_back(NewInteger(kind, number));
  };
  for (const ir::Expr& size : layout.dims) add(prim::integer, size.constant());
  add(prim::size_value, pieces);
  for (const ir::Expr& stride : layout.strides) add(prim::integer, stride.constant() * pieces);
  add(prim::size_value, 1);
  add(prim::integer, layout.offset.constant() * pieces);

  const NodeRef all = NewNodeShapedLike(prim::iota, kInt64, nullptr, units.get());
  NodeRef next = Assigned(units.get(), places.ApplyTo(all.get()), in_units(value.get()));
  if (!is_narrower) return next;
  return Unary(aten::squeeze, stored, Reinterpreted(next, stored).get(),
               ir::Attrs::Dim(old->type.rank()));
}

// Gives the target's storage a new version.
void RecordWrite(TensorImpl& impl, NodeRef next) {
  TensorImpl& base = impl.base();
  if (TensorImpl* retyped = LastRetyped(impl)) {
    // A traced tensor has no layout until its function runs.
    const bool takes_whole = impl.is_plainly_contiguous() ||
                             (retyped->is_plainly_contiguous() && impl.value()->is_traced);
    next = takes_whole ? AssignedThroughWhole(*retyped, impl, next) : AssignedByLayout(impl, next);
  } else if (Node* old = base.value(); &impl != &base) {
    next = Assigned(old, impl.ApplySteps(NewNodeShapedLike(prim::iota, kInt64, nullptr, old).get()),
                    next);
  } else if (const bool is_update = next->kind.is(ir::OpClass::kElementwise) &&
                                    next->operands[0] == old && next->type.dims == old->type.dims;
             !is_update) {
    next = NewNodeShapedLike(aten::expand, impl.dtype(), next.get(), old);
  }
  if (has_several_devices) Place(*next.get(), DeviceOf(*base.value()));
  base.ForgetViewValues();
  next->is_state = base.value()->references > 1;
  next->replaced = base.value();
  next->replaced_serial = base.value()->serial;
  base.SetValue(std::move(next));
}

}  // namespace

void Write(const Tensor& target, const Tensor& value) {
  TensorImpl& impl = Access::Impl(target);
  CloseViewsBeforeWrite(impl);
  RequireWritable(impl.base());
  if (impl.base().dtype() == kBool && impl.dtype() != kBool && !IsShared(impl.base()))
    impl.base().StoreAsBytes();
  TensorImpl& base = impl.base();
  if (has_several_devices) {
    runtime::Device& home = DeviceOf(*base.value());
    const Node& source = *Access::Impl(value).base().value();
    if (!source.is_unplaced && !source.is_traced && &DeviceOf(source) != &home)
      return Write(target, Moved(value, home));
  }
  if (value.dim() > impl.rank()) {
    Fail("a value of shape ", ShapeString(value), " does not fit ", ShapeString(target));
  }
  RequireDistinctElements(impl);
  const bool derives = MayDerive() && ir::IsFloat(impl.dtype());
  DerivationPtr derivation = derives ? DeriveWrite(impl, Access::Impl(value)) : nullptr;
  NodeRef next(Use(Access::Impl(value)));
  if (base.shared != nullptr && IsShared(base)) {
    WriteShared(impl, next, [&] { RecordWrite(impl, next); });
  } else {
    RecordWrite(impl, std::move(next));
  }
  if (derives) impl.GradientRoot().derivation = std::move(derivation);
}

ReadOnlyCaptures::ReadOnlyCaptures() : outer_(oldest_writable) {
  const GraphLock lock;
  oldest_writable = TensorImpl::next_serial;
}

ReadOnlyCaptures::~ReadOnlyCaptures() { oldest_writable = outer_; }

}  // namespace tenuto::lazy
