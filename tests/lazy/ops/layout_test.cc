// Views, copies that rearrange, and writes through views.
// The expected values and errors are those of PyTorch 2.14.1.

#include <cstdint>

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using LayoutTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(LayoutTest);

TEST_P(LayoutTest, Reshapes) {
  const Tensor x = "i32[[1, 2, 3], [4, 5, 6]]"_t;
  EXPECT_THAT(x.reshape({3, 2}), Is("i32[[1, 2], [3, 4], [5, 6]]"));
  EXPECT_THAT(x.t().reshape({-1}), Is("i32[1, 4, 2, 5, 3, 6]"));
  EXPECT_THAT(x.view({x.size(1), -1}), Is("i32[[1, 2], [3, 4], [5, 6]]"));
  EXPECT_THAT(x.view_as("f32[[0, 0, 0, 0, 0, 0]]"_t), Is("i32[[1, 2, 3, 4, 5, 6]]"));
  EXPECT_THAT(x.reshape_as(arange(6)), Is("i32[1, 2, 3, 4, 5, 6]"));
  EXPECT_THAT(flatten(x.unsqueeze(0), 0, 1), Is("i32[[1, 2, 3], [4, 5, 6]]"));
  EXPECT_THAT(flatten("i32(1)"_t), Is("i32[1]"));
  EXPECT_THAT(unflatten(x, 1, {-1, 1}), Is("i32[[[1], [2], [3]], [[4], [5], [6]]]"));
  EXPECT_THAT(unflatten("f32<0, 4>"_t, 1, {2, -1}), Is("f32<0, 2, 2>"));
  EXPECT_THAT(unsqueeze(x, -1), Is("i32[[[1], [2], [3]], [[4], [5], [6]]]"));
  EXPECT_THAT(squeeze("i32[[[1], [2]]]"_t), Is("i32[1, 2]"));
  EXPECT_THAT(squeeze("i32[[[1], [2]]]"_t, {1, 2}), Is("i32[[1, 2]]"));
  EXPECT_THAT(x.t().contiguous().view({6}), Is("i32[1, 4, 2, 5, 3, 6]"));
  EXPECT_FAILS(x.reshape({4, 2}), "reshape", "invalid");
  EXPECT_FAILS("f32<0, 2>"_t.reshape({0, -1}), "reshape", "ambiguous");
  EXPECT_FAILS(x.t().view({6}), "view", "");
  EXPECT_FAILS(flatten(x, 1, 0), "flatten", "start_dim");
  EXPECT_FAILS(unflatten("f32<0, 4>"_t, 1, {3, 3}), "unflatten", "multiply");
  EXPECT_FAILS(unsqueeze(x, 3), "unsqueeze", "range");
}

TEST_P(LayoutTest, PermutesAndExpands) {
  const Tensor x = "i32[[1, 2, 3], [4, 5, 6]]"_t;
  EXPECT_THAT(x.t(), Is("i32[[1, 4], [2, 5], [3, 6]]"));
  EXPECT_THAT(transpose(x, -1, 0), Is("i32[[1, 4], [2, 5], [3, 6]]"));
  EXPECT_THAT(transpose("i32(1)"_t, 0, -1), Is("i32(1)"));
  EXPECT_THAT(permute(x.unsqueeze(0), {2, 0, -2}), Is("i32[[[1, 4]], [[2, 5]], [[3, 6]]]"));
  EXPECT_THAT("i32[[1], [2]]"_t.expand({1, -1, 2}), Is("i32[[[1, 1], [2, 2]]]"));
  EXPECT_THAT("i32[1]"_t.expand({0}), Is("i32[]"));
  EXPECT_THAT("i32[7]"_t.expand_as(x), Is("i32[[7, 7, 7], [7, 7, 7]]"));
  EXPECT_THAT(broadcast_to("i32(7)"_t, {2}), Is("i32[7, 7]"));
  EXPECT_FAILS(permute(x, {0, -2}), "permute", "more than once");
  EXPECT_FAILS(permute(x, {0}), "permute", "dimensions");
  EXPECT_FAILS(t(x.unsqueeze(0)), "t", "at most 2");
  EXPECT_FAILS(x.expand({4, 3}), "expand", "");
  EXPECT_FAILS(x.expand({3}), "expand", "too few");
}

