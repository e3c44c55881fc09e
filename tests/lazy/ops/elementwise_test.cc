// Elementwise ops and activations.
// The expected values and errors are those of PyTorch 2.14.1.

#include <limits>

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();

using ElementwiseTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(ElementwiseTest);

TEST_P(ElementwiseTest, SignsAndRounding) {
  const Tensor x = "f32[-2.5, -0.5, -0.0, 0.5, 1.5, nan, inf]"_t;
  EXPECT_THAT(-x, Is("f32[2.5, 0.5, 0, -0.5, -1.5, nan, -inf]"));
  EXPECT_THAT(abs(x), Is("f32[2.5, 0.5, 0, 0.5, 1.5, nan, inf]"));
  EXPECT_THAT(sign(x), Is("f32[-1, -1, 0, 1, 1, 0, 1]"));
  EXPECT_THAT(floor(x), Is("f32[-3, -1, -0, 0, 1, nan, inf]"));
  EXPECT_THAT(ceil(x), Is("f32[-2, -0, -0, 1, 2, nan, inf]"));
  EXPECT_THAT(trunc(x), Is("f32[-2, -0, -0, 0, 1, nan, inf]"));
  EXPECT_THAT(round(x), Is("f32[-2, -0, -0, 0, 2, nan, inf]"));
  EXPECT_THAT(frac(x), Is("f32[-0.5, -0.5, 0, 0.5, 0.5, nan, nan]"));
  EXPECT_THAT(square(x), Is("f32[6.25, 0.25, 0, 0.25, 2.25, nan, inf]"));
  EXPECT_THAT(reciprocal(x), Is("f32[-0.4, -2, -inf, 2, 0.6666667, nan, 0]"));
  EXPECT_THAT(isnan(x), Is("bool[0, 0, 0, 0, 0, 1, 0]"));
  EXPECT_THAT(isinf(x), Is("bool[0, 0, 0, 0, 0, 0, 1]"));
  EXPECT_THAT(isfinite(x), Is("bool[1, 1, 1, 1, 1, 0, 0]"));
  EXPECT_THAT(logical_not(x), Is("bool[0, 0, 1, 0, 0, 0, 0]"));
}

TEST_P(ElementwiseTest, UnaryOpsOnIntegers) {
  const Tensor x = "i8[-128, -3, 0, 12]"_t;
  EXPECT_THAT(-x, Is("i8[-128, 3, 0, -12]"));
  EXPECT_THAT(abs(x), Is("i8[-128, 3, 0, 12]"));
  EXPECT_THAT(~x, Is("i8[127, 2, -1, -13]"));
  EXPECT_THAT(sign(x), Is("i8[-1, -1, 0, 1]"));
  EXPECT_THAT(round(x), Is("i8[-128, -3, 0, 12]"));
  EXPECT_THAT(square(x), Is("i8[0, 9, 0, -112]"));
  EXPECT_THAT(reciprocal(x), Is("f32[-0.0078125, -0.33333334, inf, 0.083333336]"));
  EXPECT_THAT(isinf(x), Is("bool[0, 0, 0, 0]"));
  EXPECT_THAT(isfinite(x), Is("bool[1, 1, 1, 1]"));
  EXPECT_THAT(sign("u8[0, 200]"_t), Is("u8[0, 1]"));
  EXPECT_THAT(square("bool[0, 1]"_t), Is("i64[0, 1]"));
  EXPECT_THAT(~"bool[0, 1]"_t, Is("bool[1, 0]"));
  EXPECT_THAT(exp(x), IsNear("f32[0, 0.049787067, 1, 162754.8]"));
  EXPECT_FAILS(-"bool[1]"_t, "neg", "not implemented for bool");
  EXPECT_FAILS(floor("bool[1]"_t), "floor", "not implemented for bool");
  EXPECT_FAILS(~"f32[1]"_t, "bitwise_not", "not implemented for float32");
  EXPECT_FAILS(frac(x), "frac", "not implemented for int8");
}

