// Norms, resizing, sampling, bags, distances and dropout.
// The expected values and errors are those of PyTorch 2.14.1.

#include <limits>
#include <tuple>

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/lazy/ops/samples.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using LayersTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(LayersTest);

TEST_P(LayersTest, NormalizesBatches) {
  const Tensor x = Sample({2, 2, 2});
  const Tensor weight = "f32[2, -1]"_t;
  const Tensor bias = "f32[0.5, 1]"_t;
  const Tensor means = "f32[1, -1]"_t;
  const Tensor variances = "f32[4, 0.25]"_t;
  EXPECT_THAT(batch_norm(x, weight, bias, means, variances, false, 0.1, 1e-5),
              IsNear("f32[[[2.4999976, -1.4999976], [-8.9998, -2.99992]], [[-5.499993, "
                     "1.4999988], [-0.99995995, 4.99992]]]"));
  EXPECT_THAT(batch_norm(x.to(kFloat16), {}, {}, means, variances, false, 0.1, 1e-5),
              IsNear("f16[[[1, -1], [10, 4]], [[-3, 0.5], [2, -4]]]"));
  const auto [result, average, inverse] =
      native_batch_norm(x, weight, bias, means, variances, true, 0.25, 1e-5);
  EXPECT_THAT(result,
              IsNear("f32[[[2.5883694, 0.018068671], [-0.3999989, 0.80000013]], [[-2.5522318, "
                     "1.9457941], [1.1999998, 2.399999]]]"));
  EXPECT_THAT(average, IsNear("f32[-0.25, 0.5]"));
  EXPECT_THAT(inverse, IsNear("f32[0.32128757, 0.39999968]"));
  EXPECT_THAT(means, IsNear("f32[0.6875, -0.625]"));
  EXPECT_THAT(variances, IsNear("f32[6.229167, 2.2708333]"));
  EXPECT_THAT(batch_norm(Sample({3, 2}), {}, {}, {}, {}, true, 0.1, 0.5),
              IsNear("f32[[0.5705974, -1.1624763], [0.8151392, 0.23249525], [-1.3857366, "
                     "0.92998105]]"));
  EXPECT_FAILS(batch_norm(x, {}, {}, {}, {}, false, 0.1, 1e-5), "batch_norm", "must be given");
  EXPECT_FAILS(batch_norm(x, "f32[1]"_t, {}, means, variances, false, 0.1, 1e-5), "batch_norm",
               "the weight");
  EXPECT_FAILS(batch_norm(x, weight.to(kFloat64), {}, means, variances, false, 0.1, 1e-5),
               "batch_norm", "dtypes");
}

TEST_P(LayersTest, NormalizesInstancesAndGroups) {
  const Tensor x = Sample({2, 2, 3});
  const Tensor means = "f32[1, -1]"_t;
  const Tensor variances = "f32[4, 0.25]"_t;
  EXPECT_THAT(instance_norm(x, "f32[2, -1]"_t, {}, means, variances, true, 0.25, 1e-5),
              IsNear("f32[[[0.9258191, -2.7774572, 1.8516382], [-0.5391636, 1.4018252, "
                     "-0.8626617]], [[-0.40406084, -2.2223346, 2.6263955], [0.46290994, "
                     "-1.3887298, 0.9258199]]]"));
  EXPECT_THAT(means, IsNear("f32[1.0833334, -0.8333334]"));
  EXPECT_THAT(variances, IsNear("f32[5.916667, 5.479167]"));
  EXPECT_THAT(instance_norm(x, {}, {}, means, variances, false, 0.25, 1e-5),
              IsNear("f32[[[0.78796625, -0.8564851, 1.1990792], [0.78322, -1.7800454, "
                     "1.2104309]], [[-0.44537225, -1.6787108, 1.610192], [-0.4984127, "
                     "2.9192746, -1.3528345]]]"));
  EXPECT_THAT(group_norm(Sample({1, 4, 1, 2}), 2, Sample({4}), Sample({4})),
              IsNear("f32[[[[4.952831, -1.2962282]], [[-2.1716986, -0.60943377]], "
                     "[[-1.1994661, 9.199466]], [[1.5570856, 0.44291434]]]]"));
  const auto [result, average, inverse] = native_group_norm(x, {}, {}, 2, 2, 3, 1, 0.5);
  EXPECT_THAT(result, IsNear("f32[[[0.76149964, -0.54392827, 1.0878567], [0.108785674, -1.8493562, "
                             "0.43514264]], [[-0.08497188, -0.8497186, 1.189606], [-0.59480304, "
                             "1.4445215, -1.1046342]]]"));
  EXPECT_THAT(average, IsNear("f32[[0.6666666], [0.33333343]]"));
  EXPECT_THAT(inverse, IsNear("f32[[0.32635698], [0.25491557]]"));
  EXPECT_FAILS(group_norm(x, 3), "group_norm", "divide the channels");
  EXPECT_FAILS(group_norm(x.to(kInt64), 1), "group_norm", "not implemented");
}