TEST_P(LayoutTest, Windows) {
  const Tensor x = "i32[1, 2, 3, 4, 5]"_t;
  EXPECT_THAT(narrow(x, 0, 1, 2), Is("i32[2, 3]"));
  EXPECT_THAT(narrow(x, 0, -2, 2), Is("i32[4, 5]"));
  EXPECT_THAT(narrow(x, 0, 5, 0), Is("i32[]"));
  EXPECT_THAT(slice(x, 0, 1), Is("i32[2, 3, 4, 5]"));
  EXPECT_THAT(slice(x, 0, {}, -1), Is("i32[1, 2, 3, 4]"));
  EXPECT_THAT(slice(x, 0, -99, 99, 2), Is("i32[1, 3, 5]"));
  EXPECT_THAT(slice(x, 0, 3, 1), Is("i32[]"));
  EXPECT_THAT(x[-1], Is("i32(5)"));
  EXPECT_THAT(select("i32[[1, 2], [3, 4]]"_t, 1, 0), Is("i32[1, 3]"));
  EXPECT_THAT(x.unfold(0, 3, 2), Is("i32[[1, 2, 3], [3, 4, 5]]"));
  EXPECT_THAT("i32(1)"_t.unfold(0, 1, 1), Is("i32[1]"));
  EXPECT_THAT(as_strided(x, {2, 2}, {1, 2}, 1), Is("i32[[2, 4], [3, 5]]"));
  EXPECT_THAT(as_strided(slice(x, 0, 2), {2}, {2}), Is("i32[3, 5]"));
  EXPECT_FAILS(narrow(x, 0, 4, 2), "narrow", "exceeds");
  EXPECT_FAILS(slice(x, 0, 0, 5, 0), "slice", "step");
  EXPECT_FAILS(x[5], "select", "out of range");
  EXPECT_FAILS("i32(1)"_t[0], "select", "no dimensions");
  EXPECT_FAILS(as_strided(x, {2}, {5}), "as_strided", "storage");
}

TEST_P(LayoutTest, Pieces) {
  const Tensor x = "i32[[1, 2, 3, 4, 5]]"_t;
  EXPECT_THAT(split(x, 2, 1)[1], Is("i32[[3, 4]]"));
  EXPECT_THAT(split(x, 2, 1)[2], Is("i32[[5]]"));
  EXPECT_THAT(split("f32[]"_t, 2)[0], Is("f32[]"));
  EXPECT_THAT(chunk(x, 2, -1)[1], Is("i32[[4, 5]]"));
  EXPECT_THAT(chunk("f32[]"_t, 3)[2], Is("f32[]"));
  EXPECT_THAT(split_with_sizes(x, {1, 0, 4}, 1)[2], Is("i32[[2, 3, 4, 5]]"));
  EXPECT_THAT(stack(unbind(x, 1)), Is("i32[[1], [2], [3], [4], [5]]"));
  EXPECT_THAT(cat(chunk(x, 4, 1), 1), Is("i32[[1, 2, 3, 4, 5]]"));
  EXPECT_FAILS(split(x, 0), "split", "pieces of 0");
  EXPECT_FAILS(chunk(x, 0), "chunk", "positive");
  EXPECT_FAILS(split_with_sizes(x, {1, 2}, 1), "split_with_sizes", "add up");
}

TEST_P(LayoutTest, Joins) {
  const Tensor x = "i32[[1, 2], [3, 4]]"_t;
  EXPECT_THAT(cat({x, "i32[[5, 6]]"_t}), Is("i32[[1, 2], [3, 4], [5, 6]]"));
  EXPECT_THAT(cat({x, "f32[[0.5], [1]]"_t, "u8<2, 0>"_t}, -1), Is("f32[[1, 2, 0.5], [3, 4, 1]]"));
  EXPECT_THAT(cat({"f64[]"_t, x}), Is("f64[[1, 2], [3, 4]]"));
  EXPECT_THAT(cat({x}), Is("i32[[1, 2], [3, 4]]"));
  EXPECT_THAT(stack({x, x * 2}, -1), Is("i32[[[1, 2], [2, 4]], [[3, 6], [4, 8]]]"));
  EXPECT_THAT(stack({"i32(1)"_t, "f32(2)"_t}), Is("f32[1, 2]"));
  EXPECT_THAT(x.repeat({1, 2, 2}),
              Is("i32[[[1, 2, 1, 2], [3, 4, 3, 4], [1, 2, 1, 2], [3, 4, 3, 4]]]"));
  EXPECT_THAT(x.repeat({0, 1}), Is("i32<0, 2>"));
  EXPECT_FAILS(cat({x, "i32[[1]]"_t}), "cat", "sizes must match");
  EXPECT_FAILS(cat({x, "i32[1, 2]"_t}), "cat", "rank");
  EXPECT_FAILS(cat({"i32(1)"_t, "i32(1)"_t}), "cat", "rank");
  EXPECT_FAILS(stack({"i32[1]"_t, "i32[1, 2]"_t}), "stack", "sizes must match");
  EXPECT_FAILS(x.repeat({2}), "repeat", "too few");
}

