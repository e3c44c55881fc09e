#pragma once

// The two primitives that are not loop nests: sorting and compaction. Data is contiguous.

#include <cstddef>
#include <cstdint>
#include <span>

#include "tenuto/dtype.h"

namespace tenuto::runtime {

// prim::argsort over `rows` rows of `length`, into `rows` rows of `k` indices.
void ArgSort(const std::byte* data, ScalarType dtype, int64_t rows, int64_t length, int64_t k,
             bool descending, int64_t* indices);

// aten::nonzero, in two steps so that the result can be allocated between them.
int64_t CountTrue(const std::byte* mask, int64_t length);
void WriteTrueCoordinates(const std::byte* mask, std::span<const int64_t> sizes,
                          int64_t* coordinates);

}  // namespace tenuto::runtime
