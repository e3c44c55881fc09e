// Scatters, and the rearrangements that they undo.
// The expected values and errors are those of PyTorch 2.14.1.

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/lazy/ops/samples.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using ScattersTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(ScattersTest);

TEST_P(ScattersTest, ReducesWhatMeets) {
  const Tensor x = "f32[1, -2, 3]"_t;
  const Tensor places = "i64[0, 1, 0, 1]"_t;
  const Tensor src = "f32[4, -5, 6, -7]"_t;
  EXPECT_THAT(scatter_reduce(x, 0, places, src, "sum"), Is("f32[11, -14, 3]"));
  EXPECT_THAT(scatter_reduce(x, 0, places, src, "prod", false), Is("f32[24, 35, 3]"));
  EXPECT_THAT(scatter_reduce(x, 0, places, src, "mean"), Is("f32[3.6666667, -4.6666665, 3]"));
  EXPECT_THAT(scatter_reduce(x, 0, places, src, "mean", false), Is("f32[5, -6, 3]"));
  EXPECT_THAT(scatter_reduce(x, 0, places, src, "amax"), Is("f32[6, -2, 3]"));
  EXPECT_THAT(scatter_reduce(x, 0, places, src, "amax", false), Is("f32[6, -5, 3]"));
  EXPECT_THAT(scatter_reduce(x, 0, places, "f32[nan, 5, 1, 7]"_t, "amin", false),
              Is("f32[nan, 5, 3]"));
  EXPECT_THAT(scatter_reduce(x.to(kInt32), 0, places, src.to(kInt32), "mean"), Is("i32[3, -5, 3]"));
  EXPECT_THAT(scatter_reduce(Sample({2, 2}), 1, "i64[[1, 1]]"_t, Sample({2, 3}), "sum", false),
              Is("f32[[3, 2], [4, 1]]"));
  EXPECT_THAT(x.clone().scatter_reduce_(0, places, src, "amin"), Is("f32[1, -7, 3]"));
  EXPECT_FAILS(scatter_reduce(x, 0, places, src, "median"), "scatter_reduce", "'median'");
  EXPECT_FAILS(Evaluate(scatter_reduce(x, 0, places + 2, src, "amax")), "scatter_reduce", "out of");
}

TEST_P(ScattersTest, WritesSlices) {
  const Tensor x = Sample({2, 3});
  EXPECT_THAT(index_add(x, 1, "i64[2, 0, 2]"_t, x, 10), Is("f32[[-7, -1, 74], [-49, -5, 32]]"));
  EXPECT_THAT(index_add("f32(1)"_t, 0, "i32[0]"_t, "f32(2)"_t), Is("f32(3)"));
  EXPECT_THAT(index_copy(x, 0, "i64[1]"_t, "f32[[7, 8, 9]]"_t), Is("f32[[3, -1, 4], [7, 8, 9]]"));
  EXPECT_THAT(index_fill(x, -1, "i64[-1, 0]"_t, 9), Is("f32[[9, -1, 9], [9, -5, 9]]"));
  EXPECT_THAT(index_fill(x, 0, "i64(1)"_t, "i64(7)"_t), Is("f32[[3, -1, 4], [7, 7, 7]]"));
  const Tensor y = x.clone();
  y.index_add_(0, "i64[1, 1]"_t, x).index_fill_(1, "i64[0]"_t, 0);
  EXPECT_THAT(y.index_copy_(1, "i64[2]"_t, "f32[[8], [9]]"_t), Is("f32[[0, -1, 8], [0, -11, 9]]"));
  EXPECT_FAILS(index_add(x, 0, "i64[0]"_t, x), "index_add", "must be 1");
  EXPECT_FAILS(index_add(x, 0, "i64[0]"_t, "f32[[1]]"_t), "index_add", "must be 3");
  EXPECT_FAILS(index_copy(x, 0, "i64[0, 1]"_t, x.to(kFloat64)), "index_copy", "dtypes must match");
  EXPECT_FAILS(Evaluate(index_add(x, 0, "i64[0, -1]"_t, x)), "index_add", "out of");
  EXPECT_FAILS(Evaluate(index_fill(x, 0, "i64[2]"_t, 1)), "index_fill", "out of");
}

TEST_P(ScattersTest, WritesUnderAMask) {
  const Tensor x = Sample({2, 3});
  EXPECT_THAT(masked_scatter(x, "bool[0, 1, 1]"_t, "f32[[10, 20, 30], [40, 50, 60]]"_t),
              Is("f32[[3, 10, 20], [1, 30, 40]]"));
  EXPECT_THAT(masked_scatter(x, "bool(0)"_t, "f32[]"_t), Is("f32[[3, -1, 4], [1, -5, 2]]"));
  EXPECT_THAT(x.clone().masked_scatter_(x < 0, "f32[8, 9]"_t), Is("f32[[3, 8, 4], [1, 9, 2]]"));
  EXPECT_FAILS(masked_scatter(x, x, x), "masked_scatter", "must be bool");
  EXPECT_FAILS(Evaluate(masked_scatter(x, x < 0, "f32[8]"_t)), "masked_scatter", "out of");
}

