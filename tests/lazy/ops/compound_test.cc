// Einstein's notation, and arithmetic of several steps.
// The expected values and errors are those of PyTorch 2.14.1.

#include <tuple>

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/lazy/ops/samples.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using CompoundTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(CompoundTest);

TEST_P(CompoundTest, Contracts) {
  const Tensor a = Sample({2, 3});
  const Tensor b = Sample({2, 3, 2});
  EXPECT_THAT(einsum("ij, kj -> ki", {a, a + 1}), Is("f32[[32, 14], [22, 28]]"));
  EXPECT_THAT(einsum("bij,bjk->bik", {b, b.transpose(1, 2)}),
              Is("f32[[[10, 11, -17], [11, 17, -18], [-17, -18, 29]], [[9, 6, 12], [6, 29,"
                 " 38], [12, 38, 52]]]"));
  EXPECT_THAT(einsum("ij,jk,kl", {a, a.t(), a}), Is("f32[[94, -106, 136], [78, -166, 124]]"));
  EXPECT_THAT(einsum("...j,ij->i...", {b, Sample({1, 2})}),
              Is("f32[[[10, 11, -17], [3, 17, 22]]]"));
  EXPECT_THAT(einsum("...i,...i", {b, Sample({1, 2})}), Is("f32[[10, 11, -17], [3, 17, 22]]"));
  EXPECT_THAT(einsum("abc,cb->a", {b, a}), Is("f32[-17, 18]"));
  EXPECT_THAT(einsum("ij,jk->ik", {a, Sample({1, 2})}), Is("f32[[18, -6], [-6, 2]]"));
  EXPECT_THAT(einsum("i,j", {"f32[1, 2]"_t, "i64[3, 4]"_t}), Is("f32[[3, 4], [6, 8]]"));
  EXPECT_THAT(einsum("ij,ij->j", {a.to(kInt64), a.to(kInt64)}), Is("i64[10, 26, 20]"));
  EXPECT_THAT(einsum("ij,kl->ik", {a, a}), Is("f32[[36, -12], [-12, 4]]"));
  EXPECT_THAT(einsum(",", {"f32(2)"_t, "f32(3)"_t}), Is("f32(6)"));
}

TEST_P(CompoundTest, RearrangesOneOperand) {
  const Tensor x = Sample({2, 3, 2});
  EXPECT_THAT(einsum("aZb", {x}),
              Is("f32[[[3, -1], [0, -3]], [[4, 1], [5, -2]], [[-5, 2], [6, -4]]]"));
  EXPECT_THAT(einsum("iji->j", {x}), Is("f32[0, 2, -9]"));
  EXPECT_THAT(einsum("i...i->i...", {x}), Is("f32[[3, 4, -5], [-3, -2, -4]]"));
  EXPECT_THAT(einsum("iii", {Sample({2, 2, 2})}), Is("f32(0)"));
  EXPECT_THAT(einsum("...i->i", {x}), Is("f32[13, -7]"));
  EXPECT_FAILS(einsum("ij", {x}), "einsum", "do not suit");
  EXPECT_FAILS(einsum("ijk,k", {x}), "einsum", "2 operands");
  EXPECT_FAILS(einsum("i1k", {x}), "einsum", "must be letters");
  EXPECT_FAILS(einsum("...i...", {x}), "einsum", "one ellipsis");
  EXPECT_FAILS(einsum("ijk->l", {x}), "einsum", "in no operand");
  EXPECT_FAILS(einsum("ijk->ii", {x}), "einsum", "repeated");
  EXPECT_FAILS(einsum("iik", {x}), "einsum", "must be 2");
  EXPECT_FAILS(einsum("ijk,j", {x, "f32[1, 2]"_t}), "einsum", "3");
}

