#pragma once

#include "codegen/kernel/kernel.h"
#include "codegen/target.h"
#include "llvm/IR/Module.h"

namespace tenuto::codegen {

// For a kernel of the role kRowProduct. It adds in the order that the dot tiles do, so a row has
// the same bits alone as among others.
void EmitRowProduct(const AbstractKernel& kernel, const Target& target, llvm::Module& module);

}  // namespace tenuto::codegen
