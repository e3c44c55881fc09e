#pragma once

#include <cstdint>
#include <span>

#include "ir/shapes/shape_inference.h"

namespace tenuto::ir {

// The part of InferShape that deals with views.
void InferViewShape(OpKind kind, Operands operands, const Attrs& attrs, ShapeContext& context,
                    Dims& dims);

}  // namespace tenuto::ir
