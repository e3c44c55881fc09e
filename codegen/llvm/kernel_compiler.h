#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "codegen/kernel.h"
#include "codegen/llvm/jit.h"
#include "runtime/isa.h"
#include "runtime/program.h"

namespace tenuto::codegen {

struct CompiledKernel {
  runtime::KernelFunction function;
  std::shared_ptr<const LoadedCode> code;
};

// Emits explicit vectors with masked tails, and loads the machine code. Safe across threads.
std::shared_ptr<const CompiledKernel> CompileKernel(const AbstractKernel& kernel, runtime::Isa isa);

enum class Language : uint8_t { kLlvmIr, kAssembly };
std::string PrintKernel(const AbstractKernel& kernel, runtime::Isa isa, Language language);

}  // namespace tenuto::codegen