TEST_P(LayoutTest, FlipsAndTriangles) {
  const Tensor x = "f32[[1, 2, nan], [4, 5, 6]]"_t;
  EXPECT_THAT(flip(x, 1), Is("f32[[nan, 2, 1], [6, 5, 4]]"));
  EXPECT_THAT(flip(x, {1, 0}), Is("f32[[6, 5, 4], [nan, 2, 1]]"));
  EXPECT_THAT(tril(x), Is("f32[[1, 0, 0], [4, 5, 0]]"));
  EXPECT_THAT(tril(x, -1), Is("f32[[0, 0, 0], [4, 0, 0]]"));
  EXPECT_THAT(triu(x, 1), Is("f32[[0, 2, nan], [0, 0, 6]]"));
  EXPECT_THAT(triu("bool[[[1, 1], [1, 1]]]"_t), Is("bool[[[1, 1], [0, 1]]]"));
  EXPECT_FAILS(flip(x, {1, -1}), "flip", "more than once");
  EXPECT_FAILS(tril("f32[1]"_t), "tril", "rank 2");
}

TEST_P(LayoutTest, Pads) {
  const Tensor x = "f32[[1, 2, 3]]"_t;
  EXPECT_THAT(pad(x, {1, 2}), Is("f32[[0, 1, 2, 3, 0, 0]]"));
  EXPECT_THAT(pad(x, {-1, 1, 1, 0}, "constant", 9), Is("f32[[9, 9, 9], [2, 3, 9]]"));
  EXPECT_THAT(constant_pad_nd("i64[]"_t, {1, 1}, 7), Is("i64[7, 7]"));
  EXPECT_THAT(pad(x, {2, 1}, "reflect"), Is("f32[[3, 2, 1, 2, 3, 2]]"));
  EXPECT_THAT(pad(x, {-1, 2}, "reflect"), Is("f32[[2, 3, 2, 1]]"));
  EXPECT_THAT(pad(x, {2, 1}, "replicate"), Is("f32[[1, 1, 1, 2, 3, 3]]"));
  EXPECT_THAT(pad(x, {3, 1}, "circular"), Is("f32[[1, 2, 3, 1, 2, 3, 1]]"));
  EXPECT_THAT(pad(x, {-1, 2}, "circular"), Is("f32[[2, 3, 2, 3]]"));
  EXPECT_THAT(pad("f32[[[1, 2], [3, 4]]]"_t, {1, 0, 0, 1}, "reflect"),
              Is("f32[[[2, 1, 2], [4, 3, 4], [2, 1, 2]]]"));
  EXPECT_FAILS(pad(x, {2, -4}), "pad", "crop");
  EXPECT_FAILS(pad(x, {1}), "pad", "pairs");
  EXPECT_FAILS(pad(x, {-2, -2}), "pad", "negative");
  EXPECT_FAILS(pad(x, {3, 0}, "reflect"), "pad", "less than the size");
  EXPECT_FAILS(pad(x, {-1, -2}, "reflect"), "pad", "only the batch may be empty");
  EXPECT_FAILS(pad(x.unsqueeze(0), {-1, -2, 0, 0}, "replicate"), "pad", "only the batch");
  EXPECT_FAILS(pad(zeros({2, 0, 4}), {1, 1}, "replicate"), "pad", "only the batch");
  EXPECT_EQ(pad(zeros({0, 2, 4}), {1, 1}, "reflect").size(2), 6);
  EXPECT_FAILS(pad(x, {4, 0}, "circular"), "pad", "more than once");
  EXPECT_FAILS(pad("f32[1, 2]"_t, {1, 1}, "reflect"), "pad", "follow 1 or 2 others");
  EXPECT_FAILS(pad(x, {1, 1}, "mirror"), "pad", "mode");
}

