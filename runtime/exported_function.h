#pragma once

#include <string>

#include "runtime/binding.h"
#include "runtime/exported_file.h"
#include "runtime/program.h"

namespace tenuto::runtime {

struct Executable {
  Binding binding;
  Program program;
};

// For a file whose code cannot be used, for that cause. The full library defines this to compile
// the IR, and the small one to throw.
Executable Recompile(const ExportedFile& file, const std::string& cause);

}  // namespace tenuto::runtime
