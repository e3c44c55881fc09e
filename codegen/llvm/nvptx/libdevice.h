#pragma once

#include "codegen/llvm/math.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace tenuto::codegen {

// Calls the functions of math_library.cu.
const MathLibrary& Libdevice();
// Gives the module those that it calls. They stay functions, so that each lane adds little code.
void LinkLibdevice(llvm::Module& module);

}  // namespace tenuto::codegen
