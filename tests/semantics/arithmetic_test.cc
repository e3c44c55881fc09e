// The corners of elementwise arithmetic where a fuser is most likely to differ from eager.
// The expected values and errors are those of PyTorch 2.14.1.

#include <limits>

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/semantics/lanes.h"

namespace tenuto::test {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

using ArithmeticTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(ArithmeticTest);

TEST_P(ArithmeticTest, RsubSubtractsTheScaledFirstOperand) {
  EXPECT_THAT(rsub("f32[1]"_lanes, "f32[10]"_lanes, 3), IsInEveryLane("f32[7]"));
  EXPECT_THAT(rsub("f32[1]"_lanes, 10, 3), IsInEveryLane("f32[7]"));
  EXPECT_THAT(rsub("u8[3]"_lanes, 1), IsInEveryLane("u8[254]"));
  EXPECT_THAT(rsub("u8[3]"_lanes, 1.5), IsInEveryLane("f32[-1.5]"));
  EXPECT_FAILS(rsub("i32[3]"_lanes, "i32[1]"_lanes, 1.5), "rsub", "alpha");
  EXPECT_FAILS(rsub("bool[1]"_lanes, 1), "rsub", "bool");
}

TEST_P(ArithmeticTest, ALowerRankCountsOnlyInAHigherCategory) {
  EXPECT_THAT("u8[1]"_lanes < -1, IsInEveryLane("bool[1]"));
  EXPECT_THAT("u8[1]"_lanes < "i64(-1)"_t, IsInEveryLane("bool[1]"));
  EXPECT_THAT("u8[1]"_lanes < "i64[-1]"_lanes, IsInEveryLane("bool[0]"));
  EXPECT_THAT("u8[1]"_lanes < -1.0, IsInEveryLane("bool[0]"));
  EXPECT_THAT("u8[1]"_lanes < 256, IsInEveryLane("bool[0]"));
  EXPECT_THAT("u8[255]"_lanes == -1, IsInEveryLane("bool[1]"));
  EXPECT_THAT("u8[1]"_lanes + -1, IsInEveryLane("u8[0]"));
  EXPECT_THAT("u8[1]"_lanes + 300, IsInEveryLane("u8[45]"));
  EXPECT_THAT("u8[200]"_lanes + 1.5, IsInEveryLane("f32[201.5]"));
}

TEST_P(ArithmeticTest, ClampCastsItsBoundsFirst) {
  EXPECT_THAT(clamp("u8[0, 5, 200]"_lanes, -10, 10), IsInEveryLane("u8[10, 10, 10]"));
  EXPECT_THAT(clamp("u8[0]"_lanes, -10), IsInEveryLane("u8[246]"));
  EXPECT_THAT(clamp("u8[0]"_lanes, "i64[-10]"_lanes, "i64[10]"_lanes), IsInEveryLane("i64[0]"));
  EXPECT_THAT(clamp("u8[0]"_lanes, -10.0, 10.0), IsInEveryLane("f32[0]"));
  EXPECT_THAT(clamp("f32[0]"_lanes, 5, 1), IsInEveryLane("f32[1]"));
  EXPECT_THAT(clamp("f32[nan]"_lanes, -1, 1), IsInEveryLane("f32[nan]"));
  EXPECT_THAT(clamp("f32[0]"_lanes, kNan, 1), IsInEveryLane("f32[nan]"));
  EXPECT_FAILS(clamp("u8[0]"_lanes, 0, 300), "clamp", "overflow");
}

TEST_P(ArithmeticTest, OrderAndDivisionFollowSignedness) {
  EXPECT_THAT(maximum("u8[200]"_lanes, "u8[100]"_lanes), IsInEveryLane("u8[200]"));
  EXPECT_THAT(minimum("u8[200]"_lanes, "u8[100]"_lanes), IsInEveryLane("u8[100]"));
  EXPECT_THAT(maximum("i8[-56]"_lanes, "i8[100]"_lanes), IsInEveryLane("i8[100]"));
  EXPECT_THAT("u8[200]"_lanes > "u8[100]"_lanes, IsInEveryLane("bool[1]"));
  EXPECT_THAT("i8[-56]"_lanes > "i8[100]"_lanes, IsInEveryLane("bool[0]"));
  EXPECT_THAT(floor_divide("u8[200]"_lanes, "u8[129]"_lanes), IsInEveryLane("u8[1]"));
  EXPECT_THAT("u8[200]"_lanes % 129, IsInEveryLane("u8[71]"));
  EXPECT_THAT("u8[200]"_lanes >> 1, IsInEveryLane("u8[100]"));
  EXPECT_THAT("i8[-56]"_lanes >> 1, IsInEveryLane("i8[-28]"));
}

TEST_P(ArithmeticTest, ShiftsPastTheWidthAreDefined) {
  EXPECT_THAT("i32[1]"_lanes << 32, IsInEveryLane("i32[0]"));
  EXPECT_THAT("i32[1]"_lanes << -1, IsInEveryLane("i32[0]"));
  EXPECT_THAT("u8[1]"_lanes << 8, IsInEveryLane("u8[0]"));
  EXPECT_THAT("i32[-8]"_lanes >> 40, IsInEveryLane("i32[-1]"));
  EXPECT_THAT("i64[1, 1, 1]"_lanes << "i64[63, 64, -1]"_lanes,
              IsInEveryLane("i64[-9223372036854775808, 0, 0]"));
  EXPECT_THAT("i8[-8, 8, -8]"_lanes >> "i8[8, 8, -1]"_lanes, IsInEveryLane("i8[-1, 0, -1]"));
}

TEST_P(ArithmeticTest, DataMayBeZero) {
  const Tensor a = "i32[0, 1, 2]"_lanes;
  EXPECT_THAT(a / a, IsInEveryLane("f32[nan, 1, 1]"));
  EXPECT_THAT("i32[1]"_lanes / 0, IsInEveryLane("f32[inf]"));
  EXPECT_THAT(floor_divide("f32[1, 0, -1]"_lanes, 0), IsInEveryLane("f32[inf, nan, -inf]"));
  EXPECT_FAILS(Evaluate(floor_divide(a, a)), "floor_divide", "by zero");
  EXPECT_FAILS(Evaluate(a % a), "remainder", "by zero");
  EXPECT_FAILS(Evaluate(fmod(a, a)), "fmod", "by zero");
  EXPECT_FAILS(Evaluate(div(a, a, "trunc")), "div", "by zero");
  EXPECT_FAILS(Evaluate((a * 0) % a), "remainder", "by zero");
  EXPECT_FAILS(Evaluate(floor_divide(a, 0)), "floor_divide", "by zero");
}

TEST_P(ArithmeticTest, IntegerDivisionRoundsAsItsOpSays) {
  EXPECT_THAT(floor_divide("i32[-7]"_lanes, 2), IsInEveryLane("i32[-4]"));
  EXPECT_THAT("i32[-7]"_lanes % 2, IsInEveryLane("i32[1]"));
  EXPECT_THAT(fmod("i32[-7]"_lanes, 2), IsInEveryLane("i32[-1]"));
  EXPECT_THAT(div("i32[-7]"_lanes, 2, "trunc"), IsInEveryLane("i32[-3]"));
  EXPECT_THAT(floor_divide("i32[-2147483648]"_lanes, -1), IsInEveryLane("i32[-2147483648]"));
  EXPECT_THAT("i32[-2147483648]"_lanes % -1, IsInEveryLane("i32[0]"));
  EXPECT_THAT(floor_divide("i64[-9223372036854775808]"_lanes, -1),
              IsInEveryLane("i64[-9223372036854775808]"));
  EXPECT_THAT("i64[-9223372036854775808]"_lanes % -1, IsInEveryLane("i64[0]"));
}

TEST_P(ArithmeticTest, DataWraps) {
  const Tensor largest = "i32[2147483647]"_lanes;
  const Tensor x = "i32[65537]"_lanes;
  EXPECT_THAT(largest > largest + 4, IsInEveryLane("bool[1]"));
  EXPECT_THAT((x * x) % x, IsInEveryLane("i32[65536]"));
  EXPECT_THAT(("i32[1073741824]"_lanes * 6) % 3, IsInEveryLane("i32[1]"));
  EXPECT_THAT(abs("i32[-2147483648]"_lanes), IsInEveryLane("i32[-2147483648]"));
  EXPECT_THAT(-"i64[-9223372036854775808]"_lanes, IsInEveryLane("i64[-9223372036854775808]"));
  EXPECT_THAT(pow("i8[3]"_lanes, 5), IsInEveryLane("i8[-13]"));
}

TEST_P(ArithmeticTest, FloatsAreNotReals) {
  const Tensor large = "f32[1e20]"_lanes;
  const Tensor x = "f32[nan, inf, -0.0]"_lanes;
  EXPECT_THAT(large < large + 4, IsInEveryLane("bool[0]"));
  EXPECT_THAT(x == x, IsInEveryLane("bool[0, 1, 1]"));
  EXPECT_THAT(x - x, IsInEveryLane("f32[nan, nan, 0]"));
  EXPECT_THAT(x * 0, IsInEveryLane("f32[nan, nan, -0]"));
  EXPECT_THAT(x + 0, IsInEveryLane("f32[nan, inf, 0]"));
}

TEST_P(ArithmeticTest, NothingIsReassociatedOrContracted) {
  const Tensor x = "f32[1.0002441]"_lanes;
  EXPECT_THAT(("f32[1]"_lanes + "f32[1e8]"_lanes) - "f32[1e8]"_lanes, IsInEveryLane("f32[0]"));
  EXPECT_THAT(("f32[1]"_lanes + 1e8) - 1e8, IsInEveryLane("f32[0]"));
  EXPECT_THAT("f32[5, 10, 17]"_lanes / 3, IsInEveryLane("f32[1.6666666, 3.3333333, 5.6666665]"));
  EXPECT_THAT("f64[5, 49]"_lanes / 49, IsInEveryLane("f64[0.10204081632653061, 1]"));
  EXPECT_THAT((x * x) - "f32[1.0004883]"_lanes, IsInEveryLane("f32[0]"));
  EXPECT_THAT((x * x) + -1.0004883, IsInEveryLane("f32[0]"));
}

TEST_P(ArithmeticTest, HalfTypesRoundAfterEveryOp) {
  EXPECT_THAT(("f16[2048]"_lanes + "f16[1]"_lanes) + "f16[1]"_lanes, IsInEveryLane("f16[2048]"));
  EXPECT_THAT(("bf16[256]"_lanes + "bf16[1]"_lanes) + "bf16[1]"_lanes, IsInEveryLane("bf16[256]"));
  EXPECT_THAT(("f16[300]"_lanes * "f16[300]"_lanes) / "f16[300]"_lanes, IsInEveryLane("f16[inf]"));
  EXPECT_THAT(("bf16[1.0078125]"_lanes * "bf16[1.0078125]"_lanes).to(kFloat32),
              IsInEveryLane("f32[1.015625]"));
  EXPECT_THAT("f32[2049]"_lanes.to(kFloat16).to(kFloat32), IsInEveryLane("f32[2048]"));
}

TEST_P(ArithmeticTest, AlphaIsOneFusedMultiplyAdd) {
  const Tensor x = "f32[1.0002441]"_lanes;
  EXPECT_THAT(add("f32[-1.0004883]"_lanes, x, 1.0002441), IsInEveryLane("f32[5.9604645e-08]"));
  EXPECT_THAT(sub("f32[1.0004883]"_lanes, x, 1.0002441), IsInEveryLane("f32[-5.9604645e-08]"));
  EXPECT_THAT(rsub(x, "f32[1.0004883]"_lanes, 1.0002441), IsInEveryLane("f32[-5.9604645e-08]"));
}

TEST_P(ArithmeticTest, HalfTypesMultiplyByAnUnroundedScalarButAddARoundedOne) {
  EXPECT_THAT("f16[0.001]"_lanes * 1e6, IsInEveryLane("f16[1000.5]"));
  EXPECT_THAT("f16[0.001]"_lanes * "f32(1e6)"_t, IsInEveryLane("f16[1000.5]"));
  EXPECT_THAT("f16[1000]"_lanes / 1e6, IsInEveryLane("f16[0.001]"));
  EXPECT_THAT("bf16[3]"_lanes * 1.0039, IsInEveryLane("bf16[3.02]"));
  EXPECT_THAT("bf16[3]"_lanes / 1.0039, IsInEveryLane("bf16[2.98]"));
  EXPECT_THAT("f16[2048]"_lanes + 1.0001, IsInEveryLane("f16[2048]"));
  EXPECT_THAT("bf16[256]"_lanes + 1.001, IsInEveryLane("bf16[256]"));
}

TEST_P(ArithmeticTest, SpecialExponentsAreProductsOrRoots) {
  const Tensor x = "f32[1.1, 2.3, -3.7, 7.9]"_lanes;
  EXPECT_THAT(pow(x, 2), IsInEveryLane("f32[1.21, 5.29, 13.690001, 62.41]"));
  EXPECT_THAT(pow(x, 3), IsInEveryLane("f32[1.3310001, 12.167, -50.653004, 493.039]"));
  EXPECT_THAT(pow(x, -1), IsInEveryLane("f32[0.9090909, 0.43478262, -0.27027026, 0.12658228]"));
  EXPECT_THAT(pow(x, -2), IsInEveryLane("f32[0.82644624, 0.18903592, 0.07304601, 0.016023073]"));
  EXPECT_THAT(pow("f32[6.25, -0.0, -inf]"_lanes, 0.5), IsInEveryLane("f32[2.5, -0, nan]"));
  EXPECT_THAT(pow("f32[nan, 0]"_lanes, 0), IsInEveryLane("f32[1, 1]"));
}

}  // namespace
}  // namespace tenuto::test
