// Indexing by tensors, and sizes that depend on data.
// The expected values and errors are those of PyTorch 2.14.1.

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using IndexingTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(IndexingTest);

TEST_P(IndexingTest, SelectsSlices) {
  const Tensor x = "f32[[1, 2, 3], [4, 5, 6]]"_t;
  EXPECT_THAT(index_select(x, 1, "i64[2, 0, 2]"_t), Is("f32[[3, 1, 3], [6, 4, 6]]"));
  EXPECT_THAT(index_select(x, 0, "i32(1)"_t), Is("f32[[4, 5, 6]]"));
  EXPECT_THAT(index_select(x, 0, "i64[]"_t), Is("f32<0, 3>"));
  EXPECT_THAT(index_select("f32(7)"_t, 0, "i64[0]"_t), Is("f32(7)"));
  EXPECT_THAT(embedding(x, "i64[[1], [0]]"_t), Is("f32[[[4, 5, 6]], [[1, 2, 3]]]"));
  EXPECT_THAT(embedding(x, "i32(1)"_t), Is("f32[4, 5, 6]"));
  EXPECT_FAILS(index_select(x, 0, "f32[0]"_t), "index_select", "int32 or int64");
  EXPECT_FAILS(index_select(x, 0, "i64[[0]]"_t), "index_select", "vector");
  EXPECT_FAILS(embedding(x[0], "i64[0]"_t), "embedding", "rank 2");
  EXPECT_FAILS(Evaluate(index_select(x, 1, "i64[-1]"_t)), "index_select", "out of");
  EXPECT_FAILS(Evaluate(embedding(x, "i64[2]"_t)), "embedding", "out of");
}

TEST_P(IndexingTest, Gathers) {
  const Tensor x = "f32[[1, 2, 3], [4, 5, 6]]"_t;
  EXPECT_THAT(gather(x, 1, "i64[[2, 0], [1, 1]]"_t), Is("f32[[3, 1], [5, 5]]"));
  EXPECT_THAT(gather(x, 0, "i64[[1, 0]]"_t), Is("f32[[4, 2]]"));
  EXPECT_THAT(gather(x[0], 0, "i64(2)"_t), Is("f32(3)"));
  EXPECT_FAILS(gather(x, 0, "i64[0]"_t), "gather", "rank 2");
  EXPECT_FAILS(gather(x, 0, "i64[[0, 0, 0, 0]]"_t), "gather", "only 3");
  EXPECT_FAILS(Evaluate(gather(x, 0, "i64[[2]]"_t)), "gather", "out of");
}

TEST_P(IndexingTest, Scatters) {
  const Tensor x = "f32[[1, 2, 3], [4, 5, 6]]"_t;
  EXPECT_THAT(scatter(x, 1, "i64[[2], [0]]"_t, -x), Is("f32[[1, 2, -1], [-4, 5, 6]]"));
  EXPECT_THAT(scatter(x, 0, "i64[[1, 0]]"_t, 9), Is("f32[[1, 9, 3], [9, 5, 6]]"));
  EXPECT_THAT(scatter(x[0], 0, "i64[1, 1]"_t, "f32[7, 8]"_t), Is("f32[1, 8, 3]"));
  EXPECT_THAT(scatter("f32(1)"_t, 0, "i64(0)"_t, 5), Is("f32(5)"));
  EXPECT_THAT(scatter_add(x, 1, "i64[[0, 0, 2]]"_t, x), Is("f32[[4, 2, 6], [4, 5, 6]]"));
  EXPECT_THAT(x.clone().scatter_(1, "i64[[1]]"_t, 0), Is("f32[[1, 0, 3], [4, 5, 6]]"));
  EXPECT_THAT("i64[0, 0]"_t.scatter_add_(0, "i64[1, 1]"_t, "i64[3, 4]"_t), Is("i64[0, 7]"));
  EXPECT_FAILS(scatter(x, 0, "i64[[0]]"_t, "f64[[1]]"_t), "scatter", "dtypes must match");
  EXPECT_FAILS(scatter(x, 0, "i64[[0, 0]]"_t, "f32[[1]]"_t), "scatter", "exceeds");
  EXPECT_FAILS(Evaluate(scatter(x, 0, "i64[[2]]"_t, 1)), "scatter", "out of");
}

