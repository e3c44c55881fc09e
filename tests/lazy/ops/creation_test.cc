// Tensors made from sizes and numbers, random ones included.
// The expected values and errors are those of PyTorch 2.14.1.

#include <cstdint>
#include <limits>
#include <string_view>

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInf = std::numeric_limits<double>::infinity();

using CreationTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(CreationTest);

TEST_P(CreationTest, Filled) {
  EXPECT_THAT(zeros({2, 1}), Is("f32[[0], [0]]"));
  EXPECT_THAT(ones({2}, kInt8), Is("i8[1, 1]"));
  EXPECT_THAT(zeros({0, 3}), Is("f32<0, 3>"));
  EXPECT_THAT(ones({}), Is("f32(1)"));
  EXPECT_THAT(full({2}, 7), Is("i64[7, 7]"));
  EXPECT_THAT(full({2}, 1.5), Is("f32[1.5, 1.5]"));
  EXPECT_THAT(full({1}, true), Is("bool[1]"));
  EXPECT_THAT(full({2}, -1, kUInt8), Is("u8[255, 255]"));
  EXPECT_THAT(zeros_like("i16[[1, 2]]"_t), Is("i16[[0, 0]]"));
  EXPECT_THAT(ones_like("i16[1]"_t, kFloat64), Is("f64[1]"));
  EXPECT_THAT(full_like("i16[1, 2]"_t, 2.5), Is("i16[2, 2]"));
  EXPECT_THAT(empty({2, 3}).zero_(), Is("f32[[0, 0, 0], [0, 0, 0]]"));
  EXPECT_THAT(empty_like("u8[1, 2]"_t).fill_(3), Is("u8[3, 3]"));
  EXPECT_FAILS(zeros({2, -1}), "zeros", "negative");
  EXPECT_FAILS(ones({4000000000, 4000000000}), "ones", "overflow");
  EXPECT_FAILS(full({2}, 256, kUInt8), "full", "overflow");
  EXPECT_FAILS(full({2}, kNan, kInt32), "full", "overflow");
}

TEST_P(CreationTest, Ranges) {
  EXPECT_THAT(arange(4), Is("i64[0, 1, 2, 3]"));
  EXPECT_THAT(arange(0), Is("i64[]"));
  EXPECT_THAT(arange(2.5), Is("f32[0, 1, 2]"));
  EXPECT_THAT(arange(3, kFloat16), Is("f16[0, 1, 2]"));
  EXPECT_THAT(arange(-2, 2), Is("i64[-2, -1, 0, 1]"));
  EXPECT_THAT(arange(1, 8, 3), Is("i64[1, 4, 7]"));
  EXPECT_THAT(arange(5, 0, -2), Is("i64[5, 3, 1]"));
  EXPECT_THAT(arange(0, 1, 0.3), Is("f32[0, 0.3, 0.6, 0.9]"));
  EXPECT_THAT(arange(0.5, 3.5, 1.5, kInt64), Is("i64[0, 1]"));
  EXPECT_THAT(arange(254, 258, kUInt8), Is("u8[254, 255, 0, 1]"));
  EXPECT_THAT(arange(1, "f32[0, 0, 0, 0]"_t.size(0), 2), Is("i64[1, 3]"));
  EXPECT_FAILS(arange(0, 1, 0), "arange", "zero");
  EXPECT_FAILS(arange(5, 1), "arange", "away from the end");
  EXPECT_FAILS(arange(0, 1, -5), "arange", "away from the end");
  EXPECT_FAILS(arange(kInf), "arange", "finite");
  EXPECT_FAILS(arange(2, kBool), "arange", "not implemented for bool");
}

TEST_P(CreationTest, Linspace) {
  EXPECT_THAT(linspace(0, 1, 5), Is("f32[0, 0.25, 0.5, 0.75, 1]"));
  EXPECT_THAT(linspace(2, 5, 1), Is("f32[2]"));
  EXPECT_THAT(linspace(2, std::numeric_limits<double>::infinity(), 1), Is("f32[2]"));
  EXPECT_THAT(linspace(2, 5, 0), Is("f32[]"));
  EXPECT_THAT(linspace(0.7, 5.7, 4, kInt32), Is("i32[0, 1, 3, 5]"));
  EXPECT_THAT(linspace(1, -1, 4, kFloat64),
              IsNear("f64[1, 0.33333333333333337, -0.33333333333333337, -1]"));
  EXPECT_FAILS(linspace(0, 1, -1), "linspace", "negative");
}

