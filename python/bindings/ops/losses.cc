// Losses, with the keywords of torch.nn.functional.

#include <nanobind/nanobind.h>

#include <cstdint>
#include <string_view>

#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

int64_t ReductionNamed(std::string_view name) {
  if (name == "none") return Reduction::None;
  if (name == "mean") return Reduction::Mean;
  if (name == "sum") return Reduction::Sum;
  throw nb::value_error("the reduction must be 'none', 'mean' or 'sum'");
}

Tensor CrossEntropy(In input, In target, In weight, int64_t ignore_index,
                    std::string_view reduction, double label_smoothing) {
  return cross_entropy_loss(input, target, weight, ReductionNamed(reduction), ignore_index,
                            label_smoothing);
}

Tensor NllLoss(In input, In target, In weight, int64_t ignore_index, std::string_view reduction) {
  return nll_loss(input, target, weight, ReductionNamed(reduction), ignore_index);
}

Tensor MseLoss(In input, In target, std::string_view reduction) {
  return mse_loss(input, target, ReductionNamed(reduction));
}

Tensor BinaryCrossEntropy(In input, In target, In weight, std::string_view reduction) {
  return binary_cross_entropy(input, target, weight, ReductionNamed(reduction));
}

}  // namespace

void BindLosses(Binder& bind) {
  const nb::arg_v weight = Optional("weight"), ignored = "ignore_index"_a = -100;
  const nb::arg_v reduction = "reduction"_a = "mean";
  bind.Function("cross_entropy", CrossEntropy, kInput, "target"_a, weight, kKeywordsOnly, ignored,
                reduction, "label_smoothing"_a = 0.0);
  bind.Function("nll_loss", NllLoss, kInput, "target"_a, weight, kKeywordsOnly, ignored, reduction);
  bind.Function("mse_loss", MseLoss, kInput, "target"_a, kKeywordsOnly, reduction);
  bind.Function("binary_cross_entropy", BinaryCrossEntropy, kInput, "target"_a, weight,
                kKeywordsOnly, reduction);
}

}  // namespace tenuto::python
