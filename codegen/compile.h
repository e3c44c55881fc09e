#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "ir/graph.h"
#include "runtime/isa.h"
#include "runtime/program.h"

namespace tenuto::codegen {

struct Compilation {
  runtime::Program program;
  int64_t new_kernels = 0;  // the others were already loaded for some other program
};

// Each takes a canonical graph. See ir::Canonical for the origins, which name the kernels.
Compilation Compile(const ir::Graph& graph, std::span<const ir::OpKind> origins, runtime::Isa isa);
std::string PrintKernels(const ir::Graph& graph);

}  // namespace tenuto::codegen
