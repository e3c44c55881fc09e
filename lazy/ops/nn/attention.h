#pragma once

#include <optional>
#include "lazy/ops/support/common.h"

namespace tenuto {
inline namespace ops {

// What goes into attention's softmax: the scaled products of the queries and the keys, with -inf
// where a key is hidden. A half type gives float32. It needs a TENUTO_OP in scope.
Tensor AttentionScores(const Tensor& query, const Tensor& key, const Tensor& mask, bool is_causal,
                       std::optional<double> scale, bool enable_gqa);

}  // namespace ops
}  // namespace tenuto
