#pragma once

// Storages and views. Everything here needs the GraphLock.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "ir/graph.h"
#include "lazy/tensor/derivation.h"
#include "lazy/tensor/node.h"

namespace tenuto::lazy {

// See shared_memory.h.
struct SharedMemory {
  runtime::BufferPtr buffer;  // borrowed
  // If the memory is Tenuto's, and becomes private again once no one holds the `loan`.
  runtime::BufferPtr own;
  std::weak_ptr<void> loan;
  WeakNode last_copy;
  bool is_read_only = false;
};

// How a view derives from its parent.
struct ViewStep {
  ir::OpKind kind, origin;
  ir::Attrs attrs;
  absl::InlinedVector<NodeRef, 4> sizes;
  std::optional<ir::DType> dtype;  // of a prim::reinterpret
  bool is_detached = !is_grad_enabled;

  NodeRef ApplyTo(Node* operand) const;
};

Tensor NewView(TensorImpl& parent, ViewStep step);

// What a Tensor points to. A base is a storage: its value is the present version, and a write
// replaces it. A view is a step from a parent, and is recorded afresh on each new version.
class TensorImpl {
 public:
  explicit TensorImpl(NodeRef value);
  // `value` is the step applied to the parent's value.
  TensorImpl(TensorImpl& parent, ViewStep step, NodeRef value);
  TensorImpl(const TensorImpl&) = delete;
  TensorImpl& operator=(const TensorImpl&) = delete;

  static void* operator new(size_t size);
  static void operator delete(void* memory);

  void Retain() { ++references_; }
  void Release() noexcept;
  int32_t references() const { return references_; }

  ir::DType dtype() const { return dtype_; }
  int rank() const { return rank_; }
  // The shape is always current. For the contents of a shared storage, see Use.
  Node* value() { return value_ ? value_.get() : RecordAgain(); }

  // What was the base when this view was made may since have become a view: see StoreAsBytes.
  TensorImpl& base() const { return may_change_base_ ? parent_->base() : *base_->base_; }
  TensorImpl* parent() const { return parent_; }
  const ViewStep& step() const { return step_; }
  int view_depth() const { return view_depth_; }
  // Whether it is contiguous by construction. Unless it `may_change_base`, it then shows its whole
  // base in order.
  bool is_plainly_contiguous() const { return is_plainly_contiguous_; }
  // The value of a view of this tensor.
  NodeRef Viewed(const ViewStep& step);
  // This tensor's steps, applied to another tensor of the base's shape.
  NodeRef ApplySteps(Node* operand) const;

  // See open_views.h. `may_change_base` holds for an open view and all that is derived from it.
  bool may_change_base() const { return may_change_base_; }
  void Open(bool is_contiguous);
  void BecomeBase(NodeRef value);

  // A view shares its parent's gradients, unless it is detached or a leaf of its own.
  bool is_gradient_root() const {
    return parent_ == nullptr || step_.is_detached || (derivation && derivation->is_leaf());
  }
  TensorImpl& GradientRoot() { return is_gradient_root() ? *this : parent_->GradientRoot(); }
  DerivationPtr derivation;  // read it through DerivationOf

  // Of a base.
  void SetValue(NodeRef value);
  void ForgetViewValues();
  // Makes a base of bools a view of a new one of bytes, which can hold other values than 0 and 1.
  void StoreAsBytes();
  std::unique_ptr<SharedMemory> shared;
  bool may_have_open_views = false;

  // Counts up, so that a tensor made later has a greater one.
  const uint64_t serial = next_serial++;
  static inline uint64_t next_serial = 0;

  // The bases whose values are pending, oldest first, and those values.
  static std::vector<TensorImpl*> PendingBases();
  static std::vector<NodeRef> PendingValues();

 private:
  // A circular list: of all bases, or of a base's views that hold a value.
  struct Link {
    Link* previous = this;
    Link* next = this;
    TensorImpl* tensor = nullptr;

    void InsertBefore(Link& other);
    void Remove();
  };

  ~TensorImpl();
  Node* RecordAgain();
  // The value, except that bools over a storage of another dtype come as its bytes.
  NodeRef Bits();

  static Link bases;

  int32_t references_ = 1;
  ir::DType dtype_;
  int8_t rank_;
  int8_t view_depth_ = 0;
  bool is_plainly_contiguous_ = true;
  bool may_change_base_ = false;
  NodeRef value_;
  TensorImpl* base_ = this;
  TensorImpl* parent_ = nullptr;
  Link link_{.tensor = this};
  Link views_;
  ViewStep step_;
};

}  // namespace tenuto::lazy