TEST_P(IndexingTest, IndexesAsNumPyDoes) {
  const Tensor x = arange(12).reshape({2, 3, 2});
  EXPECT_THAT(x["i64[-1, 0]"_t], Is("i64[[[6, 7], [8, 9], [10, 11]], [[0, 1], [2, 3], [4, 5]]]"));
  EXPECT_THAT(index(x, {"i64[[0], [1]]"_t, "i64[0, 2]"_t}),
              Is("i64[[[0, 1], [4, 5]], [[6, 7], [10, 11]]]"));
  EXPECT_THAT(index(x, {{}, "i64[2, 0]"_t}), Is("i64[[[4, 5], [0, 1]], [[10, 11], [6, 7]]]"));
  EXPECT_THAT(index(x, {"i64[1, 0]"_t, {}, "i64[0, 1]"_t}), Is("i64[[6, 8, 10], [1, 3, 5]]"));
  EXPECT_THAT(x["bool[0, 1]"_t], Is("i64[[[6, 7], [8, 9], [10, 11]]]"));
  EXPECT_THAT(x[x > 8], Is("i64[9, 10, 11]"));
  EXPECT_THAT(index(x, {{}, "bool[[1, 0], [0, 0], [0, 1]]"_t}), Is("i64[[0, 5], [6, 11]]"));
  EXPECT_THAT(index(x, {"bool[1, 1]"_t, "i64[2]"_t}), Is("i64[[4, 5], [10, 11]]"));
  EXPECT_THAT("i32[1, 2]"_t["bool(1)"_t], Is("i32[[1, 2]]"));
  EXPECT_THAT("i32[1, 2]"_t["bool(0)"_t], Is("i32<0, 2>"));
  EXPECT_FAILS(x["bool[1]"_t], "index", "does not match");
  EXPECT_FAILS(index("i32[1]"_t, {"i64[0]"_t, "i64[0]"_t}), "index", "too many");
  EXPECT_FAILS(Evaluate(x["i64[-3]"_t]), "index", "out of");
}

TEST_P(IndexingTest, PutsWhereIndexReads) {
  const Tensor x = "i32[[1, 2, 3], [4, 5, 6]]"_t;
  EXPECT_THAT(index_put(x, {x > 4}, 0), Is("i32[[1, 2, 3], [4, 0, 0]]"));
  EXPECT_THAT(index_put(x, {"bool[0, 1]"_t}, 7), Is("i32[[1, 2, 3], [7, 7, 7]]"));
  EXPECT_THAT(index_put(x, {x > 4}, "i32[8, 9]"_t), Is("i32[[1, 2, 3], [4, 8, 9]]"));
  EXPECT_THAT(index_put(x, {"i64[-1]"_t}, "i32[7, 8, 9]"_t), Is("i32[[1, 2, 3], [7, 8, 9]]"));
  EXPECT_THAT(index_put(x, {{}, "i64[0]"_t}, "i32[[7], [8]]"_t), Is("i32[[7, 2, 3], [8, 5, 6]]"));
  EXPECT_THAT(index_put(x, {"i64[0, 0]"_t, "i64[1, 1]"_t}, 10, true),
              Is("i32[[1, 22, 3], [4, 5, 6]]"));
  EXPECT_THAT(index_put(x, {"bool(1)"_t}, "i32[7, 8, 9]"_t), Is("i32[[7, 8, 9], [7, 8, 9]]"));
  x[1].index_put_({x[0] != 2}, -1);
  EXPECT_THAT(x, Is("i32[[1, 2, 3], [-1, 5, -1]]"));
  EXPECT_FAILS(index_put(x, {"i64[0]"_t}, "f32[1]"_t), "index_put", "dtypes must match");
  EXPECT_FAILS(Evaluate(index_put(x, {x > 0}, "i32[1, 2]"_t)), "index_put", "");
}

