// Searching, counting and repeating.
// The expected values and errors are those of PyTorch 2.14.1.

#include <tuple>

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/lazy/ops/samples.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using SearchingTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(SearchingTest);

TEST_P(SearchingTest, FindsInsertionPoints) {
  const Tensor sequence = "f32[-1, 0, 2, 2, 5]"_t;
  const Tensor values = "f32[[2, -0.0, nan], [-inf, 5, 3]]"_t;
  EXPECT_THAT(searchsorted(sequence, values), Is("i64[[2, 1, 5], [0, 4, 4]]"));
  EXPECT_THAT(searchsorted(sequence, values, true, true), Is("i32[[4, 2, 5], [0, 5, 4]]"));
  EXPECT_THAT(
      searchsorted("i64[[1, 3], [2, 4]]"_t, "f32[[3, 0.5], [2.5, 9]]"_t, false, false, "right"),
      Is("i64[[2, 0], [1, 2]]"));
  EXPECT_THAT(searchsorted("i32[5, 1, 3]"_t, 4, false, false, {}, "i64[1, 2, 0]"_t), Is("i64(2)"));
  EXPECT_THAT(searchsorted("f32[]"_t, values), Is("i64[[0, 0, 0], [0, 0, 0]]"));
  EXPECT_THAT(bucketize(values, sequence, false, true), Is("i64[[4, 2, 5], [0, 5, 4]]"));
  EXPECT_THAT(bucketize(2.5, "i64[1, 2, 3]"_t), Is("i64(2)"));
  EXPECT_FAILS(searchsorted(sequence, values, false, true, "left"), "searchsorted", "contradicts");
  EXPECT_FAILS(searchsorted("f32[[1]]"_t, values), "searchsorted", "sizes must match");
  EXPECT_FAILS(bucketize(sequence, values), "bucketize", "rank 1");
}

TEST_P(SearchingTest, FindsDistinctValues) {
  const auto [values, inverse, counts] = unique("i64[[3, 1, 3], [-2, 1, 3]]"_t, true, true, true);
  EXPECT_THAT(values, Is("i64[-2, 1, 3]"));
  EXPECT_THAT(inverse, Is("i64[[2, 1, 2], [0, 1, 2]]"));
  EXPECT_THAT(counts, Is("i64[1, 2, 3]"));
  EXPECT_THAT(std::get<0>(unique("f32[2, nan, 2, nan, -1]"_t)), Is("f32[-1, 2, nan, nan]"));
  EXPECT_THAT(std::get<0>(unique("bool[1, 0, 1]"_t)), Is("bool[0, 1]"));
  EXPECT_THAT(std::get<1>(unique("i32(4)"_t, true, true)), Is("i64(0)"));
  EXPECT_THAT(std::get<2>(unique("f32[]"_t, true, true, true)), Is("i64<0>"));
  EXPECT_THAT(std::get<2>(unique("f32[1]"_t)), Is("i64<0>"));
}

TEST_P(SearchingTest, FindsRuns) {
  const Tensor x = "i64[[1, 1, 2], [2, 2, 1]]"_t;
  const auto [values, inverse, counts] = unique_consecutive(x, true, true);
  EXPECT_THAT(values, Is("i64[1, 2, 1]"));
  EXPECT_THAT(inverse, Is("i64[[0, 0, 1], [1, 1, 2]]"));
  EXPECT_THAT(counts, Is("i64[2, 3, 1]"));
  EXPECT_THAT(std::get<0>(unique_consecutive(x, false, false, 1)), Is("i64[[1, 2], [2, 1]]"));
  EXPECT_THAT(std::get<1>(unique_consecutive(x, true, false, -1)), Is("i64[0, 0, 1]"));
}

TEST_P(SearchingTest, Counts) {
  const Tensor x = "i32[3, 0, 3, 1]"_t;
  EXPECT_THAT(bincount(x), Is("i64[1, 1, 0, 2]"));
  EXPECT_THAT(bincount(x, "f32[0.5, 1, 2, 4]"_t, 6), Is("f32[1, 4, 0, 2.5, 0, 0]"));
  EXPECT_THAT(bincount(x, x), Is("f64[0, 1, 0, 6]"));
  EXPECT_THAT(bincount("i64[]"_t, {}, 2), Is("i64[0, 0]"));
  EXPECT_THAT(one_hot("i64[2, 0]"_t), Is("i64[[0, 0, 1], [1, 0, 0]]"));
  EXPECT_THAT(one_hot("i64(1)"_t, 3), Is("i64[0, 1, 0]"));
  EXPECT_FAILS(bincount("f32[1]"_t), "bincount", "not implemented");
  EXPECT_FAILS(bincount(x, "f32[1]"_t), "bincount", "must be 4");
  EXPECT_FAILS(Evaluate(bincount("i64[1, -1]"_t)), "bincount", "out of");
  EXPECT_FAILS(Evaluate(bincount("i64[-1]"_t)), "bincount", "out of");
  EXPECT_FAILS(Evaluate(one_hot("i64[3]"_t, 3)), "one_hot", "out of");
}

TEST_P(SearchingTest, RepeatsInPlaces) {
  const Tensor x = Sample({2, 3});
  EXPECT_THAT(repeat_interleave(x, 2), Is("f32[3, 3, -1, -1, 4, 4, 1, 1, -5, -5, 2, 2]"));
  EXPECT_THAT(repeat_interleave(x, 2, 0, 4),
              Is("f32[[3, -1, 4], [3, -1, 4], [1, -5, 2], [1, -5, 2]]"));
  EXPECT_THAT(repeat_interleave(x, "i64[2, 0, 1]"_t, 1), Is("f32[[3, 3, 4], [1, 1, 2]]"));
  EXPECT_THAT(repeat_interleave(x, "i64[0, 3]"_t, 0, 3),
              Is("f32[[1, -5, 2], [1, -5, 2], [1, -5, 2]]"));
  EXPECT_THAT(repeat_interleave(x, "i64(2)"_t, -1),
              Is("f32[[3, 3, -1, -1, 4, 4], [1, 1, -5, -5, 2, 2]]"));
  EXPECT_THAT(repeat_interleave("i32[1, 0, 2, 0]"_t), Is("i32[0, 2, 2]"));
  EXPECT_FAILS(repeat_interleave(x, -1), "repeat_interleave", "negative");
  EXPECT_FAILS(repeat_interleave(x, "i64[1, 2]"_t, 1), "repeat_interleave", "expand");
  EXPECT_FAILS(Evaluate(repeat_interleave(x, "i64[2, -1]"_t, 0)), "repeat_interleave", "out of");
  EXPECT_FAILS(Evaluate(repeat_interleave(x, "i64[1, 1]"_t, 0, 3)), "repeat_interleave", "out of");
  EXPECT_FAILS(Evaluate(repeat_interleave(x, "i64[1, 1]"_t, 0, 1)), "repeat_interleave", "out of");
}

}  // namespace
}  // namespace tenuto::test