TEST_P(CreationTest, Eye) {
  EXPECT_THAT(eye(2), Is("f32[[1, 0], [0, 1]]"));
  EXPECT_THAT(eye(2, 3, kBool), Is("bool[[1, 0, 0], [0, 1, 0]]"));
  EXPECT_THAT(eye(0), Is("f32<0, 0>"));
  EXPECT_FAILS(eye(-1), "eye", "negative");
}

TEST_P(CreationTest, RandomOpsCheckTheirArguments) {
  EXPECT_FAILS(rand({2}, kInt32), "rand", "not implemented for int32");
  EXPECT_FAILS(randn_like("i64[1]"_t), "randn_like", "not implemented for int64");
  EXPECT_FAILS(randint(3, 3, {2}), "randint", "less than high");
  EXPECT_FAILS(randint(300, {2}, kUInt8), "randint", "out of range for uint8");
  EXPECT_FAILS("f32[1]"_t.normal_(0, -1), "normal_", "negative");
}

// The bounds are five or more standard errors wide.
constexpr int64_t kSamples = 20000;

Tensor MeanAndVariance(const Tensor& samples) {
  const Tensor wide = samples.to(kFloat64);
  return stack({wide.mean(), wide.var()});
}

testing::Matcher<const Tensor&> IsWithin(double bound, std::string_view expected) {
  return IsNear(expected, bound / std::numeric_limits<double>::epsilon());
}

TEST_P(CreationTest, RandIsUniformAndBelowOne) {
  manual_seed(1);
  for (const ScalarType dtype : {kFloat16, kBFloat16, kFloat32, kFloat64}) {
    const Tensor x = rand({kSamples}, dtype);
    EXPECT_THAT(MeanAndVariance(x), IsWithin(0.013, "f64[0.5, 0.0833]")) << dtype;
    EXPECT_THAT(all((x >= 0) & (x < 1)), Is("bool(1)")) << dtype;
  }
  EXPECT_THAT(MeanAndVariance(empty({kSamples}).uniform_(-1, 2)), IsWithin(0.04, "f64[0.5, 0.75]"));
}

TEST_P(CreationTest, RandnIsStandardNormal) {
  manual_seed(2);
  const Tensor x = randn({kSamples});
  EXPECT_THAT(MeanAndVariance(x), IsWithin(0.05, "f64[0, 1]"));
  EXPECT_THAT(mean(abs(x) < 1, kFloat64), IsWithin(0.02, "f64(0.6827)"));
  EXPECT_THAT(MeanAndVariance(empty({kSamples}).normal_(3, 2)), IsWithin(0.05, "f64[3, 4]"));
}

TEST_P(CreationTest, RandintCoversItsRangeEvenly) {
  manual_seed(3);
  const Tensor x = randint(-2, 2, {kSamples, 1});
  EXPECT_THAT(mean(x == arange(-3, 3), 0, false, kFloat64),
              IsWithin(0.02, "f64[0, 0.25, 0.25, 0.25, 0.25, 0]"));
  EXPECT_THAT(randint_like("u8[0, 0]"_t, 7, 8), Is("u8[7, 7]"));

  constexpr int64_t kQuarter = int64_t{1} << 62;
  const Tensor wide = randint(-kQuarter, std::numeric_limits<int64_t>::max(), {kSamples});
  EXPECT_THAT(stack({all(wide >= -kQuarter), any(wide < 0), any(wide > kQuarter)}),
              Is("bool[1, 1, 1]"));
}

TEST_P(CreationTest, EachCallAndEachSeedDrawsAfresh) {
  manual_seed(4);
  const Tensor first = rand({64}, kFloat64);
  const Tensor second = rand_like(first);
  manual_seed(5);
  const Tensor other_seed = rand_like(first);
  manual_seed(4);
  EXPECT_THAT(all(rand_like(first) == first), Is("bool(1)"));
  EXPECT_THAT(any((first == second) | (first == other_seed) | (second == other_seed)),
              Is("bool(0)"));
}

}  // namespace
}  // namespace tenuto::test