TEST_P(IndexingTest, FindsNonzeros) {
  const Tensor x = "f32[[0, nan, 0], [-0.0, 2, 3]]"_t;
  EXPECT_THAT(nonzero(x), Is("i64[[0, 1], [1, 1], [1, 2]]"));
  EXPECT_THAT(nonzero("i32[0, 0]"_t), Is("i64<0, 1>"));
  EXPECT_THAT(nonzero("f32(1)"_t), Is("i64<1, 0>"));
  EXPECT_THAT(nonzero("f32<0, 2>"_t), Is("i64<0, 2>"));
  EXPECT_THAT(masked_select(x, x > 1), Is("f32[2, 3]"));
  EXPECT_THAT(masked_select(x, "bool[0, 0, 1]"_t), Is("f32[0, 3]"));
  EXPECT_THAT(masked_select("i32[1, 2]"_t, "bool[[1], [1]]"_t), Is("i32[1, 2, 1, 2]"));
  EXPECT_THAT(masked_select("f32(1)"_t, "bool(1)"_t), Is("f32[1]"));
  EXPECT_FAILS(masked_select(x, "u8[1]"_t), "masked_select", "must be bool");
}

TEST_P(IndexingTest, TakesACountAsASize) {
  const Tensor x = "i32[5, 0, 7, 9]"_t;
  const Tensor kept = x[x > 0];
  EXPECT_THAT(arange(kept.size(0)), Is("i64[0, 1, 2]"));
  EXPECT_THAT(ones({kept.size(0) - 1}), Is("f32[1, 1]"));
  EXPECT_THAT(kept * kept.size(0), Is("i32[15, 21, 27]"));
  EXPECT_THAT(kept.mean(kFloat32), Is("f32(7)"));
  EXPECT_THAT(cat({kept, x}), Is("i32[5, 7, 9, 5, 0, 7, 9]"));
  EXPECT_THAT(slice(kept, 0, 1) - slice(kept, 0, {}, -1), Is("i32[2, 2]"));
  EXPECT_THAT(x[x > 8] + x, Is("i32[14, 9, 16, 18]"));
  EXPECT_THAT(argmax(kept), Is("i64(2)"));
  EXPECT_THAT(pad(kept.unsqueeze(0), {2, 0}, "reflect"), Is("i32[[9, 7, 5, 7, 9]]"));
  EXPECT_THAT(dot(kept, kept), Is("i32(155)"));
}

TEST(DataDependentSizeTest, OpsRecordWithoutRunningAnything) {
  const Tensor x = "f32[[1, -2], [3, 4], [-5, 6]]"_t;
  reset_metrics();
  const Tensor rows = x[x.select(1, 0) > 0];
  const SymInt n = rows.size(0);
  const Tensor results[] = {zeros_like(rows),
                            rand_like(rows),
                            arange(1, n),
                            linspace(0, 1, n),
                            eye(n),
                            rows.flatten(),
                            rows.unflatten(0, {1, -1}),
                            rows.repeat({2, 1}),
                            rows.tril(),
                            rows.slice(0, 1),
                            stack({rows, rows}),
                            rows.split_with_sizes({1, n - 1})[1],
                            pad(rows.t(), {1, 1}, "circular"),
                            rows.var(0),
                            rows.argmin(0),
                            softmax(rows, 0),
                            layer_norm(rows.t(), {n}),
                            rows.argsort(0),
                            matmul(rows.t(), rows),
                            scaled_dot_product_attention(rows, rows, rows, {}, 0, true),
                            rows.masked_select(rows > 1),
                            rows[rows > 1],
                            rows.clone().add_(1),
                            rows.clone().index_put_({rows > 1}, 0)};
  EXPECT_EQ(metrics().executions, 0);
  for (const Tensor& result : results) EXPECT_THAT(result, IsNear(Interpreted(result)));
}

TEST(IndexErrorTest, IsTheTypeOfABadIndexOrDimension) {
  const Tensor x = "f32[1, 2]"_t;
  EXPECT_THROW(x[2], IndexError);
  EXPECT_THROW(x.sum(1), IndexError);
  EXPECT_THROW(x["bool[1]"_t], IndexError);
  EXPECT_THROW(x["i64[2]"_t].item(), IndexError);
}

}  // namespace
}  // namespace tenuto::test
