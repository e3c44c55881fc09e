#pragma once

// Compiled programs that outlast the process. No failure of the disk reaches the caller: it costs a
// compilation, and one warning for the process. The caller holds the execution lock.

#include <cstdint>
#include <optional>
#include <string>

#include "codegen/driver/compile.h"
#include "runtime/isa.h"
#include "runtime/program.h"

namespace tenuto::lazy {

// In bytes, and 0 if the cache is off. Throws for a bad setting. Needs no lock.
uint64_t DiskCacheCap();

// `graph` is the text of a canonical graph.
std::optional<runtime::Program> LoadFromDisk(const std::string& graph, runtime::Isa isa);
void SaveToDisk(const std::string& graph, const codegen::Compilation& compilation);

// A hash of the sources and the toolchain that decide what code a graph becomes.
extern const char kBuildId[];

}  // namespace tenuto::lazy
