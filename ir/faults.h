#pragma once

// How a check on tensor data is spelled. It is an integer division by its condition, because a
// division already fuses, ignores unused lanes, and fails where its result is read. Only the
// message differs, so the node's origin carries the cause:
//
//   "aten::binary_cross_entropy (the target must be in [0, 1])"

#include <exception>
#include <string_view>

#include "ir/op_kind.h"

namespace tenuto::ir {

// The origin for a check that `op` makes. Its short_name() is still the op's.
OpKind WithCause(OpKind op, std::string_view cause);

// The error for a zero divisor in a node of that origin.
std::exception_ptr ZeroDivisorError(OpKind origin);

}  // namespace tenuto::ir
