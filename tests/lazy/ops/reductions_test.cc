// Reductions, scans, normalisation, sorting and matrix products.
// The expected values and errors are those of PyTorch 2.14.1.

#include <tuple>

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using ReductionTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(ReductionTest);

TEST_P(ReductionTest, SumsAndProducts) {
  const Tensor x = "f32[[1, 2, 3], [4, 5, -6]]"_t;
  EXPECT_THAT(x.sum(), Is("f32(9)"));
  EXPECT_THAT(x.sum(0), Is("f32[5, 7, -3]"));
  EXPECT_THAT(x.sum({1, 0}, true), Is("f32[[9]]"));
  EXPECT_THAT(sum(x, kFloat64), Is("f64(9)"));
  EXPECT_THAT(sum("u8[200, 200]"_t), Is("i64(400)"));
  EXPECT_THAT(sum("bool[1, 1]"_t), Is("i64(2)"));
  EXPECT_THAT(sum("bool[1, 1]"_t, kBool), Is("bool(1)"));
  EXPECT_THAT(sum("f32[1.5, 1.5]"_t, kInt32), Is("i32(2)"));
  EXPECT_THAT(sum("f32<0, 2>"_t, 0), Is("f32[0, 0]"));
  EXPECT_THAT(sum("f32(3)"_t, 0), Is("f32(3)"));
  EXPECT_THAT(prod(x), Is("f32(-720)"));
  EXPECT_THAT(prod(x, 1, true), Is("f32[[6], [-120]]"));
  EXPECT_THAT(prod("i32[]"_t), Is("i64(1)"));
  EXPECT_THAT(count_nonzero("f32[0, nan, 2]"_t), Is("i64(2)"));
  EXPECT_THAT(cumsum(x, 1), Is("f32[[1, 3, 6], [4, 9, 3]]"));
  EXPECT_THAT(cumsum("u8[200, 200]"_t, 0), Is("i64[200, 400]"));
  EXPECT_THAT(cumprod(x, 0), Is("f32[[1, 2, 3], [4, 10, -18]]"));
  EXPECT_THAT(cumsum("f32(2)"_t, 0), Is("f32(2)"));
  EXPECT_FAILS(x.sum(2), "sum", "range");
  EXPECT_FAILS(x.sum({0, -2}), "sum", "more than once");
}

TEST_P(ReductionTest, Moments) {
  const Tensor x = "f32[[1, 2, 3], [4, 5, -6]]"_t;
  EXPECT_THAT(mean(x), Is("f32(1.5)"));
  EXPECT_THAT(mean(x, -1, true), Is("f32[[2], [1]]"));
  EXPECT_THAT(mean("f32[]"_t), Is("f32(nan)"));
  EXPECT_THAT(mean("i32[1, 2]"_t, kFloat64), Is("f64(1.5)"));
  EXPECT_THAT(mean("f16[60000, 60000]"_t), Is("f16(60000)"));
  EXPECT_THAT(var(x, 1), Is("f32[1, 37]"));
  EXPECT_THAT(var(x, 0, 0, true), Is("f32[[2.25, 2.25, 20.25]]"));
  EXPECT_THAT(var("f32[1]"_t), Is("f32(nan)"));
  EXPECT_THAT(var("f32[1, 2]"_t, 0, 3), Is("f32(inf)"));
  EXPECT_THAT(var("f32[10000000, 10000001, 10000002]"_t), Is("f32(1)"));
  EXPECT_THAT(var(x, false), IsNear("f32(12.916667)"));
  EXPECT_THAT(tenuto::std(x), IsNear("f32(3.9370039)"));
  EXPECT_THAT(tenuto::std(x, 1, 0.5), IsNear("f32[0.8944272, 5.440588]"));
  EXPECT_FAILS(mean("i32[1]"_t), "mean", "not implemented for int32");
  EXPECT_FAILS(var("i32[1, 2]"_t), "var", "not implemented for int32");
}

