// Convolution and pooling.
// The expected values and errors are those of PyTorch 2.14.1.

#include <tuple>

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/lazy/ops/samples.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using ConvolutionTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(ConvolutionTest);

TEST_P(ConvolutionTest, Convolves) {
  const Tensor x = Sample({1, 2, 4, 5});
  const Tensor w = Sample({2, 2, 3, 2});
  EXPECT_THAT(conv2d(x, w, "f32[10, -10]"_t),
              Is("f32[[[[-64, 57, -4, 11], [-56, 48, -2, -6]], [[42, -28, 7, 12], [36, "
                 "-21, -5, 42]]]]"));
  EXPECT_THAT(conv2d(x, w, {}, {2, 3}, {1, 2}, {1, 2}),
              Is("f32[[[[9, 22, -24], [27, 17, 33]], [[-7, 13, 13], [-27, 1, -20]]]]"));
  EXPECT_THAT(conv2d(Sample({2, 3, 2, 2}), Sample({2, 3, 1, 1})),
              Is("f32[[[[34, -13], [36, -10]], [[38, -15], [16, 8]]], [[[-10, 34], [-13, "
                 "36]], [[-10, 38], [-15, 16]]]]"));
  EXPECT_THAT(conv2d(Sample({2, 3, 3}), Sample({1, 2, 1, 1}), {}, {2}),
              Is("f32[[[11, 16], [-4, 20]]]"));
  EXPECT_THAT(conv1d(Sample({2, 4, 5}), Sample({2, 2, 3}), {}, {2}, {1}, {1}, 2),
              Is("f32[[[-17, 22, 23], [-18, -28, -1]], [[24, 57, 21], [-11, -55, 1]]]"));
  EXPECT_THAT(conv3d(Sample({1, 2, 3, 2, 4}), Sample({1, 2, 2, 2, 3}), {}, {1, 1, 2}, {0, 0, 1}),
              Is("f32[[[[[-50, -77]], [[-65, -21]]]]]"));
  EXPECT_THAT(conv1d(Sample({1, 2, 4}, kFloat16), Sample({1, 2, 2}, kFloat16), "f16[0.5]"_t),
              Is("f16[[[-7.5, 1.5, 8.5]]]"));
  EXPECT_THAT(conv1d(Sample({1, 2, 4}, kInt64), Sample({1, 2, 2}, kInt64)),
              Is("i64[[[-8, 1, 8]]]"));
  EXPECT_THAT(conv2d(Sample({0, 2, 4, 5}), w), Is("f32<0, 2, 2, 4>"));
  EXPECT_FAILS(conv2d(Sample({1, 3, 4, 5}), w), "conv2d", "must be 2");
  EXPECT_FAILS(conv2d(Sample({1, 2, 2, 5}), w), "conv2d", "longer than");
  EXPECT_FAILS(conv2d(Sample({4, 5}), w), "conv2d", "rank 3 or 4");
  EXPECT_FAILS(conv2d(x, w.to(kFloat64)), "conv2d", "dtypes must match");
  EXPECT_FAILS(conv2d(x, w, "f32[1]"_t), "conv2d", "the bias");
  EXPECT_FAILS(conv2d(x, w, {}, {0}), "conv2d", "stride must be at least 1");
  EXPECT_FAILS(conv2d(x, w, {}, {1}, {-1}), "conv2d", "padding must be at least 0");
  EXPECT_FAILS(conv2d(x, w, {}, {1, 1, 1}), "conv2d", "one number or 2");
  EXPECT_FAILS(conv2d(x, Sample({3, 1, 1, 1}), {}, {1}, {0}, {1}, 2), "conv2d",
               "groups must divide");
}

