#include "codegen/fusion/group_order.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace tenuto::codegen {
namespace {

using GroupId = int32_t;

// The groups yet to run that read each input.
class Readers {
 public:
  Readers(const ir::Graph& graph, std::span<const Group> groups)
      : graph_(graph), groups_(groups), outputs_(graph.outputs.begin(), graph.outputs.end()) {
    for (GroupId id = 0; id < std::ssize(groups); ++id) {
      for (const Member& member : groups[id].members) {
        for (const ir::NodeId read : member.reads) {
          if (graph[read].kind == prim::input) readers_[read].insert(id);
        }
      }
    }
  }

  bool ShouldWait(GroupId id) const {
    return std::ranges::any_of(groups_[id].members, [&](const Member& member) {
      return outputs_.contains(member.node) &&
             std::ranges::any_of(member.accesses, [&](const Access& access) {
               const auto found = readers_.find(access.node);
               return found != readers_.end() && found->second.size() > 1 && access.is_one_to_one &&
                      graph_[access.node].type == graph_[member.node].type;
             });
    });
  }

  // Returns the groups that have become the last reader of some input.
  std::vector<GroupId> Remove(GroupId id) {
    std::vector<GroupId> last;
    for (const Member& member : groups_[id].members) {
      for (const ir::NodeId read : member.reads) {
        const auto found = readers_.find(read);
        if (found != readers_.end() && found->second.erase(id) > 0 && found->second.size() == 1) {
          last.push_back(*found->second.begin());
        }
      }
    }
    return last;
  }

 private:
  const ir::Graph& graph_;
  std::span<const Group> groups_;
  absl::flat_hash_set<ir::NodeId> outputs_;
  absl::flat_hash_map<ir::NodeId, absl::flat_hash_set<GroupId>> readers_;
};

}  // namespace

std::vector<Group> InOrder(const ir::Graph& graph, std::vector<Group> groups,
                           std::span<const std::vector<int32_t>> users) {
  std::vector<size_t> needs(groups.size());
  for (const std::vector<GroupId>& list : users) {
    for (const GroupId user : list) ++needs[user];
  }
  // A group waits only until the turn of its first user. After that, all that needs nothing but
  // inputs would run ahead of the rest, and hold its memory.
  const auto with_deadline = [&](GroupId id) {
    GroupId first_user = std::numeric_limits<GroupId>::max();
    for (const GroupId user : users[id]) {
      if (user > id) first_user = std::min(first_user, user);
    }
    return std::pair(first_user, id);
  };
  std::set<GroupId> ready;
  std::set<std::pair<GroupId, GroupId>> waiting;
  for (GroupId id = 0; id < std::ssize(groups); ++id) {
    if (needs[id] == 0) ready.insert(id);
  }
  Readers readers(graph, groups);
  std::vector<Group> order;
  while (!ready.empty() || !waiting.empty()) {
    const bool is_due =
        !waiting.empty() && (ready.empty() || waiting.begin()->first < *ready.begin());
    const GroupId id = is_due ? waiting.extract(waiting.begin()).value().second
                              : ready.extract(ready.begin()).value();
    if (!is_due && readers.ShouldWait(id)) {
      waiting.insert(with_deadline(id));
      continue;
    }
    for (const GroupId last : readers.Remove(id)) {
      if (waiting.erase(with_deadline(last)) > 0) ready.insert(last);
    }
    order.push_back(std::move(groups[id]));
    for (const GroupId user : users[id]) {
      if (--needs[user] == 0) ready.insert(user);
    }
  }
  return order;
}

}  // namespace tenuto::codegen
