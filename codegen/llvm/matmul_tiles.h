#pragma once

#include <vector>

#include "ir/dtype.h"
#include "runtime/code_image.h"
#include "runtime/isa.h"
#include "runtime/matmul.h"

namespace tenuto::codegen {

// The register tiles for float32 or float64, generated on first use and kept for the process.
const runtime::MatmulTiles& GetMatmulTiles(ir::DType dtype, runtime::Isa isa);
std::vector<runtime::CodeImage> MatmulTileImages(ir::DType dtype, runtime::Isa isa);

}  // namespace tenuto::codegen
