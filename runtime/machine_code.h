#pragma once

// What the compiler gives and a device loads. It is the same whether it has just been compiled or
// comes from a file.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ir/dtype.h"
#include "runtime/program.h"

namespace tenuto::runtime {

// Code that runs at any address. Offsets count from the first byte.
struct CodeImage {
  std::string bytes;
  std::map<std::string, int64_t> functions;
  // The loader writes the address of each of these outside functions at its offset.
  std::map<std::string, int64_t> imports;

  bool operator==(const CodeImage&) const = default;
};
// Programs with equal kernels share their images.
using CodeImagePtr = std::shared_ptr<const CodeImage>;

// What all the matmuls of one dtype call.
struct MatmulCode {
  std::vector<CodeImagePtr> images;
  std::vector<int64_t> parameters;  // their meaning is the target's own
};

struct MachineCode {
  std::vector<CodeImagePtr> kernels;  // by KernelCall::kernel, each with one function
  std::map<ir::DType, MatmulCode> matmuls;

  int64_t bytes() const {
    int64_t total = 0;
    for (const CodeImagePtr& image : kernels) total += std::ssize(image->bytes);
    for (const auto& [dtype, matmul] : matmuls) {
      for (const CodeImagePtr& image : matmul.images) total += std::ssize(image->bytes);
    }
    return total;
  }
};

struct CompiledProgram {
  Program program;
  MachineCode code;
};

}  // namespace tenuto::runtime
