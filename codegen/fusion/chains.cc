#include "codegen/fusion/chains.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "codegen/fusion/lowering.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using ir::Dims;
using ir::Node;
using ir::NodeId;
using GroupId = int32_t;

constexpr GroupId kSeveral = -2;

bool IsContiguous(const StridedAccess& access) {
  Expr stride = 1;
  for (auto axis = access.axes.rbegin(); axis != access.axes.rend(); ++axis) {
    for (auto digit = axis->rbegin(); digit != axis->rend(); ++digit) {
      if (digit->stride != stride) return false;
      stride = stride * digit->size;
    }
  }
  return access.offset == 0;
}

class ChainFinder {
 public:
  ChainFinder(const ir::Graph& graph, const StoragePlan& storage, std::span<const Group> groups)
      : graph_(graph),
        storage_(storage),
        groups_(groups),
        group_of_(graph.size(), kNone),
        readers_(groups.size(), kNone) {
    for (GroupId id = 0; id < std::ssize(groups); ++id) {
      for (const Member& member : groups[id].members) {
        group_of_[member.node] = id;
        for (const NodeId read : member.reads) NoteRead(read, id);
      }
    }
    for (const NodeId output : graph.outputs) NoteRead(storage.StorageOf(output), kSeveral);
  }

  // The two groups that follow this one in its chain.
  std::optional<std::pair<GroupId, GroupId>> Find(GroupId first) const {
    const GroupId middle = readers_[first];
    const GroupId last = middle >= 0 ? readers_[middle] : kNone;
    if (last < 0 || groups_[first].kind != Group::Kind::kMatmul ||
        groups_[middle].kind != Group::Kind::kRows || groups_[middle].lanes_span_rows ||
        groups_[last].kind != Group::Kind::kMatmul) {
      return std::nullopt;
    }
    for (const GroupId end : {first, last}) {
      if (storage_.FormOf(groups_[end].members[0].node) != ProductForm::kStored)
        return std::nullopt;
    }
    for (const GroupId group : {first, middle, last}) {
      for (const Member& member : groups_[group].members) {
        if (storage_.layouts().HasChannelsLast(member.node)) return std::nullopt;
      }
    }
    const Node& product = graph_[groups_[first].members[0].node];
    const Dims axes = ProductAxes(product);
    const Node& second = graph_[groups_[last].members[0].node];
    const bool fits =
        storage_.StridesOf(product.operands[0]).axes[StridedAccess::kRows].size() <= 1 &&
        symint::Product(groups_[middle].row_extents) == Rows(product) &&
        ProductAxes(graph_[second.operands[0]]) == axes && TakesRowsOf(middle, first) &&
        MultipliesRowsOf(last, middle);
    return fits ? std::optional(std::pair(middle, last)) : std::nullopt;
  }

 private:
  void NoteRead(NodeId node, GroupId reader) {
    const GroupId source = group_of_[node];
    if (source == kNone || source == reader) return;
    readers_[source] = readers_[source] == kNone || readers_[source] == reader ? reader : kSeveral;
  }

  static Expr Rows(const Node& product) {
    const std::span<const Expr> dims = product.type.dims;
    return symint::Product(dims.first(dims.size() - 1));
  }

  // Whether each row of the member's kernel is the next run of its elements.
  bool HasLeadingRows(const Member& member) const {
    const Dims& domain = Domain(graph_, member.node);
    size_t row = 0;
    for (int32_t axis = 0; row < member.row_axes.size(); ++axis) {
      if (domain[axis] != 1 && member.row_axes[row++] != axis) return false;
    }
    return true;
  }

  bool TakesRowsOf(GroupId middle, GroupId first) const {
    for (const Member& member : groups_[middle].members) {
      const Dims& domain = Domain(graph_, member.node);
      for (const Access& access : member.accesses) {
        const ir::Type& read = graph_[access.node].type;
        if (group_of_[access.node] != first) continue;
        if (!HasLeadingRows(member) || read.numel() != symint::Product(domain) ||
            symint::Linearize(access.index, read.dims) !=
                symint::Linearize(ir::Axes(domain), domain)) {
          return false;
        }
      }
    }
    return true;
  }

  bool MultipliesRowsOf(GroupId last, GroupId middle) const {
    const std::span<const Member> members = groups_[last].members;
    const Node& product = graph_[members[0].node];
    const StridedAccess a = storage_.StridesOf(product.operands[0]);
    const auto is_in_middle = [&](NodeId node) { return group_of_[node] == middle; };
    if (!is_in_middle(a.buffer) || is_in_middle(storage_.StridesOf(product.operands[1]).buffer)) {
      return false;
    }
    for (const Member& member : members.subspan(1)) {
      if (std::ranges::any_of(member.reads, is_in_middle)) return false;
    }
    const Node& rows = graph_[a.buffer];
    return IsContiguous(a) && !rows.kind.is(ir::OpClass::kReduction) &&
           rows.type.numel() == graph_[product.operands[0]].type.numel() &&
           HasLeadingRows(*std::ranges::find(groups_[middle].members, a.buffer, &Member::node));
  }

  const ir::Graph& graph_;
  const StoragePlan& storage_;
  std::span<const Group> groups_;
  std::vector<GroupId> group_of_;
  std::vector<GroupId> readers_;  // the one other group that reads a group, kNone or kSeveral
};

}  // namespace

std::vector<Group> FormChains(const ir::Graph& graph, const StoragePlan& storage,
                              std::vector<Group> groups) {
  const ChainFinder finder(graph, storage, groups);
  std::vector<std::vector<GroupId>> places(groups.size());
  for (GroupId id = 0; id < std::ssize(groups); ++id) places[id] = {id};
  for (GroupId first = 0; first < std::ssize(groups); ++first) {
    const auto rest = places[first].size() == 1 ? finder.Find(first) : std::nullopt;
    if (!rest || places[rest->first].empty()) continue;
    const auto [middle, last] = *rest;
    places[first] = places[middle] = {};
    places[last] = {first, middle, last};
    groups[first].starts_chain = true;
  }
  std::vector<Group> order;
  for (const std::vector<GroupId>& place : places) {
    for (const GroupId id : place) order.push_back(std::move(groups[id]));
  }
  return order;
}

}  // namespace tenuto::codegen
