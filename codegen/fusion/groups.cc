#include "codegen/fusion/groups.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "codegen/fusion/group_order.h"
#include "codegen/fusion/own_loops.h"
#include "ir/passes/canonicalize.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using ir::Dims;
using ir::Node;
using ir::NodeId;
using ir::OpClass;
using GroupId = int32_t;
using Refusal = std::string_view;  // why a node cannot join a group, or empty if it has

// Values in one kernel, past which nothing more joins it.
constexpr int kMaxKernelSize = 256;
constexpr size_t kMaxSearch = 64;
constexpr GroupId kMostSiblingsBack = 8;
// A node that joins a group is computed early, and takes memory from then on. So it goes back past
// no more milestones than this, unless it can take the place of what it reads.
constexpr int kMostMilestonesEarly = 4;

bool Accumulates(const Node& node) {
  return node.kind.is(OpClass::kReduction) || node.kind.is(OpClass::kScan);
}

bool IsUpdate(const Node& node) { return node.kind == prim::assign || node.kind == prim::scatter; }

bool StandsAlone(const Node& node) {
  return IsUpdate(node) || IsFullReduction(node) || node.kind == aten::cat ||
         node.kind == prim::argsort || node.kind == prim::search || node.kind == prim::call ||
         node.kind.has(ir::kCounts) || ir::IsAttention(node.kind);
}

// What a stored node reads, found by lowering it on trial.
struct Survey {
  std::vector<Access> accesses;
  std::vector<NodeId> needs;  // stored nodes, and the sources of counts
  std::vector<NodeId> inlined;
  Expr written;  // the position that a prim::assign writes
  int size = 0;
};

class Fuser {
 public:
  Fuser(const ir::Graph& graph, StoragePlan& storage)
      : graph_(graph),
        storage_(storage),
        layouts_(storage.layouts()),
        counts_(graph),
        group_of_(graph.size(), kNone) {}

