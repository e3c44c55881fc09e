#pragma once

#include <span>

namespace tenuto::codegen {

struct ExternalFunction {
  const char* name;
  void (*address)();
};

// All that generated code may call. Nothing is looked up in the host process.
std::span<const ExternalFunction> ExternalFunctions();

}  // namespace tenuto::codegen
