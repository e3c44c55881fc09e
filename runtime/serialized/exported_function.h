#pragma once

#include <memory>
#include <string>

#include "runtime/binding.h"
#include "runtime/machine_code.h"
#include "runtime/serialized/exported_file.h"

namespace tenuto::runtime {

// An exported function's code, and how a call's sizes reach it.
struct BoundProgram {
  Binding binding;
  std::shared_ptr<const CompiledProgram> compiled;
};

// For a file whose code cannot be used, for that cause. The full library defines this to compile
// the IR, and the small one to throw.
BoundProgram Recompile(const ExportedFile& file, const std::string& cause);

}  // namespace tenuto::runtime