TEST_P(ReductionTest, Extremes) {
  const Tensor x = "f32[[1, 7, 7], [nan, 5, nan], [-inf, -inf, 0]]"_t;
  EXPECT_THAT(amax(x, 1), Is("f32[7, nan, 0]"));
  EXPECT_THAT(amin(x, 0, true), Is("f32[[nan, -inf, nan]]"));
  EXPECT_THAT(amax("u8[200, 100]"_t), Is("u8(200)"));
  EXPECT_THAT(amax("f32<0, 3>"_t, 1), Is("f32[]"));
  EXPECT_THAT(max("i32[[1, 5], [3, 2]]"_t), Is("i32(5)"));
  EXPECT_THAT(min("i32[1, 5]"_t, "i32[3, 2]"_t), Is("i32[1, 2]"));
  EXPECT_THAT(argmax(x, 1), Is("i64[1, 0, 2]"));
  EXPECT_THAT(argmin(x, 1, true), Is("i64[[0], [0], [0]]"));
  EXPECT_THAT(argmax(x, 0), Is("i64[1, 0, 1]"));
  EXPECT_THAT(argmax(x), Is("i64(3)"));
  EXPECT_THAT(argmin("i32[[3, 1], [1, 2]]"_t, {}, true), Is("i64[[1]]"));
  EXPECT_THAT(argmax("f32(1)"_t), Is("i64(0)"));
  EXPECT_THAT(std::get<0>(max(x, 1)), Is("f32[7, nan, 0]"));
  EXPECT_THAT(std::get<1>(min(x, 0, true)), Is("i64[[1, 2, 1]]"));
  EXPECT_THAT(std::get<1>(max("bool[0, 1, 1]"_t, 0)), Is("i64(1)"));
  EXPECT_FAILS(amax("f32<0, 3>"_t, 0), "amax", "size 0");
  EXPECT_FAILS(argmin("f32[]"_t), "argmin", "size 0");
  EXPECT_FAILS(argmax("bool[1]"_t), "argmax", "not implemented for bool");
}

TEST_P(ReductionTest, AnyAndAll) {
  const Tensor x = "f32[[0, nan], [2, 1]]"_t;
  EXPECT_THAT(any(x), Is("bool(1)"));
  EXPECT_THAT(all(x), Is("bool(0)"));
  EXPECT_THAT(all(x, 1), Is("bool[0, 1]"));
  EXPECT_THAT(any(x, 0, true), Is("bool[[1, 1]]"));
  EXPECT_THAT(any("u8[0, 2]"_t), Is("u8(1)"));
  EXPECT_THAT(any("bool[]"_t), Is("bool(0)"));
  EXPECT_THAT(all("bool[]"_t), Is("bool(1)"));
}

TEST_P(ReductionTest, Softmax) {
  const Tensor x = "f32[[1, 2, -inf], [1000, 1001, 999]]"_t;
  EXPECT_THAT(softmax(x, -1),
              IsNear("f32[[0.26894143, 0.7310586, 0], [0.24472848, 0.66524094, 0.09003057]]"));
  EXPECT_THAT(softmax(x, 0), IsNear("f32[[0, 0, 0], [1, 1, 1]]"));
  EXPECT_THAT(softmax("f32[-inf, -inf]"_t, 0), IsNear("f32[nan, nan]"));
  EXPECT_THAT(softmax("f16[1, 2]"_t, 0), IsNear("f16[0.269, 0.731]"));
  EXPECT_THAT(softmax("i32[1, 2]"_t, 0, kFloat64),
              IsNear("f64[0.26894142136999516, 0.7310585786300049]"));
  EXPECT_THAT(softmax("f32<2, 0>"_t, 1), IsNear("f32<2, 0>"));
  EXPECT_THAT(softmax("f32(5)"_t, 0), IsNear("f32(1)"));
  EXPECT_THAT(log_softmax(x, 1),
              IsNear("f32[[-1.3132616, -0.31326166, -inf], [-1.4076059, -0.40760595, -2.407606]]"));
  EXPECT_THAT(logsumexp(x, 1), IsNear("f32[2.3132617, 1001.4076]"));
  EXPECT_THAT(logsumexp("f32[[inf, 1], [-inf, -inf]]"_t, 1, true), IsNear("f32[[inf], [-inf]]"));
  EXPECT_THAT(logsumexp("i32[]"_t, 0), IsNear("f32(-inf)"));
  EXPECT_FAILS(softmax("i32[1]"_t, 0), "softmax", "not implemented for int32");
}

TEST_P(ReductionTest, LayerNorm) {
  const Tensor x = "f32[[1, 2, 6], [4, 4, 4]]"_t;
  EXPECT_THAT(layer_norm(x, {3}), IsNear("f32[[-0.9258191, -0.46290955, 1.3887286], [0, 0, 0]]"));
  EXPECT_THAT(layer_norm(x, {3}, "f32[1, 2, 3]"_t, "f32[0, 1, -1]"_t, 0.1),
              IsNear("f32[[-0.9160572, 0.08394277, 3.1222577], [0, 1, -1]]"));
  EXPECT_THAT(
      layer_norm(x, {2, 3}),
      IsNear("f32[[-1.5554245, -0.9332547, 1.5554245], [0.3110849, 0.3110849, 0.3110849]]"));
  EXPECT_THAT(layer_norm("f16[1, 3]"_t, {2}, "f32[1, 2]"_t), IsNear("f16[-1, 2]"));
  EXPECT_THAT(layer_norm("f32<2, 0>"_t, {0}), IsNear("f32<2, 0>"));
  EXPECT_FAILS(layer_norm(x, {2}), "layer_norm", "the input");
  EXPECT_FAILS(layer_norm(x, {3}, "f32[1]"_t), "layer_norm", "the weight");
  EXPECT_FAILS(layer_norm(x, {3}, "f64[1, 1, 1]"_t), "layer_norm", "dtypes must match");
}

