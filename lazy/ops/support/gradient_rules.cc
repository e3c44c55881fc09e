#include "lazy/ops/support/gradient_rules.h"

#include <utility>
#include "absl/container/inlined_vector.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/record.h"
#include "lazy/tensor/shared_memory.h"

namespace tenuto::lazy {

Tensor Detached(const Tensor& tensor) {
  return Access::NewBase(NodeRef(Use(Access::Impl(tensor))));
}

bool NeedsGradient(const Tensor& tensor) {
  return MayDerive() && DerivationOf(Access::Impl(tensor)) != nullptr;
}

Tensor WithGradientOf(const Tensor& value, const Tensor& model) {
  Tensor result = Detached(value);
  Access::Impl(result).derivation = DerivationOf(Access::Impl(model));
  return result;
}

Tensor WithRule(const Tensor& value, absl::Span<const Tensor* const> operands,
                Derivation::Rule rule) {
  absl::InlinedVector<TensorImpl*, 4> tensors;
  for (const Tensor* operand : operands) tensors.push_back(&Access::Impl(*operand));
  Tensor result = Detached(value);
  Access::Impl(result).derivation = Derive(std::move(rule), tensors);
  return result;
}

}  // namespace tenuto::lazy