TEST_P(ElementwiseTest, TranscendentalFunctions) {
  const Tensor x = "f32[-0.75, 0, 0.25, 3]"_t;
  EXPECT_THAT(sqrt(x), IsNear("f32[nan, 0, 0.5, 1.7320508]"));
  EXPECT_THAT(rsqrt(x), IsNear("f32[nan, inf, 2, 0.57735026]"));
  EXPECT_THAT(exp(x), IsNear("f32[0.47236654, 1, 1.2840254, 20.085537]"));
  EXPECT_THAT(exp2(x), IsNear("f32[0.59460354, 1, 1.1892071, 8]"));
  EXPECT_THAT(expm1(x), IsNear("f32[-0.5276334, 0, 0.28402543, 19.085537]"));
  EXPECT_THAT(log(x), IsNear("f32[nan, -inf, -1.3862944, 1.0986123]"));
  EXPECT_THAT(log2(x), IsNear("f32[nan, -inf, -2, 1.5849625]"));
  EXPECT_THAT(log10(x), IsNear("f32[nan, -inf, -0.60206, 0.47712126]"));
  EXPECT_THAT(log1p(x), IsNear("f32[-1.3862944, 0, 0.22314355, 1.3862944]"));
  EXPECT_THAT(sin(x), IsNear("f32[-0.6816388, 0, 0.24740396, 0.14112]"));
  EXPECT_THAT(cos(x), IsNear("f32[0.73168886, 1, 0.9689124, -0.9899925]"));
  EXPECT_THAT(tan(x), IsNear("f32[-0.93159646, 0, 0.25534192, -0.14254655]"));
  EXPECT_THAT(asin(x), IsNear("f32[-0.8480621, 0, 0.25268024, nan]"));
  EXPECT_THAT(acos(x), IsNear("f32[2.4188585, 1.5707964, 1.3181161, nan]"));
  EXPECT_THAT(atan(x), IsNear("f32[-0.6435011, 0, 0.24497867, 1.2490457]"));
  EXPECT_THAT(sinh(x), IsNear("f32[-0.8223167, 0, 0.25261232, 10.017875]"));
  EXPECT_THAT(cosh(x), IsNear("f32[1.2946833, 1, 1.0314131, 10.067662]"));
  EXPECT_THAT(tanh(x), IsNear("f32[-0.63514894, 0, 0.24491866, 0.9950548]"));
  EXPECT_THAT(asinh(x), IsNear("f32[-0.6931472, 0, 0.24746647, 1.8184465]"));
  EXPECT_THAT(acosh(x), IsNear("f32[nan, nan, nan, 1.7627472]"));
  EXPECT_THAT(atanh(x), IsNear("f32[-0.9729551, 0, 0.25541282, nan]"));
  EXPECT_THAT(erf(x), IsNear("f32[-0.71115565, 0, 0.2763264, 0.9999779]"));
  EXPECT_THAT(erfc(x), IsNear("f32[1.7111557, 1, 0.7236736, 2.2090497e-05]"));
  EXPECT_THAT(lgamma(x), IsNear("f32[1.5757046, inf, 1.2880225, 0.6931472]"));
  EXPECT_THAT(sigmoid(x), IsNear("f32[0.3208213, 0.5, 0.5621765, 0.95257413]"));
  EXPECT_THAT(tanh("f64[0.3]"_t), IsNear("f64[0.2913126124515909]"));
  EXPECT_THAT(log("f16[3]"_t), IsNear("f16[1.099]"));
  EXPECT_THAT(atan2("i32[1, -1]"_t, "i32[2, -2]"_t), IsNear("f32[0.4636476, -2.6779451]"));
  EXPECT_THAT(hypot("f32[3, 5]"_t, "f32[4, inf]"_t), IsNear("f32[5, inf]"));
}