TEST_P(ReductionTest, Sorting) {
  const Tensor x = "f32[[3, nan, 1, 3], [2, 0, -inf, 5]]"_t;
  EXPECT_THAT(std::get<0>(sort(x)), Is("f32[[1, 3, 3, nan], [-inf, 0, 2, 5]]"));
  EXPECT_THAT(std::get<1>(sort(x, 1, true)), Is("i64[[1, 0, 3, 2], [3, 0, 1, 2]]"));
  EXPECT_THAT(argsort(x, 0), Is("i64[[1, 1, 1, 0], [0, 0, 0, 1]]"));
  EXPECT_THAT(argsort("bool[1, 0, 1]"_t), Is("i64[1, 0, 2]"));
  EXPECT_THAT(std::get<0>(sort("f32(2)"_t)), Is("f32(2)"));
  EXPECT_THAT(std::get<0>(topk(x, 2)), Is("f32[[nan, 3], [5, 2]]"));
  EXPECT_THAT(std::get<1>(topk(x, 1, 0, false)), Is("i64[[1, 1, 1, 0]]"));
  EXPECT_THAT(std::get<0>(topk(x, 0)), Is("f32<2, 0>"));
  EXPECT_FAILS(topk(x, 5), "topk", "k is 5");
  EXPECT_FAILS(sort(x, 2), "sort", "range");
}

TEST_P(ReductionTest, MatrixProducts) {
  const Tensor a = "f32[[1, 2, 3], [4, 5, 6]]"_t;
  const Tensor v = "f32[1, 0, -2]"_t;
  const Tensor batch = stack({a, a + 1});
  EXPECT_THAT(matmul(a, a.t()), Is("f32[[14, 32], [32, 77]]"));
  EXPECT_THAT(matmul(a, v), Is("f32[-5, -8]"));
  EXPECT_THAT(matmul(v, a.t()), Is("f32[-5, -8]"));
  EXPECT_THAT(matmul(v, v), Is("f32(5)"));
  EXPECT_THAT(matmul(batch, a.t()), Is("f32[[[14, 32], [32, 77]], [[20, 47], [38, 92]]]"));
  EXPECT_THAT(matmul(batch, v), Is("f32[[-5, -8], [-6, -9]]"));
  EXPECT_THAT(matmul(a, batch.transpose(1, 2)),
              Is("f32[[[14, 32], [32, 77]], [[20, 38], [47, 92]]]"));
  EXPECT_THAT(matmul(v, batch.transpose(1, 2)), Is("f32[[-5, -8], [-6, -9]]"));
  EXPECT_THAT(matmul(batch, a.t().unsqueeze(0)),
              Is("f32[[[14, 32], [32, 77]], [[20, 47], [38, 92]]]"));
  EXPECT_THAT(matmul("f32<2, 0>"_t, "f32<0, 1>"_t), Is("f32[[0], [0]]"));
  EXPECT_THAT(matmul("f32<0, 2, 3>"_t, a.t()), Is("f32<0, 2, 2>"));
  EXPECT_THAT(matmul("u8[[200, 3]]"_t, "u8[[2], [1]]"_t), Is("u8[[147]]"));
  EXPECT_THAT(matmul("f16[2048, 1, 1]"_t, "f16[1, 1, 1]"_t), Is("f16(2050)"));
  EXPECT_THAT(mm(a.t(), a), Is("f32[[17, 22, 27], [22, 29, 36], [27, 36, 45]]"));
  EXPECT_THAT(bmm(batch, batch.transpose(1, 2)),
              Is("f32[[[14, 32], [32, 77]], [[29, 56], [56, 110]]]"));
  EXPECT_THAT(mv(a, v), Is("f32[-5, -8]"));
  EXPECT_THAT(dot("i64[1, 2]"_t, "i64[3, 4]"_t), Is("i64(11)"));
  EXPECT_THAT(outer("i32[1, 2]"_t, v), Is("f32[[1, 0, -2], [2, 0, -4]]"));
  EXPECT_FAILS(matmul(a, a), "matmul", "cannot be multiplied");
  EXPECT_FAILS(matmul("i32[[1, 2]]"_t, "i32[[1]]"_t), "matmul", "cannot be multiplied");
  EXPECT_FAILS(matmul("i64[[1, 2]]"_t, "i64[[1]]"_t), "matmul", "second operand");
  EXPECT_FAILS(matmul(a, "f64[1, 2, 3]"_t), "matmul", "dtypes must match");
  EXPECT_FAILS(matmul(a, "f32(1)"_t), "matmul", "rank");
  EXPECT_FAILS(mm(a, v), "mm", "rank 2");
  EXPECT_FAILS(bmm(batch, a.t().unsqueeze(0)), "bmm", "second operand");
}

