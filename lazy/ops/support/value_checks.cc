#include "lazy/ops/support/value_checks.h"

#include <string_view>

#include "ir/faults.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/node.h"
#include "lazy/tensor/record.h"

namespace tenuto::lazy {

// See ir/faults.h. The choice between equal values costs nothing, and makes the result, and its
// gradient, wait for the division.
Tensor RequireAll(const Tensor& tensor, const Tensor& holds, std::string_view cause) {
  if (holds.dtype() != kBool) Fail("a condition must be bool, not ", ir::Name(holds.dtype()));
  const Tensor divisor = Record(aten::to, kUInt8, {&holds});
  Node* const node = Access::Impl(divisor).value();
  Node* const operands[] = {node, node};
  const Tensor one = Access::NewBase(
      NewNode(prim::trunc_divide, ir::WithCause(OpScope::Current(), cause), kUInt8, operands));
  const Tensor passed = Record(aten::to, kBool, {&one});
  return Record(aten::where, tensor.dtype(), {&passed, &tensor, &tensor});
}

}  // namespace tenuto::lazy
