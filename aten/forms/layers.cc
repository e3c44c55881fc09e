#include "aten/forms/layers.h"

#include <cstdint>
#include <limits>
#include <optional>
#include "lazy/ops/nn/thresholds.h"

namespace tenuto::aten_ops {

Tensor threshold_backward(const Tensor& gradient, const Tensor& self, const Scalar& limit) {
  TENUTO_OP("threshold_backward");
  return masked_fill(gradient, IsAtMost(self, limit), 0);
}

Tensor shrink_backward(const Tensor& gradient, const Tensor& self, const Scalar& limit) {
  TENUTO_OP("shrink_backward");
  return masked_fill(gradient, IsWithin(self, limit), 0);
}

Tensor safe_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  TENUTO_OP("safe_softmax");
  const Tensor is_hidden = self == -std::numeric_limits<double>::infinity();
  return masked_fill(softmax(self, dim, dtype), all(is_hidden, dim, /*keepdim=*/true), 0);
}

Tensor embedding_dense_backward(const Tensor& gradient, const Tensor& indices, const SymInt& height,
                                const SymInt& padding_index, bool by_frequency) {
  TENUTO_OP("embedding_dense_backward");
  const Tensor ids = Flattened(indices);
  const SymInt width = gradient.size(-1);
  Tensor rows = Reshaped(Widen(gradient), {ids.size(0), width});
  if (by_frequency) {
    const Tensor counts = index_add(zeros(height, ids.dtype()), 0, ids, ones_like(ids));
    rows = rows / Unsqueezed(index_select(counts, 0, ids), 1);
  }
  rows = masked_fill(rows, Unsqueezed(ids == padding_index, 1), 0);
  return Cast(index_add(zeros({height, width}, rows.dtype()), 0, ids, rows), gradient.dtype());
}

Tensor isin_by_known_size(const Operand& elements, const Operand& tests, bool are_unique,
                          bool inverts) {
  TENUTO_OP("isin");
  constexpr int64_t kFew = 16;
  if (!elements.is_tensor() || !tests.is_tensor() || elements.tensor().dtype() == kBool ||
      elements.tensor().dtype() != tests.tensor().dtype() ||
      KnownValue(tests.tensor().numel()).value_or(kFew + 1) > kFew) {
    return isin(elements, tests, are_unique, inverts);
  }
  const Tensor& x = elements.tensor();
  const Tensor found = any(WithTrailingDims(Flattened(tests.tensor()), x.dim()) == x, 0);
  return inverts ? ~found : found;
}

Tensor max_pool_backward(const Tensor& gradient, const Tensor& self, const Tensor& winners,
                         int64_t rank) {
  TENUTO_OP("max_pool_backward");
  const Tensor planes = flatten(zeros_like(self), -rank);
  return Reshaped(scatter_add(planes, -1, flatten(winners, -rank), flatten(gradient, -rank)),
                  SizesOf(self));
}

}  // namespace tenuto::aten_ops
