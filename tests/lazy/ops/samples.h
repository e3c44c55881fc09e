#pragma once

#include <cstdint>
#include <vector>

#include "tenuto/tenuto.h"
#include "tests/support/tensors.h"

namespace tenuto::test {

// Small integers in no order, so that sums of their products are exact.
inline Tensor Sample(const std::vector<int64_t>& sizes, ScalarType dtype = kFloat32) {
  return MakeTensor(dtype, sizes, {3, -1, 4, 1, -5, 2, 0, -3, 5, -2, 6, -4, 1});
}

}  // namespace tenuto::test
