#pragma once

// The walk that turns pending nodes into a cache key and the numbers of one call.

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "ir/graph.h"
#include "lazy/compile/recorded_call.h"
#include "lazy/debug/call_site.h"
#include "lazy/tensor/node.h"

namespace tenuto::lazy {

// Needs the GraphLock. One object serves many walks, and keeps its memory between them.
class GraphWalk {
 public:
  enum class Purpose : uint8_t {
    kRun,      // also stores the held tensors on the way that should not be computed again
    kPiece,    // the roots are ops in their order, and it stores those that anything else needs
    kInspect,  // has exactly the roots for outputs, and shows the tensor behind every size
  };

  // Throws the error of any failed value that the roots need.
  void Build(std::span<Node* const> roots, Purpose purpose);
  // Notes, in the nodes that stay pending, that they were computed once and not stored.
  void AgeSurvivors();
  // The op to name if memory runs out. The failure is noted in its node.
  ir::OpKind BlameLargest(int64_t device_bytes) const;
  std::vector<SitedNode> Sites() const;

  RecordedCall call;
  std::vector<Node*> inputs, outputs;
  // With kInspect, the slots as they were recorded. They may hold a function's parameters.
  std::vector<ir::Expr> slot_values;
  // For each input, whether nothing can read it once the outputs are stored.
  std::vector<uint8_t> is_dead_after;
  // If it is set, this run is computing one of the nodes, and the buffers below it may be in use.
  const Run* blocker = nullptr;

  struct Entry {
    Node* node;
    uint64_t serial;       // another thread's run may free the node during this one
    bool is_slot = false;  // a size that is passed as a number, so its arithmetic is not in the key
    bool is_root = false;
    bool is_held = false;  // something outside the graph refers to it
    bool is_costly = false;
    bool is_output = false;
    bool survives = false;
    int16_t depth = 0;
    int32_t uses = 0;
  };
  // Each after its operands, at its Node::position.
  std::span<const Entry> entries() const { return entries_; }
  // Of a run that holds its outputs: whether anything outside the graph does too.
  bool IsAnyOutputHeld() const;

 private:
  struct Frame {
    Node* node;
    uint32_t next_operand;
  };

  void Walk(std::span<Node* const> roots);
  bool PutInRecordedOrder(std::span<Node* const> roots);
  void Enter(Node* node);
  void Leave(Node* node, bool is_slot);
  bool DependsOnGraph(const Node& size);
  void ChooseOutputs();
  void ChooseOutputsOfPiece();
  void FindSurvivors();
  void WriteCall(Purpose purpose);

  std::vector<Entry> entries_;
  std::vector<Frame> stack_;
  std::vector<Node*> unseen_measured_, ordered_;
  std::vector<std::pair<uint64_t, Node*>> by_serial_;
  uint64_t walk_ = 0;
  uint64_t in_graph_since_ = 0;
};

}  // namespace tenuto::lazy
