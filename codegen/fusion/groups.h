#pragma once

// The second half of fusion: which stored nodes share a kernel, and in what order kernels run.

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "codegen/fusion/lowering.h"
#include "codegen/fusion/storage_plan.h"
#include "ir/graph.h"

namespace tenuto::codegen {

struct Member {
  ir::NodeId node;
  // For each row loop of the kernel, the axis of the node's Domain that it runs over.
  AxisList row_axes;
  // What it reads, in terms of the axes of its Domain.
  std::vector<Access> accesses;
  // The stored nodes that must be ready first.
  std::vector<ir::NodeId> reads;
  std::vector<ir::NodeId> inlined;  // what it computes on the way
  // For `explain`. If this member had to start a new kernel, here is why it could not join each
  // kernel that it reads from. A kernel is named by one of its nodes.
  std::vector<std::pair<ir::NodeId, std::string_view>> refusals;
};

// The work of one launch.
struct Group {
  enum class Kind : uint8_t {
    kPointwise,  // every axis is a row
    kRows,       // reductions and scans over the same rows, with what feeds and follows them
    kMatmul,     // a matmul, then the members of its epilogue
    kAlone,      // one node that nothing joins
  };

  Kind kind;
  std::vector<Member> members;
  ir::Dims row_extents;
  bool lanes_span_rows = true;
  bool starts_chain = false;  // with the next two groups: see chains.h
};

// The groups in an order in which they can run. It stores a little more, where that lets an update
// happen in place.
std::vector<Group> Fuse(const ir::Graph& graph, StoragePlan& storage);

// Of a reduction or a scan.
bool IsReduced(const ir::Node& node, int32_t axis);
// A reduction to a single number, which is worth splitting among threads.
bool IsFullReduction(const ir::Node& node);
// The dimension of a member's own tensor that an axis of its Domain runs over.
int32_t ResultDim(const ir::Node& node, int32_t axis);

// The batch, the row and the column of a product as it is computed. One with its channels last is
// computed transposed.
ir::Dims ProductAxes(const ir::Node& matmul, bool is_transposed = false);
ir::Dims ProductSizes(const ir::Node& matmul, bool is_transposed);  // of those axes
// Where an epilogue's member is, for the element at ProductAxes of the matmul.
ir::Dims EpilogueIndex(const ir::Graph& graph, const Layouts& layouts, ir::NodeId matmul,
                       ir::NodeId member);

// The parts of a stored cat, through any cats along the same dimension that are not stored.
struct Piece {
  ir::NodeId node;
  Expr offset;
};
std::vector<Piece> PiecesOf(const ir::Graph& graph, const StoragePlan& storage, ir::NodeId cat);

}  // namespace tenuto::codegen
