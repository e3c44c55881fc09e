#pragma once

#include <cstdint>
#include <vector>

#include "codegen/kernel/kernel.h"

namespace tenuto::codegen {

// What one launch passes to a kernel.
struct Signature {
  std::vector<StorageId> buffers;
  std::vector<Expr> sizes;
  std::vector<int32_t> scalars;
};

// Numbers a kernel's buffers and scalars from 0, and replaces every expression that is the same
// for all iterations by a parameter n0, n1... Kernels of equal layers then come out equal:
//
//   b7[i0*(s3 + s4) + i1 + 2*s5]   becomes   b0[i0*n0 + i1 + n1]
Signature Abstract(Kernel& kernel);

}  // namespace tenuto::codegen