TEST_P(ElementwiseTest, Activations) {
  const Tensor x = "f32[-4, -0.5, 0, 2, 30]"_t;
  EXPECT_THAT(relu("f32[-1, -0.0, 2, nan]"_t), Is("f32[0, -0, 2, nan]"));
  EXPECT_THAT(relu("i32[-1, 2]"_t), Is("i32[0, 2]"));
  EXPECT_THAT(relu6(x), Is("f32[0, 0, 0, 2, 6]"));
  EXPECT_THAT(leaky_relu(x), Is("f32[-0.04, -0.005, 0, 2, 30]"));
  EXPECT_THAT(leaky_relu(x, 0.5), Is("f32[-2, -0.25, 0, 2, 30]"));
  EXPECT_THAT(hardtanh(x), Is("f32[-1, -0.5, 0, 1, 1]"));
  EXPECT_THAT(hardtanh("i32[-5, 5]"_t, -1.5, 2.5), Is("i32[-1, 2]"));
  EXPECT_THAT(hardsigmoid(x), Is("f32[0, 0.41666666, 0.5, 0.8333333, 1]"));
  EXPECT_THAT(hardswish(x), Is("f32[-0, -0.20833333, 0, 1.6666666, 30]"));
  EXPECT_THAT(gelu(x), IsNear("f32[-0.00012648106, -0.15426877, 0, 1.9544997, 30]"));
  EXPECT_THAT(gelu(x, "tanh"), IsNear("f32[-7.021427e-05, -0.154286, 0, 1.9545977, 30]"));
  EXPECT_THAT(gelu("bf16[-0.5, 2]"_t), IsNear("bf16[-0.154, 1.95]"));
  EXPECT_THAT(silu(x), IsNear("f32[-0.07194484, -0.18877034, 0, 1.761594, 30]"));
  EXPECT_THAT(mish(x), IsNear("f32[-0.07259175, -0.22074376, 0, 1.943959, 30]"));
  EXPECT_THAT(elu(x), IsNear("f32[-0.9816844, -0.39346933, 0, 2, 30]"));
  EXPECT_THAT(elu(x, 2, 3, 0.5), IsNear("f32[-5.1879883, -1.3271953, 0, 6, 90]"));
  EXPECT_THAT(selu(x), IsNear("f32[-1.7258986, -0.69175816, 0, 2.101402, 31.52103]"));
  EXPECT_THAT(softplus(x), IsNear("f32[0.01814993, 0.474077, 0.6931472, 2.126928, 30]"));
  EXPECT_THAT(softplus(x, 2, 1), IsNear("f32[0.00016770318, 0.15663084, 0.3465736, 2, 30]"));
  EXPECT_THAT(log_sigmoid(x),
              IsNear("f32[-4.01815, -0.974077, -0.6931472, -0.12692802, -9.357623e-14]"));
  EXPECT_FAILS(gelu(x, "erf"), "gelu", "'none' or 'tanh'");
  EXPECT_FAILS(silu("i32[1]"_t), "silu", "not implemented for int32");
  EXPECT_FAILS(relu("bool[1]"_t), "relu", "not implemented for bool");
  EXPECT_FAILS(hardtanh("u8[1]"_t), "hardtanh", "negative");
}

TEST_P(ElementwiseTest, Arithmetic) {
  const Tensor a = "f32[[1], [-7]]"_t;
  const Tensor b = "i32[2, 3]"_t;
  EXPECT_THAT(a + b, Is("f32[[3, 4], [-5, -4]]"));
  EXPECT_THAT(a - b, Is("f32[[-1, -2], [-9, -10]]"));
  EXPECT_THAT(a * b, Is("f32[[2, 3], [-14, -21]]"));
  EXPECT_THAT(a / b, Is("f32[[0.5, 0.33333334], [-3.5, -2.3333333]]"));
  EXPECT_THAT(a % b, Is("f32[[1, 1], [1, 2]]"));
  EXPECT_THAT(2 - a, Is("f32[[1], [9]]"));
  EXPECT_THAT(2 + b, Is("i32[4, 5]"));
  EXPECT_THAT(2.5 * b, Is("f32[5, 7.5]"));
  EXPECT_THAT(7 / b, Is("f32[3.5, 2.3333333]"));
  EXPECT_THAT(-7 % b, Is("i32[1, 2]"));
  EXPECT_THAT(a * a.size(0), Is("f32[[2], [-14]]"));
  EXPECT_THAT(add(a, b, 0.5), Is("f32[[2, 2.5], [-6, -5.5]]"));
  EXPECT_THAT(sub(b, 1, 3), Is("i32[-1, 0]"));
  EXPECT_THAT(div(a, b, "floor"), Is("f32[[0, 0], [-4, -3]]"));
  EXPECT_THAT(div(a, b, "trunc"), Is("f32[[0, 0], [-3, -2]]"));
  EXPECT_THAT(div(-7 * b, 4, "trunc"), Is("i32[-3, -5]"));
  EXPECT_THAT(fmod(a, b), Is("f32[[1, 1], [-1, -1]]"));
  EXPECT_THAT(copysign(b, a), Is("f32[[2, 3], [-2, -3]]"));
  EXPECT_THAT(minimum(a, b), Is("f32[[1, 1], [-7, -7]]"));
  EXPECT_THAT(maximum(a, b), Is("f32[[2, 3], [2, 3]]"));
  EXPECT_THAT("u8[200]"_t + "i8[100]"_t, Is("i16[300]"));
  EXPECT_THAT("f16[1]"_t + "bf16[1]"_t, Is("f32[2]"));
  EXPECT_THAT("f32[1]"_t + "f64(1)"_t, Is("f32[2]"));
  EXPECT_THAT(b + "f64(0.5)"_t, Is("f64[2.5, 3.5]"));
  EXPECT_THAT("bool[0, 1]"_t + "bool[1, 1]"_t, Is("bool[1, 1]"));
  EXPECT_THAT("bool[0, 1]"_t * true, Is("bool[0, 1]"));
  EXPECT_THAT("f32<0, 1>"_t + b, Is("f32<0, 2>"));
  EXPECT_THAT(floor_divide("f16[700.5, -1, 0.1, 1]"_t, "f16[0.37, 3, 2, 0]"_t),
              Is("f16[1893, -1, 0, inf]"));
  EXPECT_THAT(sub("f32[-0.0]"_t, "f32[3]"_t, 0), Is("f32[0]"));
  EXPECT_FAILS(b + "i32[1, 2, 3]"_t, "add", "3");
  EXPECT_FAILS(add("u8[1]"_t, 1, 300), "add", "overflow");
  EXPECT_FAILS(add(b, 1, true), "add", "alpha");
  EXPECT_FAILS(sub("i8[1]"_t, 1, -128), "sub", "overflow");
  EXPECT_FAILS(b - "bool[1]"_t, "sub", "bool");
  EXPECT_FAILS(div(a, b, "round"), "div", "rounding mode");
  EXPECT_FAILS(floor_divide("bool[1]"_t, "bool[1]"_t), "floor_divide", "not implemented for bool");
}