TEST_P(ConvolutionTest, CopiesOnlyColumnsThatOverlap) {
  if (IsOnGpu()) GTEST_SKIP() << "it counts the CPU's launches";
  const Tensor x = Sample({2, 3, 5, 6});
  const Tensor bias = Sample({4});
  // The padded copy is its interior, and a border for each of two dimensions.
  for (const auto& [kernel, launches] : {std::tuple{1, 1}, {3, 4}}) {
    const Tensor result = relu(conv2d(x, Sample({4, 3, kernel, kernel}), bias, 1, kernel / 2));
    reset_metrics();
    result.const_data_ptr();
    EXPECT_EQ(metrics().kernel_launches, launches) << "for a kernel of " << kernel;
  }
}

TEST_P(ConvolutionTest, ConvolvesEachChannelByItself) {
  EXPECT_THAT(conv2d(Sample({1, 2, 3, 3}), Sample({2, 1, 3, 3}), "f32[1, 2]"_t, {1}, {1}, {1}, 2),
              Is("f32[[[[-44, 42, -26], [-36, 91, -36], [-26, 42, -44]], [[-24, 34, 7], "
                 "[-35, 111, -35], [7, 34, -24]]]]"));
  EXPECT_THAT(conv1d(Sample({2, 2, 5}), Sample({4, 1, 2}), {}, {2}, {0}, {2}, 2),
              Is("f32[[[5, 17], [16, 11], [-16, 11], [9, 6]], [[17, 4], [25, 3], [-30, "
                 "25], [15, 0]]]"));
  EXPECT_THAT(conv1d(Sample({1, 2, 61}), Sample({2, 1, 60}), {}, {1}, {0}, {1}, 2),
              Is("f32[[[653, -353], [-370, 118]]]"));
}

TEST_P(ConvolutionTest, ConvolvesTransposed) {
  const Tensor x = Sample({1, 2, 2, 2});
  EXPECT_THAT(conv_transpose2d(x, Sample({2, 1, 3, 2}), "f32[100]"_t, {2}, {1, 0}, {1, 0}),
              Is("f32[[[[87, 113, 106, 95], [67, 122, 120, 98], [116, 104, 89, 107], [80, "
                 "108, 77, 114]]]]"));
  EXPECT_THAT(conv_transpose1d(Sample({2, 4, 2}), Sample({4, 1, 2}), {}, {3}, {1}, {2}, 2, {2}),
              Is("f32[[[0, 1, 1, 0, 2, 0], [0, -10, -10, 0, 13, 0]], [[0, 1, -22, 0, -2, "
                 "0], [0, 5, -15, 0, -6, 0]]]"));
  EXPECT_THAT(conv_transpose3d(Sample({2, 1, 2, 2}), Sample({2, 1, 2, 1, 2})),
              Is("f32[[[[34, -26, 5], [12, 14, -7]], [[12, 14, -7], [16, 8, 10]]]]"));
  EXPECT_THAT(convolution(x, Sample({2, 2, 1, 1}), {}, {1}, {0}, {1}, true, {0}, 1),
              Is("f32[[[[-11, 5], [12, -9]], [[-8, 3], [-4, -4]]]]"));
  EXPECT_FAILS(conv_transpose2d(x, Sample({2, 1, 2, 2}), {}, {2}, {0}, {2}), "conv_transpose2d",
               "output padding");
  EXPECT_FAILS(conv_transpose2d(x, Sample({2, 1, 2, 2}), {}, {1}, {2}), "conv_transpose2d",
               "no output");
  EXPECT_FAILS(conv_transpose2d(x, Sample({3, 1, 2, 2})), "conv_transpose2d", "must be 3");
}

