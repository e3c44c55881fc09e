#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tenuto::runtime {

// One dimension of a copy. The strides count elements, and may be zero or negative.
struct CopyDimension {
  int64_t size, source_stride, target_stride;
};

// Copies each element, and touches nothing between them. The two arrays do not overlap.
void CopyElements(const std::byte* source, std::byte* target, std::span<const CopyDimension> dims,
                  int64_t element_bytes);

}  // namespace tenuto::runtime