  std::vector<Group> Run() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (IsUpdate(graph_[id]) && ReadsOwnTarget(id)) {
        storage_.Store(graph_[id].operands[graph_[id].kind == prim::assign ? 2 : 1]);
      }
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      milestones_ += graph_[id].kind.has(ir::kMilestone) ? 1 : 0;
      if (storage_.IsStored(id) && graph_[id].kind != prim::input) Place(id);
    }
    return InOrder(graph_, std::move(groups_), users_);
  }

 private:
  Survey SurveyAt(NodeId id, const Dims& at) const {
    const Node& node = graph_[id];
    Survey survey;
    Stage stage;
    std::vector<KernelFault> faults;
    Lowering lowering(graph_, storage_, stage, faults, [&](Lowering& self, const Access& access) {
      survey.accesses.push_back(access);
      survey.needs.push_back(access.node);
      return self.Load(access);
    });
    if (Accumulates(node)) {
      lowering.Read(node.operands[0], at);
    } else if (node.kind == aten::cat) {
      for (const Piece& piece : PiecesOf(graph_, storage_, id)) {
        lowering.Read(piece.node, ir::Axes(graph_[piece.node].type.dims));
      }
    } else if (node.kind == prim::assign) {
      survey.written = lowering.AssignedPosition(id, at);
      lowering.Read(node.operands[2], at);
    } else if (node.kind == prim::scatter) {
      lowering.Indexed(id, at);
      lowering.Read(node.operands[1], at);
    } else if (node.kind == aten::matmul) {
      for (size_t i = 0; i < node.operands.size(); ++i) {
        const NodeId operand = node.operands[i];
        if (storage_.HasPrologue(id, i)) {
          lowering.Read(operand, ir::Axes(graph_[operand].type.dims));
        } else {
          survey.needs.push_back(storage_.StridesOf(operand).buffer);
        }
      }
    } else if (ir::IsAttention(node.kind)) {
      for (size_t i = 0; i < node.operands.size(); ++i) {
        const NodeId operand = node.operands[i];
        survey.needs.push_back(IsReadWhole(node.kind, i) ? storage_.StorageOf(operand)
                                                         : storage_.StridesOf(operand).buffer);
      }
    } else if (node.kind == prim::call) {
      for (const NodeId operand : node.operands) {
        if (!graph_[operand].type.is_size) survey.needs.push_back(storage_.StorageOf(operand));
      }
    } else if (!StandsAlone(node) || node.kind == prim::search) {
      lowering.Compute(id, at);
    }
    if (StartsFromBuffer(node.kind)) {
      survey.needs.push_back(storage_.StorageOf(node.operands[0]));
    }
    if (!node.kind.has(ir::kCounts)) counts_.AppendTo(survey.needs, node);
    for (const NodeId computed : lowering.computed())
      counts_.AppendTo(survey.needs, graph_[computed]);
    for (NodeId operand : node.operands) {
      counts_.AppendTo(survey.needs, graph_[operand]);
      while (graph_[operand].kind == prim::view) {
        operand = graph_[operand].operands[0];
        counts_.AppendTo(survey.needs, graph_[operand]);
      }
    }
    survey.inlined = lowering.computed();
    // A prologue is a kernel of its own.
    survey.size = node.kind == aten::matmul ? 0 : static_cast<int>(stage.values.size());
    return survey;
  }

  // Whether an update reads elements that it may have written by then.
  bool ReadsOwnTarget(NodeId id) const {
    const Survey survey = SurveyAt(id, ir::Axes(Domain(graph_, id)));
    const NodeId target = storage_.StorageOf(graph_[id].operands[0]);
    return std::ranges::any_of(survey.accesses, [&](const Access& access) {
      return access.node == target &&
             (graph_[id].kind == prim::scatter || Address(access) != survey.written);
    });
  }

  Expr Address(const Access& access) const { return layouts_.Address(access.node, access.index); }

  void Place(NodeId id) {
    Survey survey = SurveyAt(id, ir::Axes(Domain(graph_, id)));
    std::vector<GroupId> needs;
    for (const NodeId need : survey.needs) {
      if (group_of_[need] != kNone) needs.push_back(group_of_[need]);
    }
    std::ranges::sort(needs, std::greater());
    needs.erase(std::ranges::unique(needs).begin(), needs.end());

    Member member = {.node = id,
                     .accesses = std::move(survey.accesses),
                     .reads = std::move(survey.needs),
                     .inlined = std::move(survey.inlined)};
    const auto joined = std::ranges::find_if(needs, [&](GroupId group) {
      const Refusal refusal = sizes_[group] + survey.size > kMaxKernelSize
                                  ? "the kernel would grow too long"
                                  : Join(member, group, needs);
      member.refusals.emplace_back(groups_[group].members.back().node, refusal);
      return refusal.empty();
    });
    if (joined != needs.end()) member.refusals.clear();
    GroupId group = joined != needs.end() ? *joined : JoinSibling(member, survey.size, needs);
    if (group == kNone) group = Open(member);
    group_of_[id] = group;
    sizes_[group] += survey.size;
    for (const GroupId need : needs) {
      if (need != group) users_[need].push_back(group);
    }
    groups_[group].members.push_back(std::move(member));
  }

  // Reductions over the same rows of one tensor share a pass over it, though neither reads the
  // other. So do elementwise ops on it, or on its slices. Returns the group, or kNone.
  GroupId JoinSibling(Member& member, int size, std::vector<GroupId> needs) const {
    const Node& node = graph_[member.node];
    if (storage_.target().is_gpu()) return kNone;
    const Group own = GroupOfOne(member);
    const bool is_pointwise = own.kind == Group::Kind::kPointwise && node.type.rank() > 0;
    const bool reduces = own.kind == Group::Kind::kRows && node.kind.is(OpClass::kReduction);
    if (!is_pointwise && !reduces) return kNone;
    const auto is_sibling = [&](const Member& other) {
      const auto is_shared = [&](const Access& access) {
        return std::ranges::any_of(other.accesses, [&](const Access& a) {
          return a.node == access.node && (reduces ? access.is_one_to_one && a.index == access.index
                                                   : MoveInStep(a, access));
        });
      };
      return other.row_axes == member.row_axes &&
             Domain(graph_, other.node) == Domain(graph_, member.node) &&
             std::ranges::any_of(member.accesses, is_shared) &&
             (reduces || LoopAlike(member, other));
    };
    const auto last = static_cast<GroupId>(groups_.size() - 1);
    for (GroupId id = last; id >= 0 && last - id < kMostSiblingsBack; --id) {
      const Group& group = groups_[id];
      if (milestones_before_[id] != milestones_) break;
      if (group.kind != own.kind || group.lanes_span_rows != own.lanes_span_rows ||
          sizes_[id] + size > kMaxKernelSize || std::ranges::count(needs, id) > 0 ||
          std::ranges::none_of(group.members, is_sibling)) {
        continue;
      }
      needs.push_back(id);
      return MustWait(id, needs) ? kNone : id;
    }
    return kNone;
  }

  bool MoveInStep(const Access& a, const Access& b) const {
    const auto moves = [](const Expr& e) { return ContainsKind(e, symint::AtomKind::kIndex); };
    return moves(Address(a)) && !moves(Address(a) - Address(b));
  }

  bool LoopAlike(const Member& a, const Member& b) const {
    return InnermostAxis(graph_, layouts_, a.node) == InnermostAxis(graph_, layouts_, b.node) &&
           !NeedsOwnLoops(graph_, layouts_, a) && !NeedsOwnLoops(graph_, layouts_, b);
  }

  // Gives the member its row axes too.
  Group GroupOfOne(Member& member) const {
    const Node& node = graph_[member.node];
    const Dims& domain = Domain(graph_, member.node);
    Group group = {.kind = Group::Kind::kPointwise};
    member.row_axes.clear();
    for (int32_t axis = 0; axis < std::ssize(domain); ++axis) {
      if (domain[axis] == 1 || (Accumulates(node) && IsReduced(node, axis))) continue;
      member.row_axes.push_back(axis);
      group.row_extents.push_back(domain[axis]);
    }
    if (Accumulates(node)) MakeRows(group, member);
    if (StandsAlone(node) || layouts_.IsFrame(member.node)) group.kind = Group::Kind::kAlone;
    if (node.kind == aten::matmul) group.kind = Group::Kind::kMatmul;
    return group;
  }

  GroupId Open(Member& member) {
    groups_.push_back(GroupOfOne(member));
    users_.emplace_back();
    sizes_.push_back(0);
    milestones_before_.push_back(milestones_);
    return static_cast<GroupId>(groups_.size() - 1);
  }

  // The lanes go whichever way more of the loads are contiguous, or on a CPU the same for all
  // lanes.
  void MakeRows(Group& group, const Member& member) const {
    const Node& node = graph_[member.node];
    const Dims axes = ir::Axes(Domain(graph_, member.node));
    std::pair<int, int32_t> votes[2] = {{-1, 0}, {-1, 0}};  // for a kept axis, and a reduced one
    for (int32_t axis = 0; axis < std::ssize(axes); ++axis) {
      if (axes[axis].is_constant()) continue;
      const auto is_one_load = [&](const Access& a) {
        const std::optional<Expr> stride = Coefficient(Address(a), axes[axis]);
        return stride == Expr(1) || (stride == Expr(0) && !storage_.target().is_gpu());
      };
      const std::pair<int, int32_t> vote = {std::ranges::count_if(member.accesses, is_one_load),
                                            axis};
      // A GPU's lanes take the last loop. A CPU's loops are put in order later.
      std::pair<int, int32_t>& best = votes[IsReduced(node, axis) ? 1 : 0];
      best = storage_.target().is_gpu() ? vote : std::max(best, vote);
    }
    group.kind = Group::Kind::kRows;
    group.lanes_span_rows = votes[0] > votes[1];
    if (!storage_.target().is_gpu() && SlidesWindow(member)) group.lanes_span_rows = true;
  }

  // Whether it reduces a short window, which moves a few elements from one row to the next.
  bool SlidesWindow(const Member& member) const {
    constexpr int64_t kLongestWindow = 32, kLongestStep = 4;
    const Node& node = graph_[member.node];
    const Dims& domain = Domain(graph_, member.node);
    const Dims axes = ir::Axes(domain);
    const auto is_at_most = [](const std::optional<Expr>& e, int64_t most) {
      return e && e->is_constant() && e->constant() > 0 && e->constant() <= most;
    };
    int window_axes = 0;
    for (int32_t axis = 0; axis < std::ssize(axes); ++axis) {
      if (!IsReduced(node, axis) || axes[axis].is_constant()) continue;
      if (!is_at_most(domain[axis], kLongestWindow)) return false;
      ++window_axes;
    }
    const int32_t last = static_cast<int32_t>(axes.size()) - 1;
    if (window_axes == 0 || IsReduced(node, last) || axes[last].is_constant()) return false;
    return std::ranges::any_of(member.accesses, [&](const Access& access) {
      return is_at_most(Coefficient(Address(access), axes[last]), kLongestStep);
    });
  }

  Refusal Join(Member& member, GroupId id, std::span<const GroupId> needs) {
    Group& group = groups_[id];
    const Node& node = graph_[member.node];
    if (node.kind == aten::matmul) return "a matrix product reads its operands from memory";
    if (layouts_.IsFrame(member.node)) return "only the border of a padded image is left to write";
    if (StandsAlone(node) || group.kind == Group::Kind::kAlone) {
      return "attention, an update, a cat, a sort, a search, a call, a count or a sum to one "
             "number is a "
             "kernel of its own";
    }
    if (milestones_ - milestones_before_[id] > kMostMilestonesEarly && !TakesNoMemory(member)) {
      return "it was recorded much later, and would take memory until then";
    }
    const auto is_much_later = [&](GroupId need) {
      return milestones_before_[need] - milestones_before_[id] > kMostMilestonesEarly;
    };
    if (std::ranges::any_of(needs, is_much_later))
      return "the kernel would have to wait for a much later one, and hold its operands until then";
    if (MustWait(id, needs)) return "another kernel has to run between them";
    if (group.kind == Group::Kind::kMatmul) {
      return FitsEpilogue(member, id) ? "" : "only elementwise work can follow a matrix product";
    }

    const Dims& domain = Domain(graph_, member.node);
    const AxisList axes = SharedRows(member, id);
    const auto shared = std::ranges::count_if(axes, [](int32_t axis) { return axis != kNone; });
    int64_t free_axes = 0;
    for (int32_t axis = 0; axis < std::ssize(domain); ++axis) {
      if (domain[axis] != 1 && !(Accumulates(node) && IsReduced(node, axis))) ++free_axes;
    }
    // Only a reduction may turn rows of a pointwise kernel into its inner loops, and only a kernel
    // with a reduction has loops inside its rows.
    const bool narrows = Accumulates(node) && group.kind == Group::Kind::kPointwise;
    const bool may_loop = !Accumulates(node) && group.kind == Group::Kind::kRows;
    if ((shared != std::ssize(axes) && !narrows) || (shared != free_axes && !may_loop)) {
      return "they do not run over the same rows";
    }
    const auto needs_own_loops = [&](const Member& other) {
      return NeedsOwnLoops(graph_, layouts_, other);
    };
    if (!storage_.target().is_gpu() &&
        (narrows ? std::ranges::any_of(group.members, needs_own_loops)
                 : may_loop && shared != free_axes && LoopsBadly(member, group, axes))) {
      return "a stencil, a transposition or a gather is faster in loops of its own";
    }
    const bool loops = Accumulates(node) || shared != free_axes;
    if (loops && storage_.target().is_gpu() && SumsDownColumns(group)) {
      return "on a GPU, many blocks share a sum down columns, so nothing that loops can follow it";
    }

    for (size_t row = axes.size(); row-- > 0;) {
      if (axes[row] != kNone) {
        member.row_axes.insert(member.row_axes.begin(), axes[row]);
        continue;
      }
      group.row_extents.erase(group.row_extents.begin() + row);
      for (Member& other : group.members) other.row_axes.erase(other.row_axes.begin() + row);
    }
    if (narrows) MakeRows(group, member);
    return {};
  }

  // Whether a member that would loop within the group's rows is better off in a kernel of its own.
  bool LoopsBadly(const Member& member, const Group& group, const AxisList& row_axes) const {
    const int32_t innermost = InnermostAxis(graph_, layouts_, member.node);
    const bool stores_across_rows = std::ranges::count(row_axes, innermost) > 0;
    return stores_across_rows != group.lanes_span_rows || NeedsOwnLoops(graph_, layouts_, member);
  }

  // Whether it is small, or is an output that may replace an input, as in an optimizer's step.
  bool TakesNoMemory(const Member& member) const {
    const Node& node = graph_[member.node];
    const auto is_replaced = [&](const Access& access) {
      return graph_[access.node].kind == prim::input && graph_[access.node].type == node.type;
    };
    return node.kind.is(OpClass::kReduction) ||
           (outputs_.contains(member.node) && std::ranges::any_of(member.accesses, is_replaced));
  }

  // Such a group has few rows, however large its operand is.
  bool SumsDownColumns(const Group& group) const {
    return group.lanes_span_rows && std::ranges::any_of(group.members, [&](const Member& member) {
             const Node& node = graph_[member.node];
             return node.kind.is(OpClass::kReduction) && IsReduced(node, 0);
           });
  }

  // For each row loop of the group, the member's axis that stays in step with it on every read.
  AxisList SharedRows(const Member& member, GroupId id) const {
    const Group& group = groups_[id];
    const Node& node = graph_[member.node];
    const Dims own_axes = ir::Axes(Domain(graph_, member.node));
    AxisList axes;
    for (size_t row = 0; row < group.row_extents.size(); ++row) {
      absl::flat_hash_set<Expr> indices;
      for (const Access& access : member.accesses) {
        if (group_of_[access.node] != id) continue;
        const Member& source = *std::ranges::find(group.members, access.node, &Member::node);
        indices.insert(access.index[ResultDim(graph_[access.node], source.row_axes[row])]);
      }
      const auto axis = static_cast<int32_t>(
          indices.size() == 1 ? std::ranges::find(own_axes, *indices.begin()) - own_axes.begin()
                              : std::ssize(own_axes));
      const bool is_shared = axis < std::ssize(own_axes) && !own_axes[axis].is_constant() &&
                             own_axes[axis].lhs() == group.row_extents[row] &&
                             !(Accumulates(node) && IsReduced(node, axis)) &&
                             std::ranges::find(axes, axis) == axes.end();
      axes.push_back(is_shared ? axis : kNone);
    }
    return axes;
  }

  bool FitsEpilogue(const Member& member, GroupId id) const {
    const Node& node = graph_[member.node];
    if (Accumulates(node)) return false;
    const Expr own = layouts_.Position(member.node, ir::Axes(node.type.dims));
    for (const Access& access : member.accesses) {
      if (group_of_[access.node] == id &&
          (!access.is_one_to_one || layouts_.Position(access.node, access.index) != own))
        return false;
    }
    // Dividing in every lane would cost more than the pass over memory that it saves.
    const NodeId matmul = groups_[id].members[0].node;
    const Expr column = ProductAxes(graph_[matmul], layouts_.HasChannelsLast(matmul)).back();
    const Dims at = EpilogueIndex(graph_, layouts_, matmul, member.node);
    return !DividesVariable(layouts_.Address(member.node, at), column) &&
           std::ranges::none_of(SurveyAt(member.node, at).accesses, [&](const Access& access) {
             return DividesVariable(Address(access), column);
           });
  }

  // Whether another of the groups that a node needs has to run after this one. The search goes
  // forwards, where a recent group has few users, and gives up on the safe side.
  bool MustWait(GroupId id, std::span<const GroupId> needs) const {
    if (needs.size() == 1) return false;
    std::vector<GroupId> work = {id};
    absl::flat_hash_set<GroupId> seen;
    while (!work.empty()) {
      const GroupId group = work.back();
      work.pop_back();
      for (const GroupId user : users_[group]) {
        if (std::ranges::find(needs, user) != needs.end() || seen.size() > kMaxSearch) return true;
        if (seen.insert(user).second) work.push_back(user);
      }
    }
    return false;
  }

  const ir::Graph& graph_;
  StoragePlan& storage_;
  const Layouts& layouts_;
  ir::CountSources counts_;
  std::vector<GroupId> group_of_;
  std::vector<Group> groups_;
  std::vector<std::vector<GroupId>> users_;
  std::vector<int> sizes_, milestones_before_;
  int milestones_ = 0;  // up to the node being placed
  absl::flat_hash_set<NodeId> outputs_{graph_.outputs.begin(), graph_.outputs.end()};
};

}  // namespace

