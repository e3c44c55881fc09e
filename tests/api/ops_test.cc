// Every public op, called as a user's program would. The answers are tested elsewhere: here a
// method must be its function, an in-place op its plain form, and the rest must have their shape.

#include <cstdint>
#include <tuple>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"

namespace tenuto {
namespace {

class OpsTest : public testing::Test {
 protected:
  const Tensor x = tensor({{0.25, 0.5}, {1.5, -2.0}}), y = tensor({{2.0, 1.0}, {0.5, 4.0}});
  const Tensor i = tensor({{1, 0}, {0, 1}}), order = tensor({1, 0}), v = tensor({1.0, 2.0});
  const Tensor mask = tensor({{true, false}, {true, true}});
  const Tensor signal = ones({1, 2, 4}), image = ones({1, 2, 4, 4}), volume = ones({1, 2, 4, 4, 4});
};

std::vector<Tensor> Listed(const Tensor& tensor) { return {tensor}; }
std::vector<Tensor> Listed(const std::vector<Tensor>& tensors) { return tensors; }
template <typename... Tensors>
std::vector<Tensor> Listed(const std::tuple<Tensors...>& tensors) {
  return std::apply([](const auto&... each) { return std::vector{each...}; }, tensors);
}

#define SAME(a, b) EXPECT_EQ(dump_ir(Listed(a)), dump_ir(Listed(b)))
#define EQUAL(a, b) EXPECT_TRUE(allclose(a, (b).to((a).dtype()), 0, 0, /*equal_nan=*/true))
#define SHAPE(call, ...) EXPECT_THAT(Listed(call)[0].sizes(), testing::ElementsAre(__VA_ARGS__))
#define METHOD(self, name, ...) \
  SAME(self.name(__VA_ARGS__), tenuto::name(self __VA_OPT__(, ) __VA_ARGS__))
#define IN_PLACE(self, name, ...)  \
  METHOD(self, name, __VA_ARGS__); \
  EQUAL(self.clone().name##_(__VA_ARGS__), self.name(__VA_ARGS__))
#define BINARY(self, name)    \
  IN_PLACE(self, name, self); \
  SHAPE(tenuto::name(1, self), 2, 2)

TEST_F(OpsTest, Unary) {
  IN_PLACE(x, neg);
  IN_PLACE(x, abs);
  IN_PLACE(x, sign);
  IN_PLACE(x, reciprocal);
  IN_PLACE(x, square);
  IN_PLACE(x, sqrt);
  IN_PLACE(x, rsqrt);
  IN_PLACE(x, floor);
  IN_PLACE(x, ceil);
  IN_PLACE(x, trunc);
  IN_PLACE(x, round);
  IN_PLACE(x, frac);
  IN_PLACE(x, exp);
  IN_PLACE(x, exp2);
  IN_PLACE(x, expm1);
  IN_PLACE(x, log);
  IN_PLACE(x, log2);
  IN_PLACE(x, log10);
  IN_PLACE(x, log1p);
  IN_PLACE(x, sin);
  IN_PLACE(x, cos);
  IN_PLACE(x, tan);
  IN_PLACE(x, asin);
  IN_PLACE(x, acos);
  IN_PLACE(x, atan);
  IN_PLACE(x, sinh);
  IN_PLACE(x, cosh);
  IN_PLACE(x, tanh);
  IN_PLACE(x, asinh);
  IN_PLACE(x, acosh);
  IN_PLACE(x, atanh);
  IN_PLACE(x, erf);
  IN_PLACE(x, erfc);
  IN_PLACE(x, lgamma);
  IN_PLACE(x, sigmoid);
  IN_PLACE(x, relu);
  IN_PLACE(x, logical_not);
  IN_PLACE(i, bitwise_not);
}

TEST_F(OpsTest, Binary) {
  BINARY(x, mul);
  BINARY(x, true_divide);
  BINARY(x, floor_divide);
  BINARY(x, remainder);
  BINARY(x, fmod);
  BINARY(x, pow);
  BINARY(x, atan2);
  BINARY(x, hypot);
  BINARY(x, copysign);
  BINARY(x, eq);
  BINARY(x, ne);
  BINARY(x, lt);
  BINARY(x, le);
  BINARY(x, gt);
  BINARY(x, ge);
  BINARY(x, logical_and);
  BINARY(x, logical_or);
  BINARY(x, logical_xor);
  BINARY(i, bitwise_and);
  BINARY(i, bitwise_or);
  BINARY(i, bitwise_xor);
  BINARY(i, bitwise_left_shift);
  BINARY(i, bitwise_right_shift);
}

TEST_F(OpsTest, InPlace) {
  IN_PLACE(x, add, y, 2);
  IN_PLACE(x, sub, 1, 2);
  IN_PLACE(x, div, y, "floor");
  IN_PLACE(x, clamp, 0, y);
  IN_PLACE(x, clamp_min, 1);
  IN_PLACE(x, clamp_max, 1);
  IN_PLACE(x, masked_fill, mask, 3);
  IN_PLACE(x, lerp, y, 0.5);
  IN_PLACE(x, addcmul, y, y, 2);
  IN_PLACE(x, addcdiv, y, y, 2);
  IN_PLACE(x, nan_to_num, 0, 1, -1);
  IN_PLACE(x, tril, 0);
  IN_PLACE(x, triu, 1);
  IN_PLACE(x, cumsum, 0, kFloat32);
  IN_PLACE(x, cumprod, 1, kFloat32);
  IN_PLACE(x, scatter, 0, i, 5);
  IN_PLACE(x, scatter_add, 0, i, y);
  IN_PLACE(x, scatter_reduce, 0, i, y, "amax", false);
  IN_PLACE(x, index_put, {order}, v, true);
  IN_PLACE(x, index_add, 0, order, y, 2);
  IN_PLACE(x, index_copy, 0, order, y);
  IN_PLACE(x, index_fill, 0, order, 2);
  IN_PLACE(x, masked_scatter, mask, y);
  EQUAL(x.clone().copy_(y), y);
  EQUAL(x.clone().fill_(2), full_like(x, 2, kFloat32));
  EQUAL(x.clone().zero_(), zeros_like(x, kFloat32));
  EQUAL(x.clone().uniform_(1, 2).floor(), ones_like(x, kFloat32));
  EQUAL(x.clone().normal_(3, 0), full({2, 2}, 3, kFloat32));
}

TEST_F(OpsTest, Methods) {
  METHOD(x, minimum, y);
  METHOD(x, maximum, y);
  METHOD(x, signbit);
  METHOD(x, isnan);
  METHOD(x, isinf);
  METHOD(x, isfinite);
  METHOD(x, isclose, y, 0.1, 0.1, true);
  METHOD(x, reshape, {4});
  METHOD(x, flatten, 0, 1);
  METHOD(x, unflatten, 0, {1, 2});
  METHOD(x, permute, {1, 0});
  METHOD(x, transpose, 0, 1);
  METHOD(x, t);
  METHOD(x, broadcast_to, {3, 2, 2});
  METHOD(x, unsqueeze, 0);
  METHOD(x, narrow, 0, 1, 1);
  METHOD(x, slice, 0, 0, 2, 2);
  METHOD(x, select, 0, 1);
  METHOD(x, as_strided, {2}, {2}, 1);
  METHOD(x, diagonal, 0, 0, 1);
  METHOD(signal, squeeze);
  METHOD(signal, squeeze, 0);
  METHOD(x, split, 1, 0);
  METHOD(x, chunk, 2, 0);
  METHOD(x, unbind, 0);
  METHOD(x, split_with_sizes, {1, 1}, 0);
  METHOD(x, clone);
  METHOD(x, flip, 0);
  METHOD(x, roll, 1, 0);
  METHOD(x, sum, kFloat64);
  METHOD(x, sum, 0, true, kFloat64);
  METHOD(x, mean, kFloat64);
  METHOD(x, mean, 0, true, kFloat64);
  METHOD(x, prod, kFloat64);
  METHOD(x, prod, 0, true, kFloat64);
  METHOD(x, count_nonzero, 0);
  METHOD(x, var, 0, 1, true);
  METHOD(x, std, 0, 1, true);
  METHOD(x, var, false);
  METHOD(x, std, false);
  METHOD(x, amax, 0, true);
  METHOD(x, amin, 0, true);
  METHOD(x, argmax, 0, true);
  METHOD(x, argmin, 0, true);
  METHOD(x, max);
  METHOD(x, min);
  METHOD(x, max, 0, true);
  METHOD(x, min, 0, true);
  METHOD(x, max, y);
  METHOD(x, min, y);
  METHOD(x, any);
  METHOD(x, any, 0, true);
  METHOD(x, all);
  METHOD(x, all, 0, true);
  METHOD(x, softmax, 0, kFloat64);
  METHOD(x, log_softmax, 0, kFloat64);
  METHOD(x, logsumexp, 0, true);
  METHOD(x, sort, 0, true);
  METHOD(x, topk, 1, 0, false, true);
  METHOD(x, argsort, 0, true);
  METHOD(x, matmul, y);
  METHOD(x, mm, y);
  METHOD(signal, bmm, signal.transpose(1, 2));
  METHOD(x, mv, v);
  METHOD(v, dot, v);
  METHOD(v, outer, v);
  METHOD(x, addmm, x, y, 2, 3);
  METHOD(x, index_select, 0, order);
  METHOD(x, gather, 0, i, false);
  METHOD(x, index, {order});
  METHOD(x, nonzero);
  METHOD(x, masked_select, mask);
  SAME(x.where(mask, 1), where(mask, x, 1));
  SAME(x.to(i), x.to(kInt64));
  SAME(x.type_as(i), x.to(kInt64));
  SAME(x.contiguous(), x);
  SAME(x[1], x.select(0, 1));
  SAME(x[order], x.index({order}));
  SHAPE(x.view({4}), 4);
  SHAPE(x.view({4}).view_as(x), 2, 2);
  SHAPE(x.view({4}).reshape_as(x), 2, 2);
  SHAPE(v.expand({3, -1}), 3, 2);
  SHAPE(v.expand_as(x), 2, 2);
  SHAPE(x.unfold(0, 1, 1), 2, 2, 1);
  SHAPE(x.repeat({2, 1}), 4, 2);
  EXPECT_TRUE(x.equal(x) && !equal(x, y) && x.allclose(y, 0, 6, false));
}

#define ASSIGNS(op, name) EQUAL(i.clone() op 2, tenuto::name(i, 2))
#define OPERATOR(op, name)          \
  SAME(i op i, tenuto::name(i, i)); \
  SAME(i op 2, tenuto::name(i, 2)); \
  EQUAL(2 op(i + 1), tenuto::name(tensor(2), i + 1))

TEST_F(OpsTest, Operators) {
  OPERATOR(+, add);
  OPERATOR(-, sub);
  OPERATOR(*, mul);
  OPERATOR(/, div);
  OPERATOR(%, remainder);
  OPERATOR(&, bitwise_and);
  OPERATOR(|, bitwise_or);
  OPERATOR(^, bitwise_xor);
  OPERATOR(<<, bitwise_left_shift);
  OPERATOR(>>, bitwise_right_shift);
  OPERATOR(==, eq);
  OPERATOR(!=, ne);
  OPERATOR(<, lt);
  OPERATOR(<=, le);
  OPERATOR(>, gt);
  OPERATOR(>=, ge);
  ASSIGNS(+=, add);
  ASSIGNS(-=, sub);
  ASSIGNS(*=, mul);
  ASSIGNS(%=, remainder);
  ASSIGNS(&=, bitwise_and);
  ASSIGNS(|=, bitwise_or);
  ASSIGNS(^=, bitwise_xor);
  ASSIGNS(<<=, bitwise_left_shift);
  ASSIGNS(>>=, bitwise_right_shift);
  EQUAL(x.clone() /= 2, x / 2);
  SAME(-x, neg(x));
  SAME(~i, bitwise_not(i));
}

TEST_F(OpsTest, Creation) {
  manual_seed(1);
  SHAPE(empty({2, 3}, kInt8), 2, 3);
  SHAPE(zeros(2, kInt8), 2);
  SHAPE(ones({}, kInt8).flatten(), 1);
  SHAPE(eye(2, kInt8), 2, 2);
  SHAPE(eye(2, 3, kInt8), 2, 3);
  SHAPE(linspace(0, 1, 5, kFloat64), 5);
  SHAPE(arange(3, kInt8), 3);
  SHAPE(arange(1, 3, kInt8), 2);
  SHAPE(arange(1, 6, 2, kInt8), 3);
  SHAPE(empty_like(x, kInt8), 2, 2);
  SHAPE(rand_like(x, kFloat64), 2, 2);
  SHAPE(randn_like(x, kFloat64), 2, 2);
  SHAPE(randint_like(x, 3, kInt8), 2, 2);
  SHAPE(randint_like(x, 1, 3, kInt8), 2, 2);
  SHAPE(rand({3}, kFloat64), 3);
  SHAPE(randn({3}, kFloat64), 3);
  SHAPE(randint(3, {4}, kInt8), 4);
  SHAPE(randint(1, 3, {4}, kInt8), 4);
  SHAPE(randperm(4, kInt32), 4);
}

TEST_F(OpsTest, Functions) {
  SHAPE(rsub(x, 1, 2), 2, 2);
  SHAPE(fmin(x, y), 2, 2);
  SHAPE(fmax(x, y), 2, 2);
  SHAPE(gelu(x, "tanh"), 2, 2);
  SHAPE(silu(x), 2, 2);
  SHAPE(mish(x), 2, 2);
  SHAPE(relu6(x), 2, 2);
  SHAPE(leaky_relu(x, 0.1), 2, 2);
  SHAPE(elu(x, 1, 1, 1), 2, 2);
  SHAPE(selu(x), 2, 2);
  SHAPE(softplus(x, 1, 20), 2, 2);
  SHAPE(log_sigmoid(x), 2, 2);
  SHAPE(hardtanh(x, 0, 1), 2, 2);
  SHAPE(hardsigmoid(x), 2, 2);
  SHAPE(hardswish(x), 2, 2);
  SHAPE(take_along_dim(x, i, 0), 2, 2);
  SHAPE(take(x, i), 2, 2);
  SHAPE(slice_scatter(x, y, 0, 0, 2, 1), 2, 2);
  SHAPE(select_scatter(x, v, 0, 1), 2, 2);
  SHAPE(diagonal_scatter(x, v, 0, 0, 1), 2, 2);
  SHAPE(as_strided_scatter(x, v, {2}, {2}, 1), 2, 2);
  SHAPE(searchsorted(v, x, false, false, "left", order), 2, 2);
  SHAPE(bucketize(x, v, true, true), 2, 2);
  SHAPE(einsum("ij,jk->ik", {x, y}), 2, 2);
  SHAPE(cat({x, y}, 1), 2, 4);
  SHAPE(stack({x, y, x}, 1), 2, 3, 2);
  SHAPE(pad(x, {1, 0}, "constant", 1), 2, 3);
  SHAPE(constant_pad_nd(x, {1, 0}, 1), 2, 3);
  SHAPE(var_mean(x, 0, 1, true), 1, 2);
  SHAPE(baddbmm(x, x.unsqueeze(0), y.unsqueeze(0), 1, 2), 1, 2, 2);
  SHAPE(unique(i, true, true, true), 2);
  SHAPE(unique_consecutive(i, true, true, 0), 2, 2);
  SHAPE(bincount(order, v, 3), 3);
  SHAPE(repeat_interleave(x, 2, 0, 4), 4, 2);
  SHAPE(repeat_interleave(x, order, 0, 1), 1, 2);
  SHAPE(repeat_interleave(order), 1);
}

#define SPATIAL(nd, input, ...)                                                            \
  SHAPE(conv##nd(input, input, v.slice(0, 1), 1, 0, 1, 1).flatten(), 1);                   \
  SHAPE(conv_transpose##nd(input, input.transpose(0, 1), {}, 1, 3, 0, 1, 1).flatten(), 1); \
  SHAPE(max_pool##nd(input, 2, 2, 0, 1, false), __VA_ARGS__);                              \
  SHAPE(max_pool##nd##_with_indices(input, 2, 2, 0, 1, false), __VA_ARGS__);               \
  SHAPE(avg_pool##nd(input, 2, 2, 0, false, true, 3), __VA_ARGS__);                        \
  SHAPE(adaptive_avg_pool##nd(input, 2), __VA_ARGS__);                                     \
  SHAPE(adaptive_max_pool##nd(input, 2), __VA_ARGS__)

TEST_F(OpsTest, Layers) {
  SPATIAL(1d, signal, 1, 2, 2);
  SPATIAL(2d, image, 1, 2, 2, 2);
  SPATIAL(3d, volume, 1, 2, 2, 2, 2);
  SHAPE(convolution(image, image, {}, 1, 0, 1, false, 0, 1), 1, 1, 1, 1);
  SHAPE(im2col(image, 2, 1, 0, 2), 1, 8, 4);
  SHAPE(col2im(signal, {2, 4}, {1, 2}, 1, 0, {1, 2}), 1, 1, 2, 4);
  SHAPE(linear(x, y, v), 2, 2);
  SHAPE(embedding(x, i), 2, 2, 2);
  SHAPE(layer_norm(x, 2, v, v, 0.1), 2, 2);
  SHAPE(native_layer_norm(x, 2, v, v, 0.1), 2, 2);
  SHAPE(rms_norm(x, 2, v, 0.1), 2, 2);
  SHAPE(scaled_dot_product_attention(x, x, y, mask, 0, false, 1, false), 2, 2);
  SHAPE(batch_norm(x, v, v, v, v, false, 0.1, 0.1, false), 2, 2);
  SHAPE(native_batch_norm(x, v, v, v, v, false, 0.1, 0.1), 2, 2);
  SHAPE(instance_norm(signal, v, v, {}, {}, true, 0.1, 0.1, false), 1, 2, 4);
  SHAPE(group_norm(signal, 2, v, v, 0.1, false), 1, 2, 4);
  SHAPE(native_group_norm(signal, v, v, 1, 2, 4, 2, 0.1), 1, 2, 4);
  SHAPE(upsample_nearest1d(signal, 8, 2), 1, 2, 8);
  SHAPE(upsample_nearest2d(image, {8, 4}, 2, 1), 1, 2, 8, 4);
  SHAPE(upsample_nearest3d(volume, {8, 4, 4}, 2, 1, 1), 1, 2, 8, 4, 4);
  SHAPE(upsample_nearest_exact1d(signal, 8, 2), 1, 2, 8);
  SHAPE(upsample_nearest_exact2d(image, {8, 4}, 2, 1), 1, 2, 8, 4);
  SHAPE(upsample_nearest_exact3d(volume, {8, 4, 4}, 2, 1, 1), 1, 2, 8, 4, 4);
  SHAPE(upsample_linear1d(signal, 8, false, 2), 1, 2, 8);
  SHAPE(upsample_bilinear2d(image, {8, 4}, false, 2, 1), 1, 2, 8, 4);
  SHAPE(upsample_bicubic2d(image, {8, 4}, false, 2, 1), 1, 2, 8, 4);
  SHAPE(upsample_trilinear3d(volume, {8, 4, 4}, false, 2, 1, 1), 1, 2, 8, 4, 4);
  SHAPE(grid_sampler_2d(image, ones({1, 3, 5, 2}), 0, 0, false), 1, 2, 3, 5);
  SHAPE(grid_sampler_3d(image.unsqueeze(2), ones({1, 4, 3, 5, 3}), 0, 0, false), 1, 2, 4, 3, 5);
  SHAPE(embedding_bag(x, order, tensor({0}), false, 0, false, v, false, 1), 1, 2);
  SHAPE(one_hot(order, 3), 2, 3);
  SHAPE(dropout(x, 0.5, true), 2, 2);
  SHAPE(native_dropout(x, 0.5, true), 2, 2);
  SHAPE(cross_entropy_loss(x, order, v, Reduction::None, -100, 0.1), 2);
  SHAPE(nll_loss(x, order, v, Reduction::Sum, -100).flatten(), 1);
  SHAPE(mse_loss(x, y, Reduction::Mean).flatten(), 1);
  SHAPE(cdist(x, y, 2, 1), 2, 2);
  SHAPE(pdist(x, 2), 1);
}

TEST_F(OpsTest, CompositesAndDistributions) {
  SHAPE(isposinf(x) | isneginf(x), 2, 2);
  SHAPE(round(x, 1), 2, 2);
  SHAPE(threshold(x, 0.5, 2) + hardshrink(x, 0.5) + softshrink(x, 0.5), 2, 2);
  SHAPE(std_mean(x, {0}, 1, false), 2);
  SHAPE(index_reduce(x, 0, order, y, "amax", true), 2, 2);
  SHAPE(put(x, order, v, false), 2, 2);
  SHAPE(binary_cross_entropy(x.sigmoid(), y.sigmoid(), v, Reduction::None), 2, 2);
  SHAPE(lstm_cell(x, {x, y}, ones({8, 2}), ones({8, 2}), ones({8}), {}), 2, 2);
  SHAPE(gru_cell(x, y, ones({6, 2}), ones({6, 2}), ones({6}), {}), 2, 2);
  SHAPE(native_multi_head_attention(signal, signal, signal, 4, 2, ones({12, 4}), ones({12}),
                                    ones({4, 4}), ones({4}), {}, true, true, {}),
        1, 2, 4);
  SHAPE(bernoulli(x.sigmoid()) + bernoulli(x, 0.5), 2, 2);
  SHAPE(x.clone().bernoulli_(0.5).exponential_(2).random_().random_(5).random_(1, 5), 2, 2);
  SHAPE(x.view(kUInt8), 2, 8);
  SHAPE(addbmm(x, x.unsqueeze(0), y.unsqueeze(0), 1, 2), 2, 2);
}

TEST_F(OpsTest, SpecialFunctions) {
  SHAPE(gcd(i, i) + lcm(i, i), 2, 2);
  SHAPE(frexp(x), 2, 2);
  SHAPE(nextafter(x, y) + logaddexp(x, y) + xlogy(2, y), 2, 2);
  SHAPE(digamma(x) + polygamma(2, x) + erfinv(x) + i0(x) + special_zeta(2, y), 2, 2);
  for (const auto function :
       {special_erfcx, special_log_ndtr, special_ndtri, special_i0e, special_i1, special_i1e,
        special_modified_bessel_k0, special_modified_bessel_k1, special_scaled_modified_bessel_k0,
        special_scaled_modified_bessel_k1, special_spherical_bessel_j0}) {
    SHAPE(function(x), 2, 2);
  }
  for (const auto polynomial :
       {special_chebyshev_polynomial_t, special_chebyshev_polynomial_u,
        special_chebyshev_polynomial_v, special_chebyshev_polynomial_w,
        special_shifted_chebyshev_polynomial_t, special_shifted_chebyshev_polynomial_u,
        special_shifted_chebyshev_polynomial_v, special_shifted_chebyshev_polynomial_w}) {
    SHAPE(polynomial(x, 3), 2, 2);
  }
}

TEST_F(OpsTest, Statistics) {
  EXPECT_EQ((median(x) + nanmedian(x)).dim(), 0);
  SHAPE(kthvalue(x, 1), 2);
  SHAPE(mode(x), 2);
  SHAPE(cummax(x, 0), 2, 2);
  SHAPE(cummin(x, 0), 2, 2);
  SHAPE(logcumsumexp(x, 0), 2, 2);
  SHAPE(aminmax(x, 0), 2);
  SHAPE(histc(x, 5), 5);
  SHAPE(isin(i, order), 2, 2);
  SHAPE(nonzero_static(mask, 5), 5, 2);
  EQUAL(std::get<0>(unique_dim(i, 0)), i.flip({0}));
  SHAPE(multinomial(y, 1), 2, 1);
  SHAPE(normal(x, 2.0), 2, 2);
}

TEST_F(OpsTest, Algebra) {
  SHAPE(linalg_solve(x, y) + linalg_solve_triangular(x, y, true) + linalg_inv(x), 2, 2);
  SHAPE(linalg_matrix_exp(x) + linalg_cholesky(y), 2, 2);
  EXPECT_EQ((linalg_det(x) + std::get<0>(linalg_slogdet(x))).dim(), 0);
  SHAPE(linalg_qr(x), 2, 2);
  SHAPE(linalg_svd(x), 2, 2);
  SHAPE(linalg_eigh(x), 2);
  SHAPE(linalg_eigvalsh(x) + linalg_svdvals(x) + linalg_vector_norm(x, 2, {0}), 2);
  SHAPE(fft_ifft(fft_fft(x)), 2, 2);
  SHAPE(fft_irfft(fft_rfft(signal)), 1, 2, 4);
  SHAPE(grouped_mm(x, stack({x, y}), tensor({1, 2}).to(kInt32)), 2, 2);
}

TEST_F(OpsTest, Rearranging) {
  SHAPE(pixel_shuffle(pixel_unshuffle(image, 2), 2), 1, 2, 4, 4);
  SHAPE(max_unpool2d(image, image.to(kInt64), {8, 8}), 1, 2, 8, 8);
  SHAPE(max_unpool3d(volume, volume.to(kInt64), {8, 8, 8}), 1, 2, 8, 8, 8);
}

}  // namespace
}  // namespace tenuto
