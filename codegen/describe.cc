#include "codegen/describe.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "codegen/compile.h"
#include "codegen/fusion/fusion.h"
#include "codegen/fusion/groups.h"
#include "codegen/fusion/storage_plan.h"
#include "codegen/schedule/schedule.h"
#include "ir/text/text.h"

namespace tenuto::codegen {
namespace {

using ir::NodeId;

// The members of each launch.
std::vector<std::vector<Member>> Launches(const ir::Graph& graph, StoragePlan& storage) {
  std::vector<std::vector<Member>> launches;
  int still_chained = 0;
  for (const Group& group : GroupsFor(graph, storage)) {
    if (still_chained-- <= 0) launches.emplace_back();
    if (group.starts_chain) still_chained = 2;
    launches.back().insert(launches.back().end(), group.members.begin(), group.members.end());
  }
  return launches;
}

std::string_view UsersOp(const ir::Graph& graph, Origins origins, NodeId id) {
  const bool has_origin = !origins.empty() && origins[id] != ir::OpKind();
  return (has_origin ? origins[id] : graph[id].kind).short_name();
}

class Picture {
 public:
  Picture(const ir::Graph& graph, Origins origins, const Target& target)
      : graph_(graph), origins_(origins), storage_(graph, target) {}

  std::string Draw() {
    text_ =
        "digraph tenuto {\n  node [shape=box style=\"rounded,filled\" fillcolor=white "
        "fontname=Helvetica fontsize=11 height=0.3]\n  edge [arrowsize=0.6]\n  ranksep=0.25\n";
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (graph_[id].kind == prim::input) DrawNode(id, StoredName(id), "lightyellow");
    }
    for (size_t number = 0; const std::vector<Member>& members : Launches(graph_, storage_)) {
      DrawKernel(number++, members);
    }
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      absl::StrAppend(&text_, "  out", i, " [label=\"output ", i, "\" fillcolor=palegreen]\n");
      absl::StrAppend(&edges_, "  ", StoredName(graph_.outputs[i]), " -> out", i, "\n");
    }
    return absl::StrCat(text_, edges_, "}\n");
  }

 private:
  std::string StoredName(NodeId id) const { return absl::StrCat("n", storage_.StorageOf(id)); }

  // A value that several kernels compute stands in each. Views and numbers are left out.
  void DrawKernel(size_t number, std::span<const Member> members) {
    std::set<NodeId> shown;
    for (const Member& member : members) {
      shown.insert(member.node);
      for (const NodeId id : member.inlined) {
        if (graph_[id].kind != prim::view && !IsNumber(id)) shown.insert(id);
      }
    }
    const auto name = [&](NodeId id) {
      return storage_.IsStored(id) ? StoredName(id) : absl::StrCat("n", id, "_", number);
    };
    absl::StrAppend(&text_, "  subgraph cluster_", number, " {\n  label=\"kernel ", number,
                    "\" labeljust=l fontname=Helvetica fontsize=11 style=filled "
                    "fillcolor=aliceblue color=steelblue\n");
    for (const NodeId id : shown) {
      DrawNode(id, name(id), storage_.IsStored(id) ? "lightsteelblue1" : "white");
      std::set<std::string> sources;
      for (NodeId operand : graph_[id].operands) {
        while (graph_[operand].kind == prim::view && !storage_.IsStored(operand)) {
          operand = graph_[operand].operands[0];
        }
        if (shown.contains(operand) || storage_.IsStored(operand)) sources.insert(name(operand));
      }
      for (const std::string& source : sources) {
        absl::StrAppend(&edges_, "  ", source, " -> ", name(id), "\n");
      }
    }
    text_ += "  }\n";
  }

  bool IsNumber(NodeId id) const {
    return graph_[id].kind == prim::constant || graph_[id].kind == prim::scalar;
  }

  void DrawNode(NodeId id, std::string_view name, std::string_view colour) {
    const ir::Node& node = graph_[id];
    const std::string_view kind = node.kind.short_name(), op = UsersOp(graph_, origins_, id);
    const bool is_part = op != kind && node.kind != prim::input;
    const std::string title = is_part ? absl::StrCat(op, ": ", kind) : std::string(kind);
    absl::StrAppend(&text_, "  ", name, " [label=\"", absl::CEscape(title), "\\n",
                    ir::ToString(node.type), "\" fillcolor=", colour, "]\n");
  }

  const ir::Graph& graph_;
  Origins origins_;
  StoragePlan storage_;
  std::string text_, edges_;
};

}  // namespace

std::string PrintLoops(const ir::Graph& graph, const Target& target) {
  std::string listing;
  MakeSchedule(graph, {}, target, &listing);
  return listing;
}

std::string PrintCode(const ir::Graph& graph, Origins origins, const Target& target,
                      Language language) {
  std::string text;
  for (const auto& kernel : MakeSchedule(graph, origins, target).kernels) {
    absl::StrAppend(&text, BackEndFor(target).PrintKernel(*kernel, target, language), "\n");
  }
  return text;
}

std::string PrintGraphviz(const ir::Graph& graph, Origins origins, const Target& target) {
  return Picture(graph, origins, target).Draw();
}

std::vector<std::string> ExplainFusion(const ir::Graph& graph, Origins origins,
                                       const Target& target) {
  StoragePlan storage(graph, target);
  std::vector<std::string> lines;
  std::map<std::string, int> counts;
  for (const std::vector<Member>& members : Launches(graph, storage)) {
    for (const Member& member : members) {
      for (const auto& [source, cause] : member.refusals) {
        if (std::ranges::count(members, source, &Member::node) > 0) continue;
        std::string line = absl::StrCat(UsersOp(graph, origins, source), " and ",
                                        UsersOp(graph, origins, member.node), ": ", cause);
        if (++counts[line] == 1) lines.push_back(std::move(line));
      }
    }
  }
  for (std::string& line : lines) {
    if (const int count = counts[line]; count > 1) absl::StrAppend(&line, " (", count, " times)");
  }
  return lines;
}

}  // namespace tenuto::codegen
