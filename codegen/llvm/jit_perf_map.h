#pragma once

#include <string>

#include "codegen/llvm/jit.h"

namespace tenuto::codegen {

// If TENUTO_PERF_MAP is set, lists an object file's functions in /tmp/perf-PID.map, where `perf`
// looks for the names of generated code.
void AddToPerfMap(const std::string& object, const LoadedCode& code);

}  // namespace tenuto::codegen
