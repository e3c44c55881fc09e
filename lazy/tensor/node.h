#pragma once

// The nodes that ops record. Everything here needs the GraphLock.

#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "ir/graph.h"
#include "runtime/buffer.h"

namespace tenuto::lazy {

struct CallSite;
class Run;

// What one thread has left waiting. Each has its own, so that a long graph cuts no other thread's.
struct GraphLoad {
  int64_t pending_nodes = 0;
  int64_t orphaned_bytes = 0;  // in buffers that only pending nodes keep alive
};
const GraphLoad& CurrentLoad();

// A value that never changes. It is pending until it has been computed; then it drops its operands
// and turns into a prim::input that holds a buffer, or the error that computing it gave.
struct Node {
  ir::OpKind kind, origin;
  int32_t references = 0;
  int32_t owners = 0;  // the storages whose present version this is
  // Of a tensor: the most reads in a row that have computed a value under it without storing it. At
  // kMaxUnstoredDepth a held tensor is stored. Of a size: how deeply its arithmetic is nested.
  int16_t depth = 0;
  bool is_state = false;   // it replaced a value that it depends on, as in x = f(x)
  bool is_orphan = false;  // no storage owns its buffer, and only pending nodes keep it alive
  bool had_unknown_shape = false;   // so an op on it may be checked only when it runs
  bool is_traced = false;           // it depends on a placeholder or a parameter: see function.h
  bool reads_borrowed = false;      // it depends on memory that an op borrows: see shared_memory.h
  bool may_be_overwritten = false;  // by the run that reads it, though its buffer is borrowed
  bool is_unplaced = false;         // it has no device yet
  bool is_padded_gradient = false;  // see padded_gradients.h
  bool was_left_by_cut = false;     // which ran the earlier iterations of its loop
  uint64_t serial = 0;              // counts up, and is 0 once the node is dead
  runtime::Device* device = nullptr;  // see placement.h
  GraphLoad* load = nullptr;          // that it counts in, while it is pending or an orphan
  const Run* run = nullptr;           // that is computing it, and will store it

  ir::Type type;
  absl::InlinedVector<Node*, 3> operands;
  ir::Attrs attrs;
  ir::Bits bits = 0;

  // Once an aten::size is known, this weak pointer replaces its operand, so the tensor can be
  // freed.
  Node* measured = nullptr;
  uint64_t measured_serial = 0;

  // Of a storage's version: the one before, weakly. See undo_updates.h.
  Node* replaced = nullptr;
  uint64_t replaced_serial = 0;
  // How often it was the largest value of a run that was out of memory. Once may be chance.
  static constexpr int8_t kHopelessFailures = 2;
  int8_t memory_failures = 0;

  runtime::BufferPtr buffer;
  std::exception_ptr error;
  std::shared_ptr<const CallSite> site;  // if it may fail when it runs

  // For walks over the graph: which one saw the node last, and the place it gave it.
  uint64_t walk = 0;
  int32_t position = 0;
  // How many data-dependent sizes had been computed, in the whole process, when this shape was last
  // inferred. If there are more now, the shape may be stale.
  uint32_t counts_seen = 0;

  bool is_pending() const { return kind != prim::input; }
  bool has_known_shape() const;
  // The tensor of an aten::size, if it is still alive.
  Node* Measured() const;
  Node* Replaced() const {
    return replaced != nullptr && replaced->serial == replaced_serial ? replaced : nullptr;
  }
};

// Whether it is pending and takes work, unlike a size, a constant or a view.
inline bool IsComputation(const Node& node) {
  using enum ir::OpClass;
  const ir::OpClass op_class = node.kind.info().op_class;
  return op_class != kLeaf && op_class != kSize && op_class != kView;
}

void Destroy(Node* node) noexcept;

class NodeRef {
 public:
  NodeRef() = default;
  explicit NodeRef(Node* node) : node_(node) {
    if (node_ != nullptr) ++node_->references;
  }
  NodeRef(const NodeRef& other) : NodeRef(other.node_) {}
  NodeRef(NodeRef&& other) noexcept : node_(other.release()) {}
  NodeRef& operator=(NodeRef other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~NodeRef() {
    if (node_ != nullptr && --node_->references == 0) Destroy(node_);
  }

  Node* get() const { return node_; }
  Node* operator->() const { return node_; }
  explicit operator bool() const { return node_ != nullptr; }
  // Hands the reference to the caller.
  Node* release() { return std::exchange(node_, nullptr); }

 private:
  Node* node_ = nullptr;
};

inline absl::InlinedVector<Node*, 4> PointersTo(std::span<const NodeRef> nodes) {
  absl::InlinedVector<Node*, 4> pointers;
  for (const NodeRef& node : nodes) pointers.push_back(node.get());
  return pointers;
}

// Refers to a node without keeping it alive.
class WeakNode {
 public:
  WeakNode() = default;
  explicit WeakNode(Node* node) : node_(node), serial_(node->serial) {}

  // Null once the node has died.
  Node* get() const { return node_ != nullptr && node_->serial == serial_ ? node_ : nullptr; }

 private:
  Node* node_ = nullptr;
  uint64_t serial_ = 0;
};

// A pending node, with its shape inferred. Throws if the op does not accept the shapes.
NodeRef NewNode(ir::OpKind kind, ir::OpKind origin, ir::DType dtype,
                std::span<Node* const> operands, const ir::Attrs& attrs = {});
// A prim::integer or a prim::size_value.
NodeRef NewInteger(ir::OpKind kind, int64_t value);
NodeRef NewSizeOf(Node* tensor, int32_t dim);
NodeRef NewInput(runtime::BufferPtr buffer, ir::DType dtype, ir::Dims dims);

// Infers the shape again, now that more is known of the operands.
void Reinfer(Node& node);
// Ends the node's life as a pending one. The caller fills in the buffer or the error.
void Settle(Node& node);

// A storage takes or gives up a node as its present version.
void AddOwner(Node& node);
void RemoveOwner(Node& node);

// Sets Node::reads_borrowed, which each tensor that is then recorded on the node inherits.
void NoteReaderOfBorrowed(Node& node);
// The live nodes that this thread has noted since the last call, each after its operands.
std::vector<NodeRef> TakeReadersOfBorrowed();

// Each walk over the graph has a number greater than any before.
uint64_t NewWalk();

// Nodes recorded so far, by OpKind::index().
std::span<int64_t> NodeCounters();

}  // namespace tenuto::lazy
