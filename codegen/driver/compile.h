#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "runtime/isa.h"
#include "runtime/program.h"

namespace tenuto::codegen {

struct CompiledKernel;

struct Compilation {
  runtime::Program program;
  runtime::Isa isa;
  std::vector<std::shared_ptr<const CompiledKernel>> kernels;
  int64_t new_kernels = 0;  // the others were already loaded for some other program
};

// Takes a canonical graph. See ir::Canonical for the origins, which name the kernels.
Compilation Compile(const ir::Graph& graph, std::span<const ir::OpKind> origins, runtime::Isa isa);
// For runtime::LoadProgram.
std::string Store(const Compilation& compilation);

// Lets a program, whether compiled or loaded, specialise its kernels. See specialise.h.
void AllowSpecialising(runtime::Program& program, std::shared_ptr<const ir::Graph> graph,
                       runtime::Isa isa);

}  // namespace tenuto::codegen
