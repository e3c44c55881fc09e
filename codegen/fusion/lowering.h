#pragma once

// A node as a function from an index to a value. Views turn into index arithmetic, and whatever is
// not stored is computed on the spot.

#include <cstdint>
#include <functional>
#include <span>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/fusion/storage_plan.h"
#include "codegen/kernel/kernel.h"
#include "ir/graph.h"

namespace tenuto::codegen {

// A read of a stored node.
struct Access {
  ir::NodeId node;
  ir::Dims index;
  ValueId predicate;
  // Only elementwise ops and bijections lie on the way, so it has as many elements as its reader.
  bool is_one_to_one;
};

// Appends values to one stage, each distinct one once.
class Lowering {
 public:
  using Loader = std::function<ValueId(Lowering&, const Access&)>;

  Lowering(const ir::Graph& graph, const StoragePlan& storage, Stage& stage,
           std::vector<KernelFault>& faults, Loader loader);

  // The node's own definition, even if it is stored.
  ValueId Compute(ir::NodeId id, const ir::Dims& at) { return Compute(id, at, {}); }
  // Through the loader if the node is stored.
  ValueId Read(ir::NodeId id, const ir::Dims& at) { return Read(id, at, {}); }
  // The same where `margin` >= 0, and otherwise 0.
  ValueId ReadOrZero(ir::NodeId id, const ir::Dims& at, const Expr& margin);

  // Where a gather reads or a scatter writes, and the predicate that makes it safe.
  struct IndexedAccess {
    ir::Dims index;
    ValueId predicate;
  };
  IndexedAccess Indexed(ir::NodeId id, const ir::Dims& at, ValueId predicate = kNone);
  // Where a prim::assign writes.
  Expr AssignedPosition(ir::NodeId id, const ir::Dims& at);

  ValueId Add(Value value);
  // A load from the node's own buffer.
  ValueId Load(const Access& access);

  // The nodes that were computed here.
  const std::vector<ir::NodeId>& computed() const { return computed_; }

 private:
  struct Context {
    ValueId predicate = kNone;
    bool is_one_to_one = true;
  };

  ValueId Read(ir::NodeId id, const ir::Dims& at, Context context);
  ValueId Compute(ir::NodeId id, const ir::Dims& at, Context context);
  ValueId Elementwise(ir::NodeId id, const ir::Dims& at, Context context);
  ValueId Pad(const ir::Node& node, const ir::Dims& at, ValueId predicate);
  ValueId Reinterpret(const ir::Node& node, const ir::Dims& at, Context context);
  ValueId Search(const ir::Node& node, const ir::Dims& at, Context context);
  ValueId Cat(const ir::Node& node, const ir::Dims& at, ValueId predicate);
  Expr AsIndex(ValueId value, const KernelFault& fault, bool wraps, ValueId predicate);

  ValueId Bool(bool value);
  ValueId IsIndex(ValueId value, const Expr& size, bool wraps);
  bool Is(ValueId condition, bool value) const;
  ValueId InBounds(const Expr& e);
  ValueId And(ValueId a, ValueId b);
  ValueId Select(ValueId condition, ValueId a, ValueId b);
  int32_t FaultNumber(const KernelFault& fault);

  const ir::Graph& graph_;
  const StoragePlan& storage_;
  Stage& stage_;
  std::vector<KernelFault>& faults_;
  Loader loader_;
  absl::flat_hash_map<Value, ValueId> numbering_;
  absl::flat_hash_map<std::tuple<ir::NodeId, ir::Dims, ValueId>, ValueId> reads_;
  std::vector<ir::NodeId> computed_;
};

// The dimensions that a stored node's loops run over.
const ir::Dims& Domain(const ir::Graph& graph, ir::NodeId id);

}  // namespace tenuto::codegen