TEST_P(LayersTest, NormalizesRows) {
  const Tensor x = Sample({2, 3});
  EXPECT_THAT(rms_norm(x, {3}, "f32[1, 2, -1]"_t, 0.5),
              IsNear("f32[[0.9908674, -0.66057825, -1.3211565], [0.3086067, -3.0860672, "
                     "-0.6172134]]"));
  EXPECT_THAT(rms_norm(x * 1e-4, {2, 3}),
              IsNear("f32[[0.65072614, -0.21690871, 0.86763483], [0.21690871, -1.0845435, "
                     "0.43381742]]"));
  EXPECT_THAT(
      rms_norm((x * 0.01).to(kBFloat16), {3}),
      IsNear("bf16[[1.015625, -0.33984375, 1.359375], [0.31640625, -1.578125, 0.6328125]]"));
  EXPECT_THAT(std::get<1>(native_layer_norm(x, {3}, {}, {}, 1e-5)),
              IsNear("f32[[2], [-0.6666666]]"));
  EXPECT_THAT(std::get<2>(native_layer_norm(x.to(kFloat16), {3}, Sample({3}), {}, 1e-5)),
              IsNear("f32[[0.46290955], [0.32349816]]"));
  EXPECT_FAILS(rms_norm(x, {2}), "rms_norm", "must be 2");
}

TEST_P(LayersTest, ResizesToTheNearest) {
  const Tensor x = Sample({1, 1, 2, 3});
  EXPECT_THAT(upsample_nearest2d(x, {3, 5}),
              Is("f32[[[[3, 3, -1, -1, 4], [3, 3, -1, -1, 4], [1, 1, -5, -5, 2]]]]"));
  EXPECT_THAT(upsample_nearest2d(x, {4, 3}, 2.4, 1.3),
              Is("f32[[[[3, -1, 4], [3, -1, 4], [1, -5, 2], [1, -5, 2]]]]"));
  EXPECT_THAT(upsample_nearest_exact2d(x, {3, 2}), Is("f32[[[[3, 4], [1, 2], [1, 2]]]]"));
  EXPECT_THAT(upsample_nearest1d("u8[[[1, 2, 3, 4]]]"_t, {4}, 1.2), Is("u8[[[1, 1, 2, 3]]]"));
  EXPECT_THAT(upsample_nearest_exact1d(Sample({1, 1, 5}), {7}, 1.5),
              Is("f32[[[3, -1, -1, 4, 1, 1, -5]]]"));
  EXPECT_THAT(upsample_nearest3d(Sample({1, 1, 2, 2, 2}), {1, 3, 3}),
              Is("f32[[[[[3, 3, -1], [3, 3, -1], [4, 4, 1]]]]]"));
  EXPECT_THAT(upsample_nearest_exact3d(Sample({1, 1, 2, 2, 2}), {1, 3, 3}),
              Is("f32[[[[[-5, 2, 2], [0, -3, -3], [0, -3, -3]]]]]"));
  EXPECT_FAILS(upsample_nearest2d(x, {0, 2}), "upsample_nearest2d", "positive");
  EXPECT_FAILS(upsample_nearest2d(x, {2}), "upsample_nearest2d", "2 numbers");
  EXPECT_FAILS(upsample_nearest1d(x, {2}), "upsample_nearest1d", "rank 3");
}

TEST_P(LayersTest, Interpolates) {
  const Tensor x = Sample({1, 1, 2, 3});
  EXPECT_THAT(upsample_bilinear2d(x, {3, 4}, false),
              IsNear("f32[[[[3, 0.5, 0.875, 4], [2, -1.125, -0.75, 3], [1, -2.7499998, "
                     "-2.3749998, 2]]]]",
                     16));
  EXPECT_THAT(upsample_bilinear2d(x, {1, 4}, true),
              IsNear("f32[[[[3, 0.33333325, 0.66666687, 4]]]]", 16));
  EXPECT_THAT(upsample_bilinear2d(x, {2, 4}, false, 1.4, 1.5),
              IsNear("f32[[[[3, 1, -0.16666627, 3.166667], [1, -2, -3.8333328, 0.8333336]]]]", 16));
  EXPECT_THAT(upsample_linear1d(Sample({1, 2, 5}, kFloat64), {2}, false),
              IsNear("f64[[[0, -0.5], [0.5, 3.25]]]", 16));
  EXPECT_THAT(upsample_trilinear3d(Sample({1, 1, 2, 2, 2}), {3, 1, 3}, false),
              IsNear("f32[[[[[3.5, 1.75, 0]], [[0.5, 0.125, -0.25]], [[-2.5, -1.5, -0.5]]]]]", 16));
  EXPECT_THAT(upsample_bicubic2d(x, {3, 4}, false),
              IsNear("f32[[[[3.4482598, 0.1958246, 0.6660395, 4.520037], [2.3588867, "
                     "-1.8574219, -1.387207, 3.430664], [1.2695149, -3.9106677, -3.440453, "
                     "2.3412924]]]]",
                     64));
  EXPECT_THAT(upsample_bicubic2d(x, {1, 6}, true),
              IsNear("f32[[[[3, 1.0879998, -0.77599967, -0.5039991, 1.7719998, 4]]]]", 64));
  EXPECT_FAILS(upsample_bilinear2d(x.to(kInt64), {3, 4}, false), "upsample_bilinear2d",
               "not implemented");
}