TEST_P(ScattersTest, ReplacesViews) {
  const Tensor x = Sample({2, 3});
  EXPECT_THAT(slice_scatter(x, "f32[[10, 20], [30, 40]]"_t, 1, 0, 9, 2),
              Is("f32[[10, -1, 20], [30, -5, 40]]"));
  EXPECT_THAT(select_scatter(x, "i64[10, 20, 30]"_t, 0, -1), Is("f32[[3, -1, 4], [10, 20, 30]]"));
  EXPECT_THAT(diagonal_scatter(x, "f32[10, 20]"_t, 1), Is("f32[[3, 10, 4], [1, -5, 20]]"));
  EXPECT_THAT(as_strided_scatter(x, "f32[[10], [20]]"_t, {2, 1}, {4, 1}, 1),
              Is("f32[[3, 10, 4], [1, -5, 20]]"));
  EXPECT_THAT(x, Is("f32[[3, -1, 4], [1, -5, 2]]"));
  EXPECT_FAILS(slice_scatter(x, "f32[[1]]"_t, 0, 0, 1), "slice_scatter", "must be 3");
  EXPECT_FAILS(select_scatter(x, "f32[1, 2, 3]"_t, 0, 2), "select_scatter", "out of");
}

TEST_P(ScattersTest, StridedScatterAddressesTheStorage) {
  const Tensor src = "f32[-1, -1]"_t;
  const Tensor turned = arange(12, kFloat32).view({3, 4}).narrow(0, 1, 2).t();
  EXPECT_THAT(as_strided_scatter(turned, src, {2}, {1}),
              Is("f32[[-1, 8], [-1, 9], [6, 10], [7, 11]]"));
  // Position 3 lies before the view.
  EXPECT_THAT(as_strided_scatter(turned, src, {2}, {6}, 3),
              Is("f32[[4, 8], [5, -1], [6, 10], [7, 11]]"));
  EXPECT_THAT(turned, Is("f32[[4, 8], [5, 9], [6, 10], [7, 11]]"));
  EXPECT_THAT(as_strided_scatter(arange(3, kFloat32).expand({2, 3}), src, {2}, {1}),
              Is("f32[[-1, -1, 2], [0, 1, 2]]"));
}

TEST_P(ScattersTest, ViewsDiagonals) {
  const Tensor x = Sample({2, 3, 4});
  EXPECT_THAT(diagonal(x), Is("f32[[3, 1], [-1, -5], [4, 2], [1, 0]]"));
  EXPECT_THAT(diagonal(x, 2, 1, 2), Is("f32[[4, -3], [-1, 0]]"));
  EXPECT_THAT(diagonal(x, -1, -1, 0), Is("f32[[-1, -1], [2, 2], [-2, -2]]"));
  EXPECT_THAT(diagonal(x, 7), Is("f32<4, 0>"));
  const Tensor y = Sample({3, 3});
  y.t().diagonal(1).fill_(9);
  EXPECT_THAT(y, Is("f32[[3, -1, 4], [9, -5, 2], [0, 9, 5]]"));
  EXPECT_FAILS(diagonal(x, 0, 1, -2), "diagonal", "must differ");
}

// A running sum would stop at 256 in bfloat16, and at 2048 in float16.
TEST_P(ScattersTest, AddsHalvesInFloat32) {
  const Tensor places = MakeTensor(kInt64, {4096}, {0});
  for (const ScalarType dtype : {kFloat16, kBFloat16}) {
    const Tensor x = zeros({1}, dtype), terms = MakeTensor(dtype, {4096}, {1});
    EXPECT_THAT(scatter_add(x, 0, places, terms).to(kFloat32), Is("f32[4096]"));
    EXPECT_THAT(index_add(x, 0, places, terms).to(kFloat32), Is("f32[4096]"));
    EXPECT_THAT(index_put(x, {places}, terms, true).to(kFloat32), Is("f32[4096]"));
  }
}

TEST_P(ScattersTest, TakesAndRolls) {
  const Tensor x = Sample({2, 3});
  EXPECT_THAT(take(x.t(), "i64[[1, -1], [0, 2]]"_t), Is("f32[[1, 2], [3, -1]]"));
  EXPECT_THAT(take_along_dim(x, "i64[[2, 0]]"_t, 1), Is("f32[[4, 3], [2, 1]]"));
  EXPECT_THAT(take_along_dim(Sample({1, 3}), "i64[[2], [-3]]"_t, 1), Is("f32[[4], [3]]"));
  EXPECT_THAT(take_along_dim(x, "i64[[4], [1]]"_t), Is("f32[-5, -1]"));
  EXPECT_THAT(roll(x, {1}), Is("f32[[2, 3, -1], [4, 1, -5]]"));
  EXPECT_THAT(roll(x, {-4, 3}, {1, 0}), Is("f32[[-5, 2, 1], [-1, 4, 3]]"));
  EXPECT_THAT(roll("f32<0, 2>"_t, {1}, {0}), Is("f32<0, 2>"));
  EXPECT_FAILS(Evaluate(take(x, "i64[6]"_t)), "take", "out of");
  EXPECT_FAILS(take_along_dim(x, "i64[0]"_t, 0), "take_along_dim", "rank 2");
  EXPECT_FAILS(roll(x, {1, 2}, {0}), "roll", "2 shifts");
}

}  // namespace
}  // namespace tenuto::test
