#pragma once

// Compiled programs that outlast the process. No failure of the disk reaches the caller: it costs a
// compilation, and one warning for the process. The caller holds the execution lock.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "runtime/device.h"

namespace tenuto::lazy {

// In bytes, and 0 if the cache is off. Throws for a bad setting. Needs no lock.
uint64_t DiskCacheCap();

using Loader = absl::FunctionRef<std::unique_ptr<runtime::Executable>(
    std::shared_ptr<const runtime::CompiledProgram>)>;

// `graph` is the text of a canonical graph. The result is null unless there is an entry for it, and
// `load` takes that.
std::unique_ptr<runtime::Executable> LoadFromDisk(const std::string& graph, std::string_view target,
                                                  Loader load);
void SaveToDisk(const std::string& graph, std::string_view target,
                const runtime::CompiledProgram& compiled);

// A hash of the sources and the toolchain that decide what code a graph becomes.
extern const char kBuildId[];

}  // namespace tenuto::lazy
