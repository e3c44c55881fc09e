#pragma once

#include <cstddef>

#include "ir/dtype.h"
#include "lazy/layout.h"

namespace tenuto::lazy {

// Copies each element, and touches nothing between them. The layouts are all constants and have the
// same sizes, and the two buffers do not overlap.
void CopyElements(const std::byte* source, const Layout& from, std::byte* target, const Layout& to,
                  ir::DType dtype);

}  // namespace tenuto::lazy