TEST_P(ElementwiseTest, Powers) {
  EXPECT_THAT(pow("i32[2, -3, 0]"_t, 3), Is("i32[8, -27, 0]"));
  EXPECT_THAT(pow("i32[2, -1, 1]"_t, "i32[-1, -3, -2]"_t), Is("i32[0, -1, 1]"));
  EXPECT_THAT(pow(2, "i32[-1, 5]"_t), Is("i32[0, 32]"));
  EXPECT_THAT(pow("bool[0, 1]"_t, 2), Is("i64[0, 1]"));
  EXPECT_THAT(pow("bool[0, 1]"_t, false), Is("bool[1, 1]"));
  EXPECT_THAT(pow("bf16[1.37]"_t, 3), Is("bf16[2.55]"));
  EXPECT_THAT(pow("f16[-0.0, -inf, 4, -4]"_t, 0.5), Is("f16[0, inf, 2, nan]"));
  EXPECT_THAT(pow("f16[-0.0, -inf, 4]"_t, -0.5), Is("f16[inf, 0, 0.5]"));
  EXPECT_THAT(pow("f16[-0.0, -inf]"_t, 3), Is("f16[-0.0, -inf]"));
  EXPECT_THAT(pow("bf16[1.37]"_t, -2), Is("bf16[0.535]"));
  EXPECT_THAT(pow("f32[2, -1, 0]"_t, 1.5), IsNear("f32[2.828427, nan, 0]"));
  EXPECT_THAT(pow("i32[4]"_t, 0.5), IsNear("f32[2]"));
  EXPECT_THAT(pow(2.5, "i32[2]"_t), IsNear("f32[6.25]"));
  EXPECT_THAT(pow("f32[2, -2]"_t, "f32[0.5, 3]"_t), IsNear("f32[1.4142135, -8]"));
  EXPECT_FAILS(pow("i32[2]"_t, -1), "pow", "negative");
  EXPECT_FAILS(pow("u8[2]"_t, 300), "pow", "overflow");
}