TEST_P(LayersTest, SamplesAVolume) {
  // The value is 4z + 2y + x at the corners, so linear interpolation gives the same between them.
  const Tensor x = "f32[[[[[0, 1], [2, 3]], [[4, 5], [6, 7]]]]]"_t;
  const Tensor grid = "f32[[[[[0.5, -0.5, 1], [-1, 0.5, -0.5], [1, 1, 4]]]]]"_t;
  EXPECT_THAT(grid_sampler_3d(x, grid, 0, 0, true), Is("f32[[[[[5.25, 2.5, 0]]]]]"));
  EXPECT_THAT(grid_sampler_3d(x, grid, 1, 1, true), Is("f32[[[[[5, 2, 7]]]]]"));
  EXPECT_FAILS(grid_sampler_3d(x, grid, 2, 0, true), "grid_sampler_3d", "images only");
}

TEST_P(LayersTest, SamplesAtPoints) {
  const Tensor x = Sample({1, 2, 3, 4});
  const Tensor grid = "f32[[[[0.1, -0.3], [-1, 1], [1.2, 0.4], [-2.7, 3.4]]]]"_t;
  EXPECT_THAT(grid_sampler_2d(x, grid, 0, 0, false),
              IsNear("f32[[[[1.4550002, 1.25, -0.35999966, 0]], [[0.035000086, -0.75, "
                     "0.3599996, 0]]]]",
                     32));
  EXPECT_THAT(grid_sampler_2d(x, grid, 0, 1, true),
              IsNear("f32[[[[1.1650001, 5, -3.4, 5]], [[-0.19499964, -3, 2.3999999, -3]]]]", 32));
  EXPECT_THAT(grid_sampler_2d(x, grid, 0, 2, false),
              IsNear("f32[[[[1.4550002, 5, -3.6, 0.8999982]], [[0.035000086, -3, 3.5999994, "
                     "3.1699991]]]]",
                     32));
  EXPECT_THAT(grid_sampler_2d(x, grid, 1, 0, false), Is("f32[[[[0, 5, 0, 0]], [[2, -3, 0, 0]]]]"));
  EXPECT_THAT(grid_sampler_2d(x, grid, 1, 2, true), Is("f32[[[[0, 5, -3, 1]], [[2, -3, 0, 4]]]]"));
  EXPECT_THAT(
      grid_sampler_2d(x, grid, 2, 0, true),
      IsNear("f32[[[[1.526047, 5, -3.671436, 0]], [[-0.41325805, -3, 1.8659121, 0]]]]", 64));
  EXPECT_THAT(grid_sampler_2d(x, grid, 2, 2, false),
              IsNear("f32[[[[1.5583354, 8.6796875, -4.3916683, 0.95029485]], [[-0.10550735, "
                     "-5.7421875, 3.6280775, 3.253827]]]]",
                     64));
  EXPECT_THAT(grid_sampler_2d(Sample({1, 1, 1, 1}), grid, 0, 2, true),
              IsNear("f32[[[[3, 3, 3, 3]]]]", 32));
  EXPECT_FAILS(grid_sampler_2d(x, Sample({1, 1, 1, 3}), 0, 0, false), "grid_sampler_2d",
               "must be 2");
  EXPECT_FAILS(grid_sampler_2d(x, Sample({2, 1, 1, 2}), 0, 0, false), "grid_sampler_2d",
               "must be 1");
}

