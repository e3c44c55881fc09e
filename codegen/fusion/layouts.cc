#include "codegen/fusion/layouts.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using ir::Dims;
using ir::Expr;
using ir::NodeId;

Dims InOrder(std::span<const Expr> list, const AxisList& order) {
  Dims ordered;
  for (const int32_t axis : order) ordered.push_back(list[axis]);
  return ordered;
}

}  // namespace

NodeId Layouts::FrameOf(NodeId id) const {
  const auto found = channels_last_.find(id);
  return found == channels_last_.end() ? -1 : found->second;
}

bool Layouts::IsFrame(NodeId id) const {
  return graph_[id].kind == aten::constant_pad_nd &&
         (FrameOf(id) == id || FrameOf(graph_[id].operands[0]) == id);
}

// A product is [batch, groups, channels, positions], and any other node [batch, channels, ...].
AxisList Layouts::Order(NodeId id) const {
  AxisList order(graph_[id].type.rank());
  std::iota(order.begin(), order.end(), 0);
  if (HasChannelsLast(id)) {
    const int channel_dims = graph_[id].kind == aten::matmul ? 2 : 1;
    std::rotate(order.begin() + 1, order.begin() + 1 + channel_dims, order.end());
  }
  return order;
}

Dims Layouts::RoomOf(NodeId frame) const {
  const ir::Node& pad = graph_[frame];
  Dims room = graph_[pad.operands[0]].type.dims;
  for (size_t i = 0; i < pad.attrs.dims().size(); ++i) {
    Expr& size = room[pad.attrs.dims()[i]];
    size = size + MarginOf(frame, i) + Max(graph_[pad.operands[3 + (2 * i)]].type.size, 0);
  }
  return room;
}

Expr Layouts::MarginOf(NodeId frame, size_t number) const {
  return Max(graph_[graph_[frame].operands[2 + (2 * number)]].type.size, 0);
}

Expr Layouts::AddressInRoom(NodeId frame, std::span<const Expr> index) const {
  const AxisList order = Order(frame);
  return symint::Linearize(InOrder(index, order), InOrder(RoomOf(frame), order));
}

Expr Layouts::Address(NodeId id, std::span<const Expr> index) const {
  if (!HasChannelsLast(id)) return Position(id, index);
  const NodeId frame = IsFrame(id) ? id : FrameOf(id);
  if (frame < 0) return Position(id, index);
  const ir::Node& pad = graph_[frame];
  Dims moved(index.begin(), index.end());
  for (size_t i = 0; i < pad.attrs.dims().size(); ++i) {
    Expr& at = moved[pad.attrs.dims()[i]];
    at = at + MarginOf(frame, i) - (id == frame ? graph_[pad.operands[2 + (2 * i)]].type.size : 0);
  }
  return AddressInRoom(frame, moved);
}

Expr Layouts::Position(NodeId id, std::span<const Expr> index) const {
  const Dims& dims = graph_[id].type.dims;
  if (!HasChannelsLast(id)) return symint::Linearize(index, dims);
  const AxisList order = Order(id);
  return symint::Linearize(InOrder(index, order), InOrder(dims, order));
}

Dims Layouts::IndexOf(NodeId id, const Expr& position) const {
  const AxisList order = Order(id);
  const std::vector<Expr> digits =
      symint::Delinearize(position, InOrder(graph_[id].type.dims, order));
  Dims index(order.size());
  for (size_t i = 0; i < order.size(); ++i) index[order[i]] = digits[i];
  return index;
}

}  // namespace tenuto::codegen
