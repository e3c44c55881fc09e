#pragma once

// Where the elements of each stored node lie in its buffer.
//
// Most lie in row-major order. But on a CPU a convolution's result has its channels last, and so
// has all that follows from it, up to an output or a reader that needs the plain order. Lanes then
// run along the channels, whatever the size of the image.
//
// Such a node that is then padded lies within the padded node's buffer, so only the border is left
// to write.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "ir/graph.h"

namespace tenuto::codegen {

using AxisList = absl::InlinedVector<int32_t, 4>;

class Layouts {
 public:
  explicit Layouts(const ir::Graph& graph) : graph_(graph) {}

  bool HasChannelsLast(ir::NodeId id) const { return channels_last_.contains(id); }
  // The padded node in whose buffer it lies, or -1. A pad that copies its operand in is its own.
  ir::NodeId FrameOf(ir::NodeId id) const;
  // Whether it is such a padded node.
  bool IsFrame(ir::NodeId id) const;

  // Of a frame's buffer. Where the pad crops, that has room for what is cropped too.
  ir::Dims RoomOf(ir::NodeId frame) const;
  // Where the padded node starts in that room, along the pad's dimension of that number.
  ir::Expr MarginOf(ir::NodeId frame, size_t number) const;
  ir::Expr AddressInRoom(ir::NodeId frame, std::span<const ir::Expr> index) const;

  ir::Expr Address(ir::NodeId id, std::span<const ir::Expr> index) const;
  // The same if there were no frame, and the reverse of that.
  ir::Expr Position(ir::NodeId id, std::span<const ir::Expr> index) const;
  ir::Dims IndexOf(ir::NodeId id, const ir::Expr& position) const;

  void PutChannelsLast(ir::NodeId id) { channels_last_.try_emplace(id, -1); }
  void PutInFrame(ir::NodeId id, ir::NodeId pad) { channels_last_[id] = pad; }
  void Clear() { channels_last_.clear(); }

 private:
  // The dimensions, from the outermost in memory.
  AxisList Order(ir::NodeId id) const;

  const ir::Graph& graph_;
  absl::flat_hash_map<ir::NodeId, ir::NodeId> channels_last_;  // with their frames
};

}  // namespace tenuto::codegen
