#pragma once

// Runs LLVM's code generator, so that no failure of it ends the process, and `fork` and exit wait
// for it.

#include <cstdint>
#include <string>

#include "codegen/target.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace tenuto::codegen {

enum class CodeForm : uint8_t { kObject, kAssembly };

// No IR pass runs, so the emitter must hoist and simplify for itself. The module is checked first
// if TENUTO_VERIFY is set. The target's back end must have registered itself with LLVM. Safe across
// threads, which compile side by side if their contexts differ. Failure throws Error.
std::string GenerateCode(llvm::Module& module, const Target& target, CodeForm form);

}  // namespace tenuto::codegen
