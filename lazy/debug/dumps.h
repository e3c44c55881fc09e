#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "ir/passes/canonicalize.h"
#include "tenuto/debug.h"

namespace tenuto::lazy {

inline constexpr std::pair<Stage, std::string_view> kStageNames[] = {
    {Stage::kRecorded, "recorded"}, {Stage::kCanonical, "canonical"}, {Stage::kKernels, "kernels"},
    {Stage::kLlvmIr, "llvm"},       {Stage::kAssembly, "assembly"},   {Stage::kGraphviz, "dot"},
};

// Any stage after the recorded one.
std::string Dump(const ir::Canonical& canonical, Stage stage, std::string_view target_name);

// Whether TENUTO_DUMP_DIR is set.
bool IsDumping();
// Writes a file for each stage there. The caller holds the execution lock.
void DumpAllStages(const ir::Graph& recorded, const ir::Canonical& canonical,
                   std::string_view target);

}  // namespace tenuto::lazy
