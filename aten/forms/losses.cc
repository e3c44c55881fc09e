#include "aten/forms/losses.h"

#include <cstdint>
#include <tuple>
#include "lazy/ops/nn/losses.h"

namespace tenuto::aten_ops {

namespace {

// Eager takes the label of an input with no batch as a vector of one, too.
Tensor WithoutLoneBatch(const Tensor& target, const Tensor& input) {
  return input.dim() == 1 && target.dim() == 1 ? Squeezed(target, 0) : target;
}

// A mean shares its gradient among the elements.
Tensor Shared(const Tensor& slopes, const Tensor& input, int64_t reduction) {
  return Cast(reduction == Reduction::Mean ? slopes / input.numel() : slopes, input.dtype());
}

}  // namespace

std::tuple<Tensor, Tensor> nll_loss_forward(const Tensor& self, const Tensor& target,
                                            const Tensor& weight, int64_t reduction,
                                            int64_t ignore_index) {
  TENUTO_OP("nll_loss_forward");
  const Tensor classes = WithoutLoneBatch(target, self);
  const Tensor loss = nll_loss(self, classes, weight, reduction, ignore_index);
  if (reduction == Reduction::None && self.dim() > 1) return {loss, zeros({}, self.dtype())};
  return {loss, Cast(Labels(self, classes, weight, ignore_index).TotalWeight(), self.dtype())};
}

Tensor nll_loss_backward(const Tensor& gradient, const Tensor& self, const Tensor& target,
                         const Tensor& weight, int64_t reduction, int64_t ignore_index,
                         const Tensor& total_weight) {
  TENUTO_OP("nll_loss_backward");
  const Labels labels(self, WithoutLoneBatch(target, self), weight, ignore_index);
  Tensor slopes = -Widen(gradient);
  if (reduction == Reduction::None && self.dim() > 1) slopes = Unsqueezed(slopes, ClassDim(self));
  if (reduction == Reduction::Mean) slopes = slopes / Widen(total_weight);
  if (weight.defined()) slopes = slopes * labels.weights;
  return Cast(where(labels.counts & labels.IsOwnClass(self), slopes, Constant(0, slopes)),
              self.dtype());
}

Tensor binary_cross_entropy_backward(const Tensor& gradient, const Tensor& self,
                                     const Tensor& target, const Tensor& weight,
                                     int64_t reduction) {
  TENUTO_OP("binary_cross_entropy_backward");
  const auto [p, t] = Probabilities(self, target);  // the loss itself may never be read
  Tensor slopes = Widen(gradient) * CrossEntropySlope(p, t);
  if (weight.defined()) slopes = slopes * Expanded(Widen(weight), SizesOf(self));
  return Shared(slopes, self, reduction);
}

Tensor smooth_l1_loss_backward(const Tensor& gradient, const Tensor& self, const Tensor& target,
                               int64_t reduction, double beta) {
  TENUTO_OP("smooth_l1_loss_backward");
  const Tensor error = Widen(self) - Widen(target), one = Constant(1, error);
  const Tensor slopes = where(error <= -beta, -one, where(error >= beta, one, error / beta));
  return Shared(slopes * Widen(gradient), self, reduction);
}

}  // namespace tenuto::aten_ops
