#pragma once

// Runs the functions of functions.h on the CPU.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "numerics/functions.h"
#include "numerics/tasks.h"

namespace tenuto::numerics {

struct Call {
  // A contiguous batch of matrices. A real number has 1 part, and a complex one 2.
  struct Operand {
    const std::byte* data;
    int64_t rows, columns, parts;
  };

  Function function;
  int32_t options;
  bool is_float32;  // and otherwise float64
  std::vector<Operand> operands;
  std::byte* result;
  int64_t length;  // of the results for one matrix
  const TaskRunner* runner = nullptr;
};

// Roughly, in simple operations.
double WorkPerMatrix(const Call& call);

// Runs the function on matrices [begin, end) of the batch. A result does not depend on that range.
// It throws an Error if the operands or the length do not suit the function.
void Run(const Call& call, int64_t begin, int64_t end);

}  // namespace tenuto::numerics
