#pragma once

// What the compiler gives and a device loads. It is the same whether it has just been compiled or
// comes from a file.

#include <cstdint>
#include <map>
#include <memory>
#include <set>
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

// Code that depends on a dtype and not on a program, such as the tiles of a matrix product.
struct Routine {
  enum class Kind : uint8_t {
    kPanelTiles,
    kDotTiles,
    kWiden,    // rows of a half type to float32
    kSoftmax,  // rows of attention's scores
    kMaskedSoftmax,
  };

  Kind kind;
  ir::DType dtype;
  ir::DType mask_dtype = {};

  auto operator<=>(const Routine&) const = default;
};

Routine TilesOf(const MatmulStep& step);
Routine SoftmaxOf(const AttentionStep& step, const Program& program);
// All that the program's steps call.
std::set<Routine> RoutinesOf(const Program& program);

struct RoutineCode {
  std::vector<CodeImagePtr> images;
  std::vector<int64_t> parameters;  // their meaning is the target's own
};

struct MachineCode {
  std::vector<CodeImagePtr> kernels;  // by KernelCall::kernel, each with one function
  std::map<Routine, RoutineCode> routines;

  std::vector<CodeImagePtr> images() const;
  int64_t bytes() const;
};

struct CompiledProgram {
  Program program;
  MachineCode code;
};

}  // namespace tenuto::runtime
