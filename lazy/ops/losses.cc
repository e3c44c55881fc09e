// Losses. A half type is widened to float32 and rounded once, at the end.

#include <cstdint>

#include "lazy/ops/common.h"

namespace tenuto {
namespace {

int64_t ClassDim(const Tensor& input) {
  RequireDtype(input.dtype(), ir::kFloats);
  RequireMinRank(input, 1, "the input");
  return input.dim() == 1 ? 0 : 1;
}

// The mean divides by `total_weight`.
Tensor Joined(const Tensor& losses, int64_t reduction, const Tensor& total_weight) {
  if (reduction == Reduction::None) return losses;
  if (reduction == Reduction::Sum) return sum(losses);
  if (reduction != Reduction::Mean)
    Fail("the reduction must be None, Mean or Sum, not ", reduction);
  return sum(losses) / total_weight;
}

Tensor Joined(const Tensor& losses, int64_t reduction) {
  return Joined(losses, reduction, ScalarTensor(losses.numel(), losses.dtype()));
}

// The weights, shaped to broadcast against `x`.
Tensor ClassWeights(const Tensor& weight, const Tensor& x) {
  if (!weight.defined()) return Constant(1, x);
  const int64_t dim = ClassDim(x);
  const Tensor weights = Cast(RequireShape(weight, x.size(dim), "the weight"), x.dtype());
  return WithTrailingDims(weights, x.dim() - 1 - dim);
}

// As in eager, labels may be bytes unless the input has spatial dimensions.
Tensor Labels(const Tensor& input, const Tensor& target, const Tensor& weight) {
  if (weight.defined()) RequireSameDtype(input, weight);
  if (target.dtype() != kInt64 && (target.dtype() != kUInt8 || input.dim() > 2)) {
    Fail("the target must be int64, not ", ir::Name(target.dtype()));
  }
  return Cast(target, kInt64);
}

Tensor LossOfClasses(const Tensor& logs, const Tensor& target, const Tensor& weight,
                     int64_t reduction, int64_t ignore_index, double smoothing) {
  const int64_t dim = ClassDim(logs);
  Sizes sizes = SizesOf(logs);
  sizes.erase(sizes.begin() + dim);
  const Tensor classes = Unsqueezed(RequireShape(target, sizes, "the target"), dim);
  const Tensor counts = classes != ignore_index;
  const Tensor index = where(counts, classes, Constant(0, classes));
  const Tensor zero = Constant(0, logs);
  // This gradient fuses, where a gather's would fill a buffer and scatter into it.
  const Tensor picked = DifferentiatedAs(gather(logs, dim, index), [&] {
    const Tensor all = Positions(logs.size(dim), logs.dim() - 1 - dim);
    // Looking a label up among the classes refuses a bad one, even if the loss is never read.
    const Tensor own = gather(Expanded(all, SizesOf(logs)), dim, index);
    return sum(where(all == own, logs, zero), dim, /*keepdim=*/true);
  });
  const Tensor weights = ClassWeights(weight, logs);
  const Tensor own_weight = weight.defined() ? take(weights, index) : weights;
  Tensor losses = -picked * own_weight;
  if (smoothing > 0) {
    losses = (losses * (1 - smoothing)) - (mean(logs * weights, dim, /*keepdim=*/true) * smoothing);
  }
  return Joined(Squeezed(where(counts, losses, zero), dim), reduction,
                sum(where(counts, own_weight, zero)));
}

}  // namespace

Tensor nll_loss(const Tensor& self, const Tensor& target, const Tensor& weight, int64_t reduction,
                int64_t ignore_index) {
  TENUTO_OP("nll_loss");
  const Tensor labels = Labels(self, target, weight);
  return Cast(LossOfClasses(Widen(self), labels, weight, reduction, ignore_index, 0), self.dtype());
}

Tensor cross_entropy_loss(const Tensor& self, const Tensor& target, const Tensor& weight,
                          int64_t reduction, int64_t ignore_index, double label_smoothing) {
  TENUTO_OP("cross_entropy_loss");
  if (!(label_smoothing >= 0 && label_smoothing <= 1)) {
    Fail("label_smoothing must be in [0, 1], not ", label_smoothing);
  }
  const int64_t dim = ClassDim(self);
  Tensor logs = log_softmax(Widen(self), dim);
  if (!target.is_floating_point()) {
    const Tensor labels = Labels(self, target, weight);
    return Cast(LossOfClasses(logs, labels, weight, reduction, ignore_index, label_smoothing),
                self.dtype());
  }
  if (ignore_index >= 0) Fail("probabilities cannot have an ignore_index");
  DType dtype = ir::PromoteTypes(self.dtype(), target.dtype());
  if (weight.defined()) dtype = ir::PromoteTypes(dtype, weight.dtype());
  logs = Cast(logs, ir::ComputeType(dtype));
  Tensor shares = Cast(RequireShape(target, SizesOf(self), "the target"), logs.dtype());
  if (label_smoothing > 0) {
    shares = (shares * (1 - label_smoothing)) +
             (label_smoothing / ScalarTensor(self.size(dim), logs.dtype()));
  }
  return Cast(Joined(-sum(logs * shares * ClassWeights(weight, logs), dim), reduction), dtype);
}

Tensor mse_loss(const Tensor& self, const Tensor& target, int64_t reduction) {
  TENUTO_OP("mse_loss");
  const Tensor error = self - target;
  RequireDtype(error.dtype(), ir::kFloats);
  return Cast(Joined(square(Widen(error)), reduction), error.dtype());
}

}  // namespace tenuto