TEST_P(CompoundTest, AddsProducts) {
  const Tensor x = Sample({2, 1, 2});
  EXPECT_THAT(baddbmm("f32[1, 2]"_t, x, Sample({2, 2, 2}), 2, -1),
              Is("f32[[[-3, 8]], [[22, -1]]]"));
  EXPECT_THAT(baddbmm("f32(nan)"_t, x, Sample({2, 2, 1}), 0), Is("f32[[[10]], [[17]]]"));
  EXPECT_FAILS(baddbmm("f32(1)"_t, x, Sample({1, 2, 2})), "baddbmm", "must be 2");
  const Tensor a = "f32[0.1, -2.3, 7]"_t;
  const Tensor b = "f32[0.7, 1.9, -0.3]"_t;
  EXPECT_THAT(addcmul(a, a, b, 0.3), IsNear("f32[0.121, -3.6109998, 6.37]"));
  EXPECT_THAT(addcmul("i32[1, 2]"_t, "u8[3]"_t, "i64(4)"_t, -2), Is("i32[-23, -22]"));
  EXPECT_THAT(addcdiv(a, a, b, 0.3), Is("f32[0.14285715, -2.663158, 0]"));
  EXPECT_THAT(a.clone().addcmul_(a, b).addcdiv_(b, a), IsNear("f32[7.17, -7.4960866, 4.857143]"));
  EXPECT_FAILS(addcdiv(a, "i64[1]"_t, "i64[1]"_t), "addcdiv", "floating point");
}

TEST_P(CompoundTest, Interpolates) {
  const Tensor a = "f32[0.1, -2.3, 7]"_t;
  const Tensor b = "f32[0.7, 1.9, -0.3]"_t;
  EXPECT_THAT(lerp(a, b, 0.3), Is("f32[0.28, -1.04, 4.81]"));
  EXPECT_THAT(lerp(a, b, "f32[1, 0, 1.7]"_t), Is("f32[0.7, -2.3, -5.4100003]"));
  EXPECT_THAT(a.to(kBFloat16).lerp_(b.to(kBFloat16), 0.6),
              Is("bf16[0.45898438, 0.22070312, 2.625]"));
  EXPECT_FAILS(lerp(a, b.to(kFloat64), 0.5), "lerp", "dtypes must match");
}

TEST_P(CompoundTest, TreatsSpecialValues) {
  const Tensor x = "f32[nan, 1, nan, -inf, inf, -0.0]"_t;
  const Tensor y = "f32[2, nan, nan, 0, 0, -1]"_t;
  EXPECT_THAT(fmax(x, y), Is("f32[2, 1, nan, 0, inf, -0]"));
  EXPECT_THAT(fmin(x, y), Is("f32[2, 1, nan, -inf, 0, -1]"));
  EXPECT_THAT(fmax("u8[200]"_t, "i32[-1]"_t), Is("i32[200]"));
  EXPECT_THAT(nan_to_num(x), Is("f32[0, 1, 0, -3.4028235e+38, 3.4028235e+38, -0]"));
  EXPECT_THAT(nan_to_num(x.to(kFloat16)), Is("f16[0, 1, 0, -65504, 65504, -0]"));
  EXPECT_THAT(x.clone().nan_to_num_(1, 2, 3), Is("f32[1, 1, 1, 3, 2, -0]"));
  EXPECT_THAT(signbit("f16[-0.0, 0, -inf, 3]"_t), Is("bool[1, 0, 1, 0]"));
  EXPECT_THAT(signbit("i8[-1, 0]"_t), Is("bool[1, 0]"));
  EXPECT_THAT(signbit("bool[1]"_t), Is("bool[0]"));
}

TEST_P(CompoundTest, GivesTheMeanWithTheVariance) {
  const auto [variance, average] = var_mean(Sample({2, 3}), {1}, 0, true);
  EXPECT_THAT(variance, IsNear("f32[[4.6666665], [9.555555]]"));
  EXPECT_THAT(average, IsNear("f32[[2], [-0.6666667]]"));
}

}  // namespace
}  // namespace tenuto::test