TEST_P(ConvolutionTest, MakesAndAddsColumns) {
  EXPECT_THAT(im2col(Sample({1, 2, 3, 3}), {2, 2}, {1, 2}, {0, 1}, {1, 2}),
              Is("f32[[[0, -1, 0, -5], [-1, 0, -5, 0], [0, -5, 0, -3], [-5, 0, -3, 0], [0,"
                 " 6, 0, 3], [6, 0, 3, 0], [0, 3, 0, 1], [3, 0, 1, 0]]]"));
  EXPECT_THAT(col2im(Sample({1, 8, 4}), {3, 3}, {2, 2}, {1, 2}, {0, 1}, {1, 2}),
              Is("f32[[[[0, -6, 0], [0, 0, 0], [0, -5, 0]], [[0, -8, 0], [0, 3, 0], [0, "
                 "-6, 0]]]]"));
  EXPECT_THAT(col2im(Sample({4, 4}), {3, 3}, {2, 2}, {1, 1}, {0, 0}, {1, 1}),
              Is("f32[[[3, -6, 2], [9, 0, 0], [6, -5, 4]]]"));
  EXPECT_FAILS(col2im(Sample({4, 5}), {3, 3}, {2, 2}, {1, 1}, {0, 0}, {1, 1}), "col2im",
               "must be 4");
  EXPECT_FAILS(col2im(Sample({5, 4}), {3, 3}, {2, 2}, {1, 1}, {0, 0}, {1, 1}), "col2im",
               "multiple");
}

TEST_P(ConvolutionTest, TakesTheLargestOfEachWindow) {
  const Tensor x = Sample({1, 4, 5});
  EXPECT_THAT(max_pool2d(x, {2}), Is("f32[[[3, 5], [6, 3]]]"));
  const auto [values, indices] = max_pool2d_with_indices(x, {3}, {2}, {1}, {1}, true);
  EXPECT_THAT(values, Is("f32[[[3, 5, 5], [6, 5, 5], [4, 2, 2]]]"));
  EXPECT_THAT(indices, Is("i64[[[0, 8, 8], [10, 8, 8], [15, 18, 18]]]"));
  EXPECT_THAT(std::get<1>(max_pool2d_with_indices(x, {2}, {1, 3}, {1, 0}, {2, 1}, true)),
              Is("i64[[[5, 8], [10, 13], [15, 8], [10, 13]]]"));
  EXPECT_THAT(max_pool1d(x, {2}, {3}, {1}, {1}, true), Is("f32[[[3, 4], [2, 5], [6, 3], [4, 2]]]"));
  EXPECT_THAT(max_pool1d(Sample({1, 70}) * arange(70), {60}, {5}), Is("f32[[294, 372, 372]]"));
  EXPECT_THAT(std::get<1>(max_pool3d_with_indices(Sample({2, 1, 3, 2, 4}), {2})),
              Is("i64[[[[[8, 10]]]], [[[[12, 10]]]]]"));
  EXPECT_THAT(max_pool2d("i32[[[-7, -9], [-8, -3]]]"_t, {2}, {2}, {1}),
              Is("i32[[[-7, -9], [-8, -3]]]"));
  const Tensor odd = "f32[[-inf, -inf, nan, nan, 2, 2, 1]]"_t;
  EXPECT_THAT(max_pool1d(odd, {2}, {1}, {1}), Is("f32[[-inf, -inf, nan, nan, nan, 2, 2, 1]]"));
  EXPECT_THAT(std::get<1>(max_pool1d_with_indices(odd, {2}, {1}, {1})),
              Is("i64[[0, 0, 2, 3, 3, 4, 5, 6]]"));
  EXPECT_FAILS(max_pool2d(x, {5}), "max_pool2d", "longer than");
  EXPECT_FAILS(max_pool2d(x, {2}, {2}, {2}), "max_pool2d", "half the kernel");
  EXPECT_FAILS(max_pool2d(x, {0}), "max_pool2d", "kernel size");
  EXPECT_FAILS(max_pool2d(Sample({1, 0, 2}), {2}, {2}, {1}), "max_pool2d", "empty");
}