TEST_P(ElementwiseTest, ComparisonsAndLogic) {
  const Tensor a = "f32[0, 1, 2, nan]"_t;
  const Tensor b = "i32[0, 2, 1, 3]"_t;
  EXPECT_THAT(a == b, Is("bool[1, 0, 0, 0]"));
  EXPECT_THAT(a != b, Is("bool[0, 1, 1, 1]"));
  EXPECT_THAT(a < b, Is("bool[0, 1, 0, 0]"));
  EXPECT_THAT(a <= b, Is("bool[1, 1, 0, 0]"));
  EXPECT_THAT(a > b, Is("bool[0, 0, 1, 0]"));
  EXPECT_THAT(a >= b, Is("bool[1, 0, 1, 0]"));
  EXPECT_THAT(1 < a, Is("bool[0, 0, 1, 0]"));
  EXPECT_THAT(1 >= a, Is("bool[1, 1, 0, 0]"));
  EXPECT_THAT(1 == a, Is("bool[0, 1, 0, 0]"));
  EXPECT_THAT(logical_and(a, b), Is("bool[0, 1, 1, 1]"));
  EXPECT_THAT(logical_or(a, "bool[0]"_t), Is("bool[0, 1, 1, 1]"));
  EXPECT_THAT(logical_xor(a, "bool[1]"_t), Is("bool[1, 0, 0, 0]"));
  EXPECT_THAT(b & 2, Is("i32[0, 2, 0, 2]"));
  EXPECT_THAT(4 | b, Is("i32[4, 6, 5, 7]"));
  EXPECT_THAT(b ^ b, Is("i32[0, 0, 0, 0]"));
  EXPECT_THAT(b << 2, Is("i32[0, 8, 4, 12]"));
  EXPECT_THAT(64 >> b, Is("i32[64, 16, 32, 8]"));
  EXPECT_THAT(isclose(a, "f32[1e-9, 1.001, 2, nan]"_t), Is("bool[1, 0, 1, 0]"));
  EXPECT_THAT(isclose(a, "f32[0, 1.001, inf, nan]"_t, 0.01, 0, true), Is("bool[1, 1, 0, 1]"));
  EXPECT_FAILS(a & b, "bitwise_and", "not implemented for float32");
  EXPECT_FAILS(isclose(a, b), "isclose", "dtypes must match");
}

TEST_P(ElementwiseTest, Choices) {
  const Tensor x = "f32[-2, 0.5, 3]"_t;
  const Tensor mask = "bool[1, 0, 1]"_t;
  EXPECT_THAT(clamp(x, 0, 1), Is("f32[0, 0.5, 1]"));
  EXPECT_THAT(clamp(x, {}, 1), Is("f32[-2, 0.5, 1]"));
  EXPECT_THAT(clamp(x, "f32[[0], [1]]"_t), Is("f32[[0, 0.5, 3], [1, 1, 3]]"));
  EXPECT_THAT(clamp_min(x, 0), Is("f32[0, 0.5, 3]"));
  EXPECT_THAT(clamp_max("i32[1, 5]"_t, 2.5), Is("f32[1, 2.5]"));
  EXPECT_THAT(where(mask, x, 0), Is("f32[-2, 0, 3]"));
  EXPECT_THAT(where(mask, 1, 2.5), Is("f32[1, 2.5, 1]"));
  EXPECT_THAT(where(mask, "u8[1]"_t, "i8[-1]"_t), Is("i16[1, -1, 1]"));
  EXPECT_THAT(where(mask, "f16[1]"_t, 1e6), Is("f16[1, inf, 1]"));
  EXPECT_THAT(x.where(mask, -x), Is("f32[-2, -0.5, 3]"));
  EXPECT_THAT(masked_fill(x, mask, -kInf), Is("f32[-inf, 0.5, -inf]"));
  EXPECT_THAT(masked_fill("i32[7]"_t, mask, 1.5), Is("i32[1, 7, 1]"));
  EXPECT_THAT(masked_fill(x, mask, "i64(4)"_t), Is("f32[4, 0.5, 4]"));
  EXPECT_FAILS(clamp(x, {}, {}), "clamp", "at least one");
  EXPECT_FAILS(where(x, x, x), "where", "must be bool");
  EXPECT_FAILS(where(mask, "u8[1]"_t, 300), "where", "overflow");
  EXPECT_FAILS(masked_fill("f16[1]"_t, mask, -1e9), "masked_fill", "overflow");
  EXPECT_FAILS(masked_fill(x, mask, x), "masked_fill", "rank 0");
}

TEST_P(ElementwiseTest, Casts) {
  const Tensor x = "f32[-1.75, 0, 0.1, 100.5]"_t;
  EXPECT_THAT(x.to(kBool), Is("bool[1, 0, 1, 1]"));
  EXPECT_THAT(x.to(kInt8), Is("i8[-1, 0, 0, 100]"));
  EXPECT_THAT(x.to(kFloat16), Is("f16[-1.75, 0, 0.1, 100.5]"));
  EXPECT_THAT(x.to(kBFloat16), Is("bf16[-1.75, 0, 0.1, 100.5]"));
  EXPECT_THAT(x.to(kFloat64), Is("f64[-1.75, 0, 0.10000000149011612, 100.5]"));
  EXPECT_THAT("i32[-1, 300]"_t.to(kUInt8), Is("u8[255, 44]"));
  EXPECT_THAT(x.type_as("i64[0]"_t), Is("i64[-1, 0, 0, 100]"));
}

}  // namespace
}  // namespace tenuto::test
