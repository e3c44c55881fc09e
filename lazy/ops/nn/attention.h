#pragma once

#include <optional>
#include "lazy/ops/support/common.h"

namespace tenuto {
inline namespace ops {

// All of this needs a TENUTO_OP in scope.

// Checked, and of one rank. See prim::attention.
struct AttentionOperands {
  Tensor query, key, value, scale, mask;
  ir::AttentionAttrs attrs;
};
AttentionOperands CheckAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                                 const Tensor& mask, bool is_causal, std::optional<double> scale,
                                 bool enable_gqa);

// The result of prim::attention, which has no gradient.
Tensor AttentionRows(const AttentionOperands& operands);

// Those of the query, the key and the value, before they are rounded to a half type.
Tensors AttentionGradients(const AttentionOperands& operands, const Tensor& rows,
                           const Tensor& gradient);

}  // namespace ops
}  // namespace tenuto
