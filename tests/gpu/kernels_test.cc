// The GPU's kernels at sizes where their threads cooperate, which the tests of ops are too small
// for. The interpreter gives the answers.

#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/engines.h"
#include "tests/support/matchers.h"
#include "tests/support/tensors.h"

namespace tenuto::test {
namespace {

using testing::HasSubstr;
using Sizes = std::vector<int64_t>;

// Small whole numbers, whose sums are exact in any order.
Tensor Whole(const Sizes& sizes, ScalarType dtype = kFloat32, int least = -4, int most = 4) {
  static std::mt19937 random(0);
  std::vector<double> values(4099);
  for (double& value : values) value = std::uniform_int_distribution(least, most)(random);
  return MakeTensor(dtype, sizes, values);
}

Tensor Places(const Sizes& sizes, int count) { return Whole(sizes, kInt64, 0, count - 1); }

void ExpectRight(const Tensor& tensor, int ulps = 0) {
  const ir::Array expected = Interpreted(tensor);
  EXPECT_THAT(tensor, IsNear(expected, ulps));
}

// A team of one thread, part of a warp, a warp, a block, and several blocks; whole vectors or not.
TEST(GpuKernelsTest, ReducesRowsOfEveryLength) {
  for (const Sizes& sizes :
       {Sizes{700, 1}, {300, 7}, {40, 128}, {3, 1001}, {2, 4096}, {2, 70000}, {1, 33001}, {5, 0}}) {
    const Tensor x = Whole(sizes);
    ExpectRight(x.sum(1));
    ExpectRight(x.to(kInt8).sum());
    ExpectRight((x == 5).any(1));
    if (sizes[1] > 0) ExpectRight(where(x == 3, x / (x - 3) * 0, x).amax(1));
  }
}

TEST(GpuKernelsTest, ReducesColumns) {
  for (const Sizes& sizes : {Sizes{9, 600}, {300, 64}, {20000, 4}, {9000, 3}, {0, 8}}) {
    const Tensor x = Whole(sizes);
    ExpectRight(x.sum(0));
    if (sizes[0] == 0) continue;
    ExpectRight(x.to(kBFloat16).amin(0));
    ExpectRight(x.var(0), 4);
  }
  ExpectRight(softmax(Whole({3, 50, 24}), 1), 8);
}

TEST(GpuKernelsTest, KeepsRowsInSharedMemoryAsFarAsTheyFit) {
  for (const Sizes& sizes : {Sizes{300, 48}, {150, 1024}, {5, 999}, {2, 40000}}) {
    const Tensor x = Whole(sizes), weight = Whole({sizes[1]});
    ExpectRight(softmax(x, 1), 8);
    ExpectRight((x - x.amax(1, true)) * weight + (x * weight).sum(1, true));
    const Tensor shares = (x - x.amax(1, true)).exp();
    ExpectRight(shares.flip({1}) / shares.sum(1, true), 8);
  }
}

TEST(GpuKernelsTest, Scans) {
  for (const Sizes& sizes : {Sizes{70, 5}, {3, 1024}, {1, 5003}}) {
    ExpectRight(Whole(sizes).cumsum(1));
    ExpectRight(Whole(sizes, kInt16).cumsum(0));
    ExpectRight((Whole(sizes, kInt64) * 2 + 1).cumprod(1));
  }
}

TEST(GpuKernelsTest, TakesAnyLayoutAndAlignment) {
  for (const ScalarType dtype : {kUInt8, kFloat16, kFloat32, kFloat64}) {
    const Tensor x = Whole({6, 40, 48}, dtype, 0, 9);
    ExpectRight(x.transpose(1, 2) + 1);
    ExpectRight(x.permute({2, 0, 1}).contiguous());
    ExpectRight(x.flatten().slice(0, 1) + x.flatten().slice(0, 0, -1));
    ExpectRight(x.flatten().slice(0, 0, 1003) * 2);
    ExpectRight(cat({x.slice(2, 8), x.slice(2, 0, 8)}, 2) * x[0][0]);
    ExpectRight(x.gather(2, Places({6, 40, 48}, 48)));
  }
}

TEST(GpuKernelsTest, ScattersLetTheLastValueWin) {
  for (const int64_t count : {9, 500}) {
    ExpectRight(Whole({7, 12}).scatter(0, Places({count, 12}, 7), Whole({count, 12})));
    ExpectRight(Whole({30, 12}).index_put({Places({count}, 30)}, Whole({count, 12})));
    ExpectRight(Whole({50}, kInt8).scatter(0, Places({count}, 50), Whole({count}, kInt8)));
  }
}

TEST(GpuKernelsTest, ScattersCombineAtomically) {
  for (const ScalarType dtype : {kInt8, kInt16, kInt32, kInt64, kBFloat16, kFloat32, kFloat64}) {
    const Tensor x = Whole({9, 5}, dtype), places = Places({200, 5}, 9),
                 values = Whole({200, 5}, dtype);
    ExpectRight(x.scatter_add(0, places, values));
    for (const char* reduction : {"amax", "amin"}) {
      ExpectRight(scatter_reduce(x, 0, places, values, reduction));
    }
    ExpectRight(scatter_reduce(x, 0, places, values.sign() + (values == 0), "prod"));
  }
}

TEST(GpuKernelsTest, ScattersAddInOrderIfAsked) {
  const Tensor sums = zeros({3}).index_add(0, Places({900}, 3), Whole({900}) / 7);
  use_deterministic_algorithms(true);
  ExpectRight(sums);
  use_deterministic_algorithms(false);
}

TEST(GpuKernelsTest, Sorts) {
  for (const Sizes& sizes : {Sizes{200, 3}, {3, 300}, {2, 2049}, {1, 9000}}) {
    const Tensor x = Whole(sizes, kFloat32, -90, 90);
    ExpectRight(argsort(where(x == 7, x / 0 * 0, x), 1, /*descending=*/true));
    ExpectRight(std::get<1>(x.to(kInt8).topk(3, 1)));
  }
}

TEST(GpuKernelsTest, CompactsLongMasks) {
  for (const Sizes& sizes : {Sizes{5000}, {7, 41, 33}}) {
    ExpectRight((Whole(sizes) > 2).nonzero());
    ExpectRight((Whole(sizes) > 9).nonzero());
  }
}

TEST(GpuKernelsTest, ProductsTakeEitherWayBySize) {
  for (const ScalarType dtype : {kBFloat16, kFloat32, kFloat64}) {
    const Tensor weight = Whole({128, 256}, dtype, -1, 1), other = Whole({256, 128}, dtype, -1, 1);
    reset_metrics();
    for (const int64_t rows : {2, 9, 70}) {
      const Tensor x = Whole({rows, 256}, dtype, -1, 1);
      ExpectRight(linear(x, weight));
      ExpectRight(relu(linear(x, weight, weight.select(1, 0))) * matmul(x, other));
    }
    EXPECT_EQ(metrics().compiles, 2);
  }
  ExpectRight(matmul(Whole({1, 20000}), Whole({20000, 8})));
}

TEST(GpuKernelsTest, CublasGetsACopyOfWhatItCannotRead) {
  const Tensor heads = Whole({2, 64, 3, 96}).transpose(1, 2);
  const Tensor scores = matmul(heads, heads.transpose(2, 3));
  EXPECT_THAT(dump_ir({scores}, Stage::kKernels), HasSubstr("by cuBLAS"));
  ExpectRight(scores);
  ExpectRight(matmul(Whole({80, 1}).expand({80, 200}), Whole({200, 300}).slice(1, 0, 300, 2)));
  ExpectRight(linear(Whole({40, 256}), Whole({256, 256}, kInt8).to(kFloat32) * Whole({256, 1})));
  ExpectRight(conv2d(Whole({2, 8, 22, 22}), Whole({32, 8, 3, 3}), Whole({32}), 1, 1));
}

// Keys shared among blocks, heads wider than a tile, and rows that are not aligned.
TEST(GpuKernelsTest, Attends) {
  struct Case {
    ScalarType dtype;
    int64_t queries, keys, width, value_width;
    bool is_causal;
  };
  for (const auto& [dtype, queries, keys, width, value_width, is_causal] :
       {Case{kBFloat16, 1, 700, 64, 64, false},
        {kFloat16, 70, 70, 128, 128, true},
        {kBFloat16, 3, 70, 136, 150, false},
        {kFloat32, 5, 40, 72, 66, true}}) {
    const std::vector<Tensor> x = {(Whole({1, 2, queries, width}, dtype) / 4).requires_grad_(),
                                   (Whole({1, 1, keys, width}, dtype) / 4).requires_grad_(),
                                   Whole({1, 1, keys, value_width}, dtype).requires_grad_()};
    const Tensor result =
        scaled_dot_product_attention(x[0], x[1], x[2], {}, 0, is_causal, {}, true);
    std::vector<Tensor> all = autograd::grad({result}, x, {Whole(result.sizes(), dtype)});
    all.push_back(result);
    std::vector<ir::Array> expected;
    expected.reserve(all.size());
    for (const Tensor& tensor : all) expected.push_back(Interpreted(tensor));
    for (size_t i = 0; i < all.size(); ++i) {
      EXPECT_THAT(all[i], IsNear(expected[i], dtype == kFloat32 ? 256 : 4))
          << keys << " keys: " << i;
    }
  }
}

}  // namespace
}  // namespace tenuto::test
