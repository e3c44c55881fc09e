#pragma once

#include "codegen/llvm/back_end.h"

namespace tenuto::codegen {

// Its images are PTX.
const BackEnd& NvptxBackEnd();

}  // namespace tenuto::codegen