TEST_P(LayersTest, JoinsBags) {
  const Tensor weight = Sample({4, 2});
  const Tensor indices = "i64[1, 3, 0, 2, 2]"_t;
  const Tensor offsets = "i64[0, 2, 2]"_t;
  EXPECT_THAT(std::get<0>(embedding_bag(weight, indices, offsets)),
              Is("f32[[4, -2], [0, 0], [-7, 3]]"));
  EXPECT_THAT(std::get<0>(embedding_bag(weight, indices, offsets, false, 0, false, Sample({5}))),
              Is("f32[[12, 6], [0, 0], [32, -12]]"));
  EXPECT_THAT(std::get<0>(embedding_bag(weight, indices, offsets, false, 1, false, {}, false, -2)),
              Is("f32[[2, -1], [0, 0], [3, -1]]"));
  EXPECT_THAT(
      std::get<0>(embedding_bag(weight, indices, "i64[0, 1, 5]"_t, false, 1, false, {}, true)),
      Is("f32[[4, 1], [-1.75, 0]]"));
  const auto [largest, bags, sizes, winners] = embedding_bag(weight, indices, offsets, false, 2);
  EXPECT_THAT(largest, Is("f32[[4, 1], [0, 0], [3, 2]]"));
  EXPECT_THAT(bags, Is("i64[0, 0, 2, 2, 2]"));
  EXPECT_THAT(sizes, Is("i64[2, 0, 3]"));
  EXPECT_THAT(winners, Is("i64[[1, 1], [0, 0], [0, 2]]"));
  EXPECT_FAILS(Evaluate(std::get<0>(embedding_bag(weight, indices + 1, offsets))), "embedding_bag",
               "out of");
  EXPECT_FAILS(Evaluate(std::get<0>(embedding_bag(weight, indices, "i64[0, 6]"_t))),
               "embedding_bag", "out of");
  EXPECT_FAILS(embedding_bag(weight, indices, offsets, false, 1, false, Sample({5})),
               "embedding_bag", "only the mode 0");
}

TEST_P(LayersTest, MeasuresDistances) {
  const Tensor x = Sample({3, 2});
  const Tensor y = Sample({2, 1, 2}) + 1;
  EXPECT_THAT(cdist(x, y),
              IsNear("f32[[[1.4142135], [1], [9.219544]], [[3.6055512], [1.4142135], [10]]]"));
  EXPECT_THAT(cdist(x, y, 2, 1),
              IsNear("f32[[[1.4142135], [1], [9.219544]], [[3.6055512], [1.4142135], [10]]]"));
  EXPECT_THAT(cdist(x, y, 1), Is("f32[[[2], [1], [11]], [[5], [2], [10]]]"));
  EXPECT_THAT(cdist(x, y, 3),
              IsNear("f32[[[1.2599211], [1], [9.032803]], [[3.2710664], [1.2599211], [10]]]"));
  constexpr double kInf = std::numeric_limits<double>::infinity();
  EXPECT_THAT(cdist(x, y, kInf), Is("f32[[[1], [1], [9]], [[3], [1], [10]]]"));
  EXPECT_THAT(cdist(x, x, 0), Is("f32[[0, 2, 2], [2, 0, 2], [2, 2, 0]]"));
  EXPECT_THAT(pdist(Sample({4, 2})),
              IsNear("f32[2.236068, 8.5440035, 3.6055512, 9.055386, 5.656854, 7.071068]"));
  EXPECT_THAT(pdist(Sample({1, 2})), Is("f32<0>"));
  EXPECT_FAILS(cdist(x, Sample({2, 3})), "cdist", "must be 2");
  EXPECT_FAILS(pdist(x, -1), "pdist", "negative");
}

TEST_P(LayersTest, DropsOut) {
  const Tensor x = Sample({3});
  EXPECT_THAT(dropout(x, 0.5, false), Is("f32[3, -1, 4]"));
  EXPECT_THAT(dropout(x, 1, true), Is("f32[0, -0, 0]"));
  EXPECT_THAT(std::get<1>(native_dropout(x, 0.5, false)), Is("bool[1, 1, 1]"));
  EXPECT_FAILS(dropout(x, 1.5, true), "dropout", "[0, 1]");
  manual_seed(1);
  const auto [result, kept] = native_dropout(ones({4000}), 0.75, true);
  EXPECT_THAT(result, Is(Interpreted(kept * 4.0)));
  EXPECT_NEAR(kept.sum().item<double>(), 1000, 110);  // four standard deviations
}

TEST_P(LayersTest, Permutes) {
  manual_seed(1);
  const Tensor order = randperm(50);
  EXPECT_THAT(std::get<0>(sort(order)), Is(Interpreted(arange(50))));
  EXPECT_LT((order == arange(50)).sum().item<int64_t>(), 8);
  EXPECT_LT((order == randperm(50)).sum().item<int64_t>(), 8);
  EXPECT_THAT(randperm(1, kFloat32), Is("f32[0]"));
  EXPECT_FAILS(randperm(257, kUInt8), "randperm", "cannot hold");
}

}  // namespace
}  // namespace tenuto::test
