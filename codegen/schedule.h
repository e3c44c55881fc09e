#pragma once

#include <string>
#include <vector>

#include "codegen/kernel.h"
#include "ir/graph.h"
#include "runtime/program.h"

namespace tenuto::codegen {

// A program that lacks only its machine code.
struct Schedule {
  runtime::Program program;
  std::vector<AbstractKernel> kernels;  // distinct, in the order of Program::functions
};

// Takes a canonical graph. If `listing` is given, it gets the launches as text.
Schedule MakeSchedule(const ir::Graph& graph, std::string* listing = nullptr);

}  // namespace tenuto::codegen
