#include "lazy/debug/explain.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/settings.h"
#include "codegen/describe.h"
#include "ir/text/text.h"
#include "tenuto/debug.h"

namespace tenuto {
namespace lazy {
namespace {

// A run happens on the thread that reads, so each thread hears of its own.
constinit thread_local std::string* listener = nullptr;

bool PrintsAll() {
  static const bool kIsOn = base::IsOn(base::Switch::kExplain);
  return kIsOn;
}

std::string Described(const ir::Graph& graph, ir::NodeId id) {
  if (id == graph.size()) return "nothing more";
  const ir::Node& node = graph[id];
  const std::string_view kind = node.kind.short_name();
  std::string text = absl::StrCat(kind, " ", ir::ToString(node.type));
  if (node.kind == prim::input) return text;
  return node.origin == node.kind ? text : absl::StrCat(text, " from ", node.origin.short_name());
}

// Empty if the two add the same to a key.
std::string_view Difference(const ir::Node& a, const ir::Node& b) {
  if (a.kind != b.kind || a.origin != b.origin) return "the op";
  if (a.type.dtype != b.type.dtype) return "the dtype";
  if (a.type.rank() != b.type.rank()) return "the rank";
  if (a.operands != b.operands) return "the operands";
  if (a.attrs != b.attrs) return "a dimension or an option";
  const bool has_own_value = a.kind == prim::constant || a.kind == prim::size_value;
  return has_own_value && (a.bits != b.bits || a.type.size != b.type.size) ? "a constant" : "";
}

}  // namespace

bool IsExplaining() { return listener != nullptr || PrintsAll(); }

void ExplainLine(const std::string& line) {
  if (listener != nullptr) absl::StrAppend(listener, line, "\n");
  if (PrintsAll()) absl::FPrintF(stderr, "tenuto: %s\n", line);
}

void ExplainNewBroadcast(const runtime::Binding& earlier, const std::vector<int64_t>& slots) {
  Explain("  a known graph, but an operand starts or stops broadcasting; its code assumed of ",
          earlier.Objection(slots, "the graph"));
}

int64_t Likeness(std::span<const uint32_t> a, std::span<const uint32_t> b) {
  const auto shared = std::ranges::mismatch(a, b).in1 - a.begin();
  int64_t equal = 0;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) equal += a[i] == b[i] ? 1 : 0;
  return shared + equal - std::abs(std::ssize(a) - std::ssize(b));
}

void ExplainDifference(const ir::Graph& graph, const ir::Graph& nearest) {
  constexpr std::string_view kStart = "  a new graph; the nearest one differs in ";
  const ir::NodeId common = std::min(graph.size(), nearest.size());
  ir::NodeId id = 0;
  while (id < common && Difference(graph[id], nearest[id]).empty()) ++id;
  if (id == graph.size() && id == nearest.size()) {
    return Explain(kStart, "the tensors to store: nodes ", absl::StrJoin(graph.outputs, ", "),
                   " here, and ", absl::StrJoin(nearest.outputs, ", "), " there");
  }
  Explain(kStart, id < common ? Difference(graph[id], nearest[id]) : "length", " at node ", id,
          ": ", Described(graph, id), " here, and ", Described(nearest, id), " there");
}

void ExplainFusion(const ir::Graph& canonical, std::span<const ir::OpKind> origins,
                   std::string_view target) {
  if (!IsExplaining()) return;
  for (const std::string& line :
       codegen::ExplainFusion(canonical, origins, codegen::TargetNamed(target))) {
    Explain("  not fused: ", line);
  }
}

}  // namespace lazy

std::string explain(const std::function<void()>& work) {
  std::string text;
  std::string* const outer = std::exchange(lazy::listener, &text);
  const absl::Cleanup restore = [&] { lazy::listener = outer; };
  work();
  if (outer != nullptr) *outer += text;
  return text;
}

}  // namespace tenuto