TEST_P(LayoutTest, InPlaceOps) {
  EXPECT_THAT("f32[1, 2]"_t.add_("i32[3]"_t).mul_(2).sub_(1).div_(4), Is("f32[1.75, 2.25]"));
  EXPECT_THAT("f32[-1, 4]"_t.abs_().neg_().clamp_(-3, 0), Is("f32[-1, -3]"));
  EXPECT_THAT("i32[7, -7]"_t.floor_divide_(2).pow_(3).remainder_(5), Is("i32[2, 1]"));
  EXPECT_THAT("u8[200]"_t.add_("i32[100]"_t), Is("u8[44]"));
  EXPECT_THAT("f16[1]"_t.add_("f64[0.1]"_t), Is("f16[1.1]"));
  EXPECT_THAT("i32[1, 2]"_t.eq_(2.0), Is("i32[0, 1]"));
  EXPECT_THAT("i32[1, 2]"_t.cumsum_(0), Is("i32[1, 3]"));
  EXPECT_THAT("f32[1, 2]"_t.masked_fill_("bool[0, 1]"_t, 5), Is("f32[1, 5]"));
  EXPECT_THAT("i32[[1, 2], [3, 4]]"_t.tril_(), Is("i32[[1, 0], [3, 4]]"));
  EXPECT_THAT("i32[0, 0]"_t.copy_("f32[2.5]"_t), Is("i32[2, 2]"));
  EXPECT_THAT("f32[1, 2]"_t.fill_("i64(3)"_t), Is("f32[3, 3]"));
  EXPECT_THAT("f32[nan]"_t.zero_(), Is("f32[0]"));
  EXPECT_FAILS("i32[1]"_t.add_(1.5), "add_", "cannot be cast");
  EXPECT_FAILS("i32[4]"_t.div_(2), "div_", "cannot be cast");
  EXPECT_FAILS("i32[4]"_t.exp_(), "exp_", "cannot be cast");
  EXPECT_FAILS("bool[1]"_t.add_(1), "add_", "cannot be cast");
  EXPECT_FAILS("f32[1]"_t.mul_("f32[1, 2]"_t), "mul_", "does not broadcast");
  EXPECT_FAILS("f32[1]"_t.copy_("f32[[1]]"_t), "copy_", "does not broadcast");
  EXPECT_FAILS("i8[1, 2]"_t.fill_(128), "fill_", "overflow");
  EXPECT_FAILS("f32[1]"_t.expand({2}).add_(1), "add_", "");
}

TEST_P(LayoutTest, WritesReachEveryView) {
  const Tensor x = "i32[[1, 2, 3], [4, 5, 6]]"_t;
  const Tensor before = x + 0;
  const Tensor copy = x.clone();
  const Tensor flipped = flip(x, 0);
  const Tensor column = x.select(1, 1);
  x[0] = 9;
  x[1][2] = "i32(0)"_t;
  x.t()[1] += "i32[10, 20]"_t;
  slice(x.view({6}), 0, 0, 6, 3).neg_();
  split(x, 2, 1)[1].sub_(1);
  EXPECT_THAT(x, Is("i32[[-9, 19, 8], [-4, 25, -1]]"));
  EXPECT_THAT(column, Is("i32[19, 25]"));
  EXPECT_THAT(before, Is("i32[[1, 2, 3], [4, 5, 6]]"));
  EXPECT_THAT(copy, Is("i32[[1, 2, 3], [4, 5, 6]]"));
  EXPECT_THAT(flipped, Is("i32[[4, 5, 6], [1, 2, 3]]"));
}

TEST(AliasingTest, ViewsShareStorageAndNothingElseDoes) {
  const Tensor x = "f32[[1, 2], [3, 4]]"_t;
  for (const Tensor& view :
       {x.reshape({4}), x.flatten(), x.unflatten(0, {1, 2}), x.t(), x[0], x.slice(),
        x.narrow(0, 0, 1), x.unsqueeze(0), x.squeeze(), x.expand({3, 2, 2}), x.unfold(0, 1, 1),
        x.as_strided({2}, {3}), x.split(1)[1], x.unbind()[0], x.contiguous(), x.to(kFloat32)}) {
    EXPECT_TRUE(view.is_alias_of(x)) << view;
  }
  for (const Tensor& copy :
       {x.clone(), x.t().reshape({4}), x.t().contiguous(), x.flip(0), x.to(kFloat64),
        x.repeat({1, 1}), cat({x}), pad(x, {}), x.floor(), x.index_select(0, "i64[0]"_t)}) {
    EXPECT_FALSE(copy.is_alias_of(x)) << copy;
    EXPECT_TRUE(copy.is_contiguous()) << copy;
  }
  const Tensor n = "i64(3)"_t;
  for (const Tensor& copy : {n.sum(), n.max(), n.cumsum(0), n.round(), n.flip(0), n.repeat({})}) {
    EXPECT_FALSE(copy.is_alias_of(n));
  }
}

TEST(PiecesTest, TheirNumberFollowsTheSize) {
  EXPECT_EQ(zeros({5}).split(2).size(), 3);
  EXPECT_EQ(zeros({5}).chunk(4).size(), 3);
  EXPECT_EQ(zeros({0}).chunk(4).size(), 4);
  EXPECT_EQ(zeros({0}).unbind().size(), 0);
  EXPECT_FAILS(zeros({int64_t{1} << 40}).unbind(), "unbind", "limit");
}

}  // namespace
}  // namespace tenuto::test
