#pragma once

#include "codegen/llvm/back_end.h"

namespace tenuto::codegen {

const BackEnd& CpuBackEnd();

}  // namespace tenuto::codegen
