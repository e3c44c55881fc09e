#pragma once

// From an LLVM module to x86-64 code.

#include <string>

#include "codegen/target.h"
#include "runtime/machine_code.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace tenuto::codegen {

// The module may call runtime::ExternalFunctions. See GenerateCode for the rest.
runtime::CodeImage X86Image(llvm::Module& module, const Target& target);
std::string X86Assembly(llvm::Module& module, const Target& target);

}  // namespace tenuto::codegen