std::vector<Group> Fuse(const ir::Graph& graph, StoragePlan& storage) {
  return Fuser(graph, storage).Run();
}

bool IsReduced(const Node& node, int32_t axis) {
  if (node.kind.is(OpClass::kScan)) return node.attrs.dim() == axis;
  return std::ranges::count(node.attrs.reduction().dims, axis) > 0;
}

bool IsFullReduction(const Node& node) {
  return node.kind.is(OpClass::kReduction) && node.type.rank() == 0 &&
         !node.attrs.reduction().dims.empty();
}

int32_t ResultDim(const Node& node, int32_t axis) {
  if (!node.kind.is(OpClass::kReduction)) return axis;
  const auto [reduced, dims] = node.attrs.reduction();
  if (reduced != ir::Reduced::kDropped) return axis;
  return axis -
         static_cast<int32_t>(std::ranges::count_if(dims, [&](int32_t dim) { return dim < axis; }));
}

Dims ProductSizes(const Node& matmul, bool is_transposed) {
  const std::span<const Expr> dims = matmul.type.dims;
  Dims flat = {symint::Product(dims.first(dims.size() - 2)), dims[dims.size() - 2], dims.back()};
  if (is_transposed) std::swap(flat[1], flat[2]);
  return flat;
}

Dims ProductAxes(const Node& matmul, bool is_transposed) {
  return ir::Axes(ProductSizes(matmul, is_transposed));
}

