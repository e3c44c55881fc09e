#pragma once

#include <span>

namespace tenuto::runtime {

struct ExternalFunction {
  const char* name;
  void (*address)();
};

// All that generated code may call. Nothing is looked up in the host process.
std::span<const ExternalFunction> ExternalFunctions();

}  // namespace tenuto::runtime
