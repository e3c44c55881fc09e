#include "lazy/tensor/tensor_impl.h"

#include <cstddef>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "lazy/tensor/access.h"
#include "lazy/tensor/graph_lock.h"
#include "lazy/tensor/open_views.h"

namespace tenuto::lazy {
namespace {

void* pool = nullptr;  // each free block starts with the address of the next

bool KeepsOrder(ir::OpKind kind) {
  return kind == aten::reshape || kind == aten::unsqueeze || kind == aten::squeeze ||
         kind == prim::require || kind == prim::reinterpret;
}

}  // namespace

constinit TensorImpl::Link TensorImpl::bases;

void TensorImpl::Link::InsertBefore(Link& other) {
  previous = std::exchange(other.previous, this);
  next = std::exchange(previous->next, this);
}

void TensorImpl::Link::Remove() {
  previous->next = next;
  next->previous = previous;
  previous = next = this;
}

NodeRef ViewStep::ApplyTo(Node* operand) const {
  absl::InlinedVector<Node*, 8> operands = {operand};
  for (const NodeRef& size : sizes) operands.push_back(size.get());
  return NewNode(kind, origin, dtype.value_or(operand->type.dtype), operands, attrs);
}

Tensor NewView(TensorImpl& parent, ViewStep step) {
  NodeRef value = parent.Viewed(step);
  return Access::Wrap(new TensorImpl(parent, std::move(step), std::move(value)));
}

void* TensorImpl::operator new(size_t size) {
  return pool != nullptr ? std::exchange(pool, *static_cast<void**>(pool)) : ::operator new(size);
}

void TensorImpl::operator delete(void* memory) {
  *static_cast<void**>(memory) = std::exchange(pool, memory);
}

TensorImpl::TensorImpl(NodeRef value)
    : dtype_(value->type.dtype),
      rank_(static_cast<int8_t>(value->type.rank())),
      value_(std::move(value)) {
  AddOwner(*value_.get());
  link_.InsertBefore(bases);
}

TensorImpl::TensorImpl(TensorImpl& parent, ViewStep step, NodeRef value)
    : dtype_(value->type.dtype),
      rank_(static_cast<int8_t>(value->type.rank())),
      view_depth_(static_cast<int8_t>(parent.view_depth_ + 1)),
      is_plainly_contiguous_(parent.is_plainly_contiguous_ && KeepsOrder(step.kind)),
      may_change_base_(parent.may_change_base_),
      value_(std::move(value)),
      base_(&parent.base()),
      parent_(&parent),
      step_(std::move(step)) {
  parent.Retain();
  link_.InsertBefore(base().views_);
}

TensorImpl::~TensorImpl() {
  link_.Remove();
  if (may_change_base_) ForgetOpenView(*this);
  if (parent_ == nullptr) RemoveOwner(*value_.get());
}

void TensorImpl::Release() noexcept {
  TensorImpl* tensor = this;
  while (tensor != nullptr && --tensor->references_ == 0) {
    std::unique_ptr<SharedMemory> memory = std::move(tensor->shared);
    delete std::exchange(tensor, tensor->parent_);
    if (memory == nullptr) continue;
    const GraphUnlock unlock;  // the user's deleter may do anything
    memory.reset();
  }
}

Node* TensorImpl::RecordAgain() {
  value_ = parent_->Viewed(step_);
  link_.InsertBefore(base().views_);
  return value_.get();
}

NodeRef TensorImpl::Viewed(const ViewStep& step) {
  return step.dtype ? step.ApplyTo(Bits().get()) : step.ApplyTo(value());
}

NodeRef TensorImpl::Bits() {
  if (dtype_ != kBool || base().dtype_ == kBool) return NodeRef(value());
  ViewStep step = step_;
  if (step.dtype) step.dtype = kUInt8;
  return step.ApplyTo(parent_->Bits().get());
}

NodeRef TensorImpl::ApplySteps(Node* operand) const {
  if (parent_ == nullptr) return NodeRef(operand);
  return step_.ApplyTo(parent_->ApplySteps(operand).get());
}

void TensorImpl::Open(bool is_contiguous) {
  may_change_base_ = base().may_have_open_views = true;
  is_plainly_contiguous_ = is_contiguous;
}

void TensorImpl::BecomeBase(NodeRef value) {
  DerivationOf(*this);  // made now, since it needs the parent
  base().ForgetViewValues();
  value_ = std::move(value);
  AddOwner(*value_.get());
  link_.InsertBefore(bases);
  base_ = this;
  view_depth_ = 0;
  is_plainly_contiguous_ = may_have_open_views = true;
  may_change_base_ = false;
  step_ = {};
  std::exchange(parent_, nullptr)->Release();
}

void TensorImpl::SetValue(NodeRef value) {
  ForgetViewValues();
  AddOwner(*value.get());
  RemoveOwner(*value_.get());
  value_ = std::move(value);
}

void TensorImpl::StoreAsBytes() {
  ViewStep step = {.kind = prim::reinterpret, .origin = value_->origin, .dtype = kUInt8};
  // The new base's one reference is this view's.
  parent_ = base_ = new TensorImpl(step.ApplyTo(value_.get()));
  ForgetViewValues();
  RemoveOwner(*value_.get());
  value_ = {};
  link_.Remove();
  view_depth_ = 1;
  step.dtype = dtype_;
  step.is_detached = true;
  step_ = std::move(step);
}

// A view that kept the old version alive would keep its buffer from being reused.
void TensorImpl::ForgetViewValues() {
  while (views_.next != &views_) {
    views_.next->tensor->value_ = {};
    views_.next->Remove();
  }
}

std::vector<TensorImpl*> TensorImpl::PendingBases() {
  std::vector<TensorImpl*> pending;
  for (const Link* link = bases.next; link != &bases; link = link->next) {
    const NodeRef& value = link->tensor->value_;
    if (value->is_pending() && !value->is_traced) pending.push_back(link->tensor);
  }
  return pending;
}

std::vector<NodeRef> TensorImpl::PendingValues() {
  std::vector<NodeRef> values;
  for (const TensorImpl* base : PendingBases()) values.push_back(base->value_);
  return values;
}

}  // namespace tenuto::lazy