TEST_P(ConvolutionTest, AveragesEachWindow) {
  const Tensor x = Sample({1, 4, 5});
  EXPECT_THAT(avg_pool2d(x, {2}), Is("f32[[[1, 1.75], [1.75, 0.25]]]"));
  EXPECT_THAT(avg_pool2d(x, {3}, {2}, {1}, true),
              Is("f32[[[0.44444445, 0.6666667, -0.11111111], [1, 0, 0.7777778], "
                 "[0.8333333, -0.33333334, 0.33333334]]]"));
  EXPECT_THAT(avg_pool2d(x, {3}, {2}, {1}, true, false),
              Is("f32[[[1, 1, -0.25], [1.5, 0, 1.1666666], [2.5, -0.6666667, 1]]]"));
  EXPECT_THAT(avg_pool2d(x, {2, 3}, {2, 3}, {0}, true, true, 5),
              Is("f32[[[1, -0.2], [0.6, 0.8]]]"));
  EXPECT_THAT(avg_pool1d(x, {3}, {2}, {1}, false, false),
              Is("f32[[[1, 1.3333334, -2], [1, 0.6666667, 1.5], [1, 0, 1], [2.5, "
                 "-0.6666667, 1]]]"));
  EXPECT_THAT(avg_pool1d(Sample({1, 70}), {64}, {5}), Is("f32[[0.53125, 0.625]]"));
  EXPECT_THAT(avg_pool3d(Sample({1, 1, 2, 3, 4}, kFloat64), {2}, {1, 1, 2}),
              Is("f64[[[[[-0.125, 0.875], [-0.25, 0.625]]]]]"));
  EXPECT_THAT(avg_pool2d(Sample({1, 2, 6}, kInt64) - 1, {2}), Is("i64[[[-1, 1, -1]]]"));
  EXPECT_FAILS(avg_pool2d(x, {2}, {2}, {0}, false, true, 0), "avg_pool2d", "must not be zero");
  EXPECT_FAILS(avg_pool2d(x.to(kInt32), {2}), "avg_pool2d", "not implemented");
}

TEST_P(ConvolutionTest, PoolsToAnySize) {
  const Tensor x = Sample({2, 5, 7});
  EXPECT_THAT(adaptive_avg_pool2d(x, {1, 1}), IsNear("f32[[[0.5714286]], [[0.4857143]]]"));
  EXPECT_THAT(adaptive_avg_pool2d(x, {3, 2}),
              IsNear("f32[[[1.625, 0.5], [0.8333333, -0.083333336], [0.875, 0.375]], [[-0.125,"
                     " 0.875], [-0.16666667, 1.0833334], [-0.875, 0.625]]]"));
  EXPECT_THAT(adaptive_avg_pool1d(Sample({1, 3}), {7}), IsNear("f32[[3, 3, 1, -1, 1.5, 4, 4]]"));
  EXPECT_THAT(adaptive_avg_pool3d(Sample({1, 1, 3, 4, 5}), {2, 1, 3}),
              IsNear("f32[[[[[1.125, 0.875, 1]], [[0, 0.7083333, 0.875]]]]]"));
  EXPECT_THAT(adaptive_avg_pool2d(x, {0, 2}), Is("f32<2, 0, 2>"));
  const auto [values, indices] = adaptive_max_pool2d(x, {2, 4});
  EXPECT_THAT(values, Is("f32[[[5, 6, 6, 3], [5, 6, 3, 5]], [[6, 6, 5, 5], [6, 3, 5, 6]]]"));
  EXPECT_THAT(indices, Is("i64[[[8, 10, 10, 13], [21, 23, 26, 34]], [[1, 1, 12, 12], [14, 17, 25, "
                          "27]]]"));
  EXPECT_THAT(std::get<1>(adaptive_max_pool1d("f32[[1, nan, nan, 4, 4]]"_t, {2})),
              Is("i64[[2, 2]]"));
  EXPECT_THAT(std::get<1>(adaptive_max_pool3d(Sample({1, 3, 4, 5}), {2, 1, 2})),
              Is("i64[[[[10, 23]], [[36, 23]]]]"));
  EXPECT_FAILS(adaptive_avg_pool2d(x, {2, -1}), "adaptive_avg_pool2d", "negative");
  EXPECT_FAILS(adaptive_avg_pool2d(Sample({1, 0, 2}), {2, 2}), "adaptive_avg_pool2d", "empty");
}

}  // namespace
}  // namespace tenuto::test
