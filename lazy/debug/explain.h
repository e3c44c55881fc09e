#pragma once

// The running commentary behind `explain` and TENUTO_EXPLAIN. Safe across threads.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ir/graph.h"
#include "runtime/binding.h"

namespace tenuto::lazy {

bool IsExplaining();
void ExplainLine(const std::string& line);

template <typename... Parts>
void Explain(const Parts&... parts) {
  if (IsExplaining()) ExplainLine(absl::StrCat(parts...));
}

void ExplainNewBroadcast(const runtime::Binding& earlier, const std::vector<int64_t>& slots);
// Greater for keys that share more.
int64_t Likeness(std::span<const uint32_t> a, std::span<const uint32_t> b);
// Of two recorded graphs with different keys.
void ExplainDifference(const ir::Graph& graph, const ir::Graph& nearest);
void ExplainFusion(const ir::Graph& canonical, std::span<const ir::OpKind> origins,
                   std::string_view target);

}  // namespace tenuto::lazy
