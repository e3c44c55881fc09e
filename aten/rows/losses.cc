// The losses whose decompositions accept values that eager refuses, or lose a NaN.

#include "aten/forms/losses.h"

#include <cstdint>

#include "aten/table/rows.h"

namespace tenuto::aten_ops {
namespace {

template <int kLeastRank, int kGreatestRank>
Pair NllLoss(In x, In target, In weight, int64_t reduction, int64_t ignore_index) {
  RequireEagerTakes(x.dim() >= kLeastRank && x.dim() <= kGreatestRank);
  return nll_loss_forward(x, target, weight, reduction, ignore_index);
}

}  // namespace

void AddLosses(Rows& rows) {
  rows.Add("binary_cross_entropy", binary_cross_entropy);
  rows.Add("binary_cross_entropy_backward", binary_cross_entropy_backward);
  rows.Add("smooth_l1_loss_backward", smooth_l1_loss_backward);
  rows.Add("nll_loss_forward", NllLoss<1, 2>);
  rows.Add("nll_loss2d_forward", NllLoss<4, 4>);
  rows.Add("nll_loss_backward nll_loss2d_backward", nll_loss_backward);
}

}  // namespace tenuto::aten_ops
