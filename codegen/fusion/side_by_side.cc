#include "codegen/fusion/side_by_side.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "ir/passes/graph_builder.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using ir::Node;
using ir::NodeId;

// How far a group moves at most. What it stores then lives that much longer.
constexpr ptrdiff_t kReach = 8;

const Node& Head(const ir::Graph& graph, const Group& group) {
  return graph[group.members[0].node];
}

bool Has(const Group& group, NodeId id) {
  return std::ranges::count(group.members, id, &Member::node) > 0;
}

bool ReadsAny(const Group& group, auto is_meant) {
  return std::ranges::any_of(group.members, [&](const Member& member) {
    return std::ranges::any_of(member.reads, is_meant);
  });
}

bool DependsOn(const Group& group, const Group& other) {
  return ReadsAny(group, [&](NodeId id) { return Has(other, id); });
}

bool ShareAnOperand(const Group& a, const Group& b) {
  return ReadsAny(a,
                  [&](NodeId id) { return ReadsAny(b, [&](NodeId read) { return read == id; }); });
}

bool IsUpdate(const Node& node) { return node.kind == prim::assign || node.kind == prim::scatter; }

bool AreTwins(const ir::Graph& graph, const Group& first, const Group& second) {
  const Node &a = Head(graph, first), &b = Head(graph, second);
  const auto is_matmul = [&](const Member& member) {
    return graph[member.node].kind == aten::matmul;
  };
  if (first.kind != Group::Kind::kMatmul || a.type != b.type ||
      graph[a.operands[0]].type.dims != graph[b.operands[0]].type.dims ||
      std::ranges::count_if(first.members, is_matmul) > 1) {
    return false;
  }
  return std::ranges::all_of(second.members, [&](const Member& member) {
    const ir::Dims& dims = graph[member.node].type.dims;
    return std::ranges::all_of(member.accesses, [&](const Access& access) {
      return !Has(first, access.node) ||
             (!is_matmul(member) && access.is_one_to_one &&
              symint::Linearize(access.index, graph[access.node].type.dims) ==
                  symint::Linearize(ir::Axes(dims), dims));
    });
  });
}

// Groups of one kind can share a launch. The others have kernels of their own.
enum class LaunchKind : uint8_t { kLoops, kProducts, kOther };

LaunchKind LaunchKindOf(const Node& head) {
  if (head.kind == aten::matmul) return LaunchKind::kProducts;
  const bool has_own = ir::IsAttention(head.kind) || head.kind == prim::argsort ||
                       head.kind == prim::call || head.kind.has(ir::kCounts);
  return has_own ? LaunchKind::kOther : LaunchKind::kLoops;
}

}  // namespace

std::vector<Group> JoinTwinProducts(const ir::Graph& graph, std::vector<Group> groups) {
  std::vector<Group> joined;
  for (Group& group : groups) {
    for (auto earlier = joined.end(); group.kind == Group::Kind::kMatmul &&
                                      earlier != joined.begin() &&
                                      joined.end() - earlier < kReach;) {
      const Node& head = Head(graph, *--earlier);
      if (head.kind.has(ir::kCounts) || IsUpdate(head)) break;
      if (!DependsOn(group, *earlier) || !AreTwins(graph, *earlier, group) ||
          std::any_of(earlier + 1, joined.end(),
                      [&](const Group& between) { return DependsOn(between, *earlier); })) {
        continue;
      }
      group.members.insert(group.members.begin(), earlier->members.begin(), earlier->members.end());
      joined.erase(earlier);
      break;
    }
    joined.push_back(std::move(group));
  }
  return joined;
}

std::vector<Group> PutSideBySide(const ir::Graph& graph, std::vector<Group> groups) {
  for (auto first = groups.begin(), end = first; first != groups.end(); first = end) {
    end = first + 1;
    const LaunchKind kind = LaunchKindOf(Head(graph, *first));
    if (kind == LaunchKind::kOther) continue;
    for (auto next = end; next != groups.end() && next - end < kReach && end - first < kReach;
         ++next) {
      const Node& head = Head(graph, *next);
      if (head.kind.has(ir::kCounts)) break;
      const auto needs = [&](const Group& other) { return DependsOn(*next, other); };
      // It may be the last to read something, and be about to overwrite that.
      const auto must_follow = [&](const Group& other) {
        return kind == LaunchKind::kLoops && ShareAnOperand(*next, other);
      };
      if (LaunchKindOf(head) != kind || std::any_of(first, next, needs) ||
          std::any_of(end, next, must_follow)) {
        continue;
      }
      std::rotate(end++, next, next + 1);
    }
  }
  return groups;
}

}  // namespace tenuto::codegen