Dims EpilogueIndex(const ir::Graph& graph, const Layouts& layouts, NodeId matmul, NodeId member) {
  const bool is_transposed = layouts.HasChannelsLast(matmul);
  const Dims axes = ProductAxes(graph[matmul], is_transposed);
  const Dims& dims = graph[matmul].type.dims;
  if (!is_transposed) {
    return layouts.IndexOf(member,
                           (((axes[0] * dims.end()[-2]) + axes[1]) * dims.back()) + axes[2]);
  }
  const std::vector<Expr> batch = symint::Delinearize(axes[0], std::span(dims).first(2));
  return layouts.IndexOf(member,
                         layouts.Position(matmul, Dims{batch[0], batch[1], axes[2], axes[1]}));
}

std::vector<Piece> PiecesOf(const ir::Graph& graph, const StoragePlan& storage, NodeId cat) {
  const int32_t dim = graph[cat].attrs.dim();
  std::vector<Piece> pieces, work = {{cat, 0}};
  while (!work.empty()) {
    Piece piece = std::move(work.back());
    work.pop_back();
    const Node& node = graph[piece.node];
    if (piece.node != cat &&
        (node.kind != aten::cat || node.attrs.dim() != dim || storage.IsStored(piece.node))) {
      pieces.push_back(std::move(piece));
      continue;
    }
    const auto first = std::ssize(work);
    for (const NodeId part : node.operands) {
      work.push_back({part, piece.offset});
      piece.offset = piece.offset + graph[part].type.dims[dim];
    }
    std::reverse(work.begin() + first, work.end());
  }
  return pieces;
}

}  // namespace tenuto::codegen
