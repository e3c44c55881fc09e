#pragma once

// The arguments of a step, with the sizes and addresses of one run filled in.

#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "runtime/cpu/cpu_executable.h"
#include "runtime/cpu/kernel_abi.h"
#include "runtime/cpu/matmul/matmul.h"
#include "runtime/frame.h"

namespace tenuto::runtime {

inline std::byte* DataOf(BufferId id, const Frame& frame) {
  return HostPointer(frame.AddressOf(id));
}

struct BoundCall {
  BoundCall(const CpuExecutable& code, const KernelCall& call, Frame& frame);

  void operator()(const Task& task) const { function(words.data(), &task); }
  void operator()(const MatmulBlock& block) const { function(words.data(), &block); }

  KernelFunction function;
  absl::InlinedVector<int64_t, 32> words;
};

// Of an operand that is computed, it is empty.
MatrixView BindMatrix(const MatrixOperand& operand, const Frame& frame);
MatmulProblem BindMatmul(const MatmulStep& step, const Frame& frame);

}  // namespace tenuto::runtime