TEST_P(ReductionTest, ProductsWithABias) {
  const Tensor a = "f32[[1, 2, 3], [4, 5, 6]]"_t;
  EXPECT_THAT(linear(a, a), Is("f32[[14, 32], [32, 77]]"));
  EXPECT_THAT(linear(stack({a, -a}), a, "f32[10, 20]"_t),
              Is("f32[[[24, 52], [42, 97]], [[-4, -12], [-22, -57]]]"));
  EXPECT_THAT(linear(a[0], a, "f32[10, 20]"_t), Is("f32[24, 52]"));
  EXPECT_THAT(linear("f16[[2048, 1]]"_t, "f16[[1, 1]]"_t, "f16[1]"_t), Is("f16[[2050]]"));
  EXPECT_THAT(addmm("f32[1, 2]"_t, a, a.t()), Is("f32[[15, 34], [33, 79]]"));
  EXPECT_THAT(addmm("f32[1, 2]"_t, a, a.t(), 2, 0.5), Is("f32[[9, 20], [18, 42.5]]"));
  EXPECT_THAT(addmm("f32[nan]"_t, a, a.t(), 0), Is("f32[[14, 32], [32, 77]]"));
  EXPECT_FAILS(linear(a, a.t()), "linear", "cannot be multiplied");
  EXPECT_FAILS(addmm(a, "f32[[1]]"_t, "f32[[1]]"_t), "addmm", "does not broadcast");
}

TEST_P(ReductionTest, Attention) {
  const Tensor q = "f32[[[1, 0], [0.5, 2]], [[-1, 1], [0, 0]]]"_t;
  const Tensor k = "f32[[[1, 2], [0, 1], [-1, 0.5]]]"_t;
  const Tensor v = "f32[[[1], [2], [4]]]"_t;
  EXPECT_THAT(scaled_dot_product_attention(q, k, v),
              IsNear("f32[[[1.7040832], [1.2829937]], [[2.5397704], [2.3333335]]]"));
  EXPECT_THAT(scaled_dot_product_attention(q, k, v, "bool[[1, 0, 1], [0, 0, 0]]"_t),
              IsNear("f32[[[1.5867109], [0]], [[2.7624369], [0]]]"));
  EXPECT_THAT(scaled_dot_product_attention(q, k, v, "f32[[0, -inf, 1]]"_t),
              IsNear("f32[[[2.1937065], [1.4152772]], [[3.38413], [3.1931758]]]"));
  EXPECT_THAT(scaled_dot_product_attention(q, k, v, {}, 0, true, 2.0),
              IsNear("f32[[[1], [1.0066929]], [[1], [1.5]]]"));
  EXPECT_THAT(scaled_dot_product_attention(q, k, v, {}, 1), IsNear("f32[[[0], [0]], [[0], [0]]]"));
  EXPECT_THAT(scaled_dot_product_attention(q, "f32<1, 0, 2>"_t, "f32<1, 0, 1>"_t),
              IsNear("f32[[[0], [0]], [[0], [0]]]"));
  EXPECT_THAT(scaled_dot_product_attention(cat({q, -q}), cat({k, k * 2}), cat({v, -v}), {}, 0,
                                           false, {}, true),
              IsNear("f32[[[1.7040832], [1.2829937]], [[2.5397704], [2.3333335]], [[-3.4904475], "
                     "[-3.7772527]], [[-1.9944394], [-2.3333335]]]"));
  EXPECT_FAILS(scaled_dot_product_attention(q, k, v, "bool[[1]]"_t, 0, true),
               "scaled_dot_product_attention", "is_causal");
  EXPECT_FAILS(scaled_dot_product_attention(k, q, q, {}, 0, false, {}, true),
               "scaled_dot_product_attention", "divide");
  EXPECT_FAILS(scaled_dot_product_attention(q, k, v.to(kFloat64)), "scaled_dot_product_attention",
               "dtypes must match");
}

TEST(EqualityTest, ReadsAndCompares) {
  EXPECT_TRUE(equal("f32[1, 2]"_t, "i64[1, 2]"_t));
  EXPECT_FALSE(equal("f32[1, 1]"_t, "f32[1]"_t));
  EXPECT_FALSE(equal("f32[nan]"_t, "f32[nan]"_t));
  EXPECT_TRUE(allclose("f32[1, 1]"_t, "f32[1.000001]"_t));
  EXPECT_FALSE(allclose("f32[1, 1.1]"_t, "f32[1]"_t));
}

}  // namespace
}  // namespace tenuto::test
