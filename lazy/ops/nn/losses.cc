// Losses. A half type is widened to float32 and rounded once, at the end.

#include <cstdint>
#include <string_view>
#include <utility>

#include "lazy/ops/nn/losses.h"
#include "lazy/ops/support/common.h"
#include "lazy/ops/support/value_checks.h"

namespace tenuto {
namespace {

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

Tensor LossOfClasses(const Tensor& logs, const Labels& labels, const Tensor& weight,
                     int64_t reduction, double smoothing) {
  const int64_t dim = ClassDim(logs);
  const Tensor zero = Constant(0, logs);
  // This gradient fuses, where a gather's would fill a buffer and scatter into it.
  const Tensor picked = DifferentiatedAs(gather(logs, dim, labels.index), [&] {
    return sum(where(labels.IsOwnClass(logs), logs, zero), dim, /*keepdim=*/true);
  });
  Tensor losses = -picked * labels.weights;
  if (smoothing > 0) {
    losses = (losses * (1 - smoothing)) -
             (mean(logs * ClassWeights(weight, logs), dim, /*keepdim=*/true) * smoothing);
  }
  return Joined(Squeezed(where(labels.counts, losses, zero), dim), reduction, labels.TotalWeight());
}

}  // namespace

inline namespace ops {

int64_t ClassDim(const Tensor& input) {
  RequireDtype(input.dtype(), ir::kFloats);
  RequireMinRank(input, 1, "the input");
  return input.dim() == 1 ? 0 : 1;
}

Labels::Labels(const Tensor& input, const Tensor& target, const Tensor& weight,
               int64_t ignore_index) {
  if (weight.defined()) RequireSameDtype(input, weight);
  // As in eager, labels may be bytes unless the input has spatial dimensions.
  if (target.dtype() != kInt64 && (target.dtype() != kUInt8 || input.dim() > 2)) {
    Fail("the target must be int64, not ", ir::Name(target.dtype()));
  }
  const int64_t dim = ClassDim(input);
  Sizes sizes = SizesOf(input);
  sizes.erase(sizes.begin() + dim);
  const Tensor classes = Unsqueezed(RequireShape(Cast(target, kInt64), sizes, "the target"), dim);
  counts = classes != ignore_index;
  index = where(counts, classes, Constant(0, classes));
  weights = ClassWeights(weight, Widen(input));
  if (weight.defined()) weights = take(weights, index);
}

Tensor Labels::IsOwnClass(const Tensor& input) const {
  const int64_t dim = ClassDim(input);
  const Tensor all = Positions(input.size(dim), input.dim() - 1 - dim);
  return all == gather(Expanded(all, SizesOf(input)), dim, index);
}

Tensor Labels::TotalWeight() const { return sum(where(counts, weights, Constant(0, weights))); }

std::pair<Tensor, Tensor> Probabilities(const Tensor& input, const Tensor& target) {
  RequireDtype(input.dtype(), ir::kFloats);
  RequireSameDtype(input, target);
  const auto checked = [](const Tensor& p, std::string_view what) {
    return lazy::RequireAll(p, (p >= Constant(0, p)) & (p <= Constant(1, p)),
                            absl::StrCat("all elements of the ", what, " must be between 0 and 1"));
  };
  return {checked(Widen(input), "input"),
          checked(Widen(RequireShape(target, SizesOf(input), "the target")), "target")};
}

Tensor CrossEntropySlope(const Tensor& p, const Tensor& target) {
  constexpr double kLeastVariance = 1e-12;  // eager's, which keeps the slope finite at 0 and 1
  return (p - target) / clamp_min((Constant(1, p) - p) * p, Constant(kLeastVariance, p));
}

}  // namespace ops

Tensor nll_loss(const Tensor& self, const Tensor& target, const Tensor& weight, int64_t reduction,
                int64_t ignore_index) {
  TENUTO_OP("nll_loss");
  const Labels labels(self, target, weight, ignore_index);
  return Cast(LossOfClasses(Widen(self), labels, weight, reduction, 0), self.dtype());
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
    const Labels labels(self, target, weight, ignore_index);
    return Cast(LossOfClasses(logs, labels, weight, reduction, label_smoothing), self.dtype());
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

Tensor binary_cross_entropy(const Tensor& self, const Tensor& target, const Tensor& weight,
                            int64_t reduction) {
  TENUTO_OP("binary_cross_entropy");
  const auto [p, t] = Probabilities(self, target);
  const Tensor lowest = Constant(-100, p);  // eager's, which keeps a certain and wrong guess finite
  const Tensor of_no = clamp_min(log1p(-p), lowest), of_yes = clamp_min(log(p), lowest);
  const auto slopes = [](const lazy::Derivation& op, const Tensor& g) -> lazy::Gradients {
    const Tensor guess = op.Value(0);
    return {g * CrossEntropySlope(guess, op.Value(1)), g * (log1p(-guess) - log(guess))};
  };
  Tensor losses = ((t - Constant(1, t)) * of_no) - (t * of_yes);
  if (lazy::NeedsGradient(losses)) losses = lazy::WithRule(losses, {&p, &t}, slopes);
  if (weight.defined()) {
    RequireBroadcastsTo(weight, losses);
    losses = losses * Expanded(Widen(weight), SizesOf(losses));
  }
  return Cast(Joined(losses, reduction), self.dtype());
}

}  // namespace tenuto
