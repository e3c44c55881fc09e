#pragma once

#include <cstdint>
#include <span>

#include "ir/shape_inference.h"

namespace tenuto::ir {

// The part of InferShape that deals with views.
void InferViewShape(OpKind kind, Operands operands, std::span<const int32_t> attrs,
                    ShapeContext& context, Dims& dims);

}  // namespace tenuto::ir
