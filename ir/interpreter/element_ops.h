#pragma once

// What each elementwise primitive means, for one element. The interpreter and constant folding
// use it.

#include <optional>
#include <span>

#include "ir/dtype.h"
#include "ir/op_kind.h"

namespace tenuto::ir {

// `from` is the dtype of the last operand. Gives nothing for an integer division by zero.
std::optional<Bits> EvaluateElement(OpKind kind, DType from, DType to,
                                    std::span<const Bits> operands);

}  // namespace tenuto::ir
