#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "codegen/kernel/kernel.h"
#include "codegen/target.h"
#include "ir/graph.h"
#include "runtime/program.h"

namespace tenuto::codegen {

// A program that lacks only its machine code.
struct Schedule {
  runtime::Program program;
  // Distinct, in the order of MachineCode::kernels.
  std::vector<std::shared_ptr<const AbstractKernel>> kernels;
};

// Takes a canonical graph. If `listing` is given, it gets the launches as text.
Schedule MakeSchedule(const ir::Graph& graph, std::span<const ir::OpKind> origins,
                      const Target& target, std::string* listing = nullptr);

}  // namespace tenuto::codegen
