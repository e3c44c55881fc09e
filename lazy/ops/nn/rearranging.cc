// Layers that move the elements of an image about.

#include <cstdint>

#include "lazy/ops/support/common.h"

namespace tenuto {
namespace {

SymInt ShuffleFactor(const Tensor& x, int64_t factor) {
  RequireMinRank(x, 3, "the input");
  if (factor < 1 || factor > (int64_t{1} << 31)) Fail("the factor ", factor, " is out of range");
  return ConstantSize(factor);
}

// Splits the last three dimensions into `parts`, puts those in `order`, and joins them as `result`.
Tensor Shuffled(const Tensor& x, const Sizes& parts, const DimList& order, const Sizes& result) {
  const auto leading = static_cast<int32_t>(x.dim() - 3);
  const auto with_leading = [&](const Sizes& last) {
    Sizes sizes = SizesOf(x, 0, leading);
    sizes.insert(sizes.end(), last.begin(), last.end());
    return sizes;
  };
  DimList dims = DimRange(0, leading);
  for (const int32_t d : order) dims.push_back(leading + d);
  return Reshaped(Permuted(Reshaped(x, with_leading(parts)), dims), with_leading(result));
}

Tensor Unpooled(const Tensor& self, const Tensor& indices, SymIntArrayRef output_size,
                int64_t rank) {
  RequireDtype(self.dtype(), ir::kFloats);
  if (indices.dtype() != kInt64) Fail("the indices must be int64, not ", ir::Name(indices.dtype()));
  if (self.dim() != rank + 1) RequireRank(self, rank + 2, "the input");
  if (std::ssize(output_size) != rank) {
    Fail("the output size must be ", rank, " numbers, not ", output_size.size());
  }
  const Tensor x = RequireAtMost(self, ConstantSize(1), CountOf(self, DimRange(1, self.dim())),
                                 "only the first dimension may be empty");
  const Tensor places = RequireShape(indices, SizesOf(x), "the indices");
  Sizes sizes = SizesOf(x, 0, x.dim() - rank);
  for (int64_t dim = 0; dim < rank; ++dim) sizes.push_back(output_size[dim]);
  const Tensor planes = flatten(zeros(sizes, x.dtype()), -rank);
  return Reshaped(scatter(planes, -1, flatten(places, -rank), flatten(x, -rank)), sizes);
}

}  // namespace

Tensor pixel_shuffle(const Tensor& self, int64_t upscale_factor) {
  TENUTO_OP("pixel_shuffle");
  const SymInt r = ShuffleFactor(self, upscale_factor);
  const SymInt channels = self.size(-3) / (r * r), height = self.size(-2), width = self.size(-1);
  const Tensor x = RequireAtMost(self, self.size(-3) % (r * r), ConstantSize(0),
                                 "the square of the factor must divide the channels");
  return Shuffled(x, {channels, r, r, height, width}, {0, 3, 1, 4, 2},
                  {channels, height * r, width * r});
}

Tensor pixel_unshuffle(const Tensor& self, int64_t downscale_factor) {
  TENUTO_OP("pixel_unshuffle");
  const SymInt r = ShuffleFactor(self, downscale_factor);
  const SymInt channels = self.size(-3), height = self.size(-2) / r, width = self.size(-1) / r;
  const Tensor x = RequireAtMost(self, (self.size(-2) % r) + (self.size(-1) % r), ConstantSize(0),
                                 "the factor must divide the height and the width");
  return Shuffled(x, {channels, height, r, width, r}, {0, 2, 4, 1, 3},
                  {channels * r * r, height, width});
}

Tensor max_unpool2d(const Tensor& self, const Tensor& indices, SymIntArrayRef output_size) {
  TENUTO_OP("max_unpool2d");
  return Unpooled(self, indices, output_size, 2);
}

Tensor max_unpool3d(const Tensor& self, const Tensor& indices, SymIntArrayRef output_size) {
  TENUTO_OP("max_unpool3d");
  return Unpooled(self, indices, output_size, 3);
}

}  // namespace tenuto
