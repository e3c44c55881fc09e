#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "ir/canonicalize.h"
#include "lazy/trace.h"
#include "tenuto/debug.h"

namespace tenuto::lazy {

inline constexpr std::pair<Stage, std::string_view> kStageNames[] = {
    {Stage::kRecorded, "recorded"}, {Stage::kCanonical, "canonical"}, {Stage::kKernels, "kernels"},
    {Stage::kLlvmIr, "llvm"},       {Stage::kAssembly, "assembly"},   {Stage::kGraphviz, "dot"},
};

// Any stage after the recorded one.
std::string Dump(const ir::Canonical& canonical, Stage stage);

// Writes every stage into TENUTO_DUMP_DIR, if that is set. The caller holds the execution lock.
void DumpIfAsked(const Call& call, const ir::Canonical& canonical);

}  // namespace tenuto::lazy
