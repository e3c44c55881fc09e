#pragma once

#include "codegen/kernel/kernel.h"
#include "codegen/target.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace tenuto::codegen {

// Adds a runtime::KernelFunction that is named after the module. Its loops use explicit vectors,
// with masked tails.
void EmitCpuKernel(const AbstractKernel& kernel, const Target& target, llvm::Module& module);

}  // namespace tenuto::codegen
