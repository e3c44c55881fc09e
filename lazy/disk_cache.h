#pragma once

// Compiled programs that outlast the process. No failure here reaches the caller: it costs a
// compilation, and one warning for the process. The caller holds the execution lock.

#include <optional>
#include <string>

#include "codegen/driver/compile.h"
#include "runtime/isa.h"
#include "runtime/program.h"

namespace tenuto::lazy {

// `graph` is the text of a canonical graph.
std::optional<runtime::Program> LoadFromDisk(const std::string& graph, runtime::Isa isa);
void SaveToDisk(const std::string& graph, const codegen::Compilation& compilation);

// A hash of the sources and the toolchain that decide what code a graph becomes.
extern const char kBuildId[];

}  // namespace tenuto::lazy
