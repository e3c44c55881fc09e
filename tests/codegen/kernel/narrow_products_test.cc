// Products whose operands stay narrow in memory. The values are small whole numbers, so that any
// order of summing gives the interpreter's bits.

#include <cstdint>
#include <random>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/host/allocator.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using testing::HasSubstr;

std::vector<Engine> EveryIsa() {
  std::vector<Engine> engines;
  for (const runtime::Isa isa : runtime::kAllIsas) {
    if (isa <= runtime::SupportedIsas().back()) engines.push_back({isa});
  }
  return engines;
}

using NarrowProductsTest = EngineTest;
INSTANTIATE_TEST_SUITE_P(, NarrowProductsTest, testing::ValuesIn(EveryIsa()),
                         testing::PrintToStringParamName());

Tensor Whole(ScalarType dtype, const std::vector<int64_t>& sizes, int least = -3, int most = 3) {
  static std::mt19937 random(0);
  std::vector<double> values(1009);
  for (double& value : values) value = std::uniform_int_distribution(least, most)(random);
  return MakeTensor(dtype, sizes, values);
}

void ExpectExact(const Tensor& product) { EXPECT_THAT(product, Is(Interpreted(product))); }

struct Shape {
  int64_t m, n, k;
};
// Around the rows of a tile, the lanes, a panel, a block and a chunk of depth.
constexpr Shape kShapes[] = {{2, 3, 5},    {1, 67, 64},  {1, 9, 2100}, {5, 1, 33},
                             {6, 130, 31}, {7, 21, 129}, {13, 70, 96}, {8, 5, 4133},
                             {300, 19, 9}, {40, 2, 140}, {3, 4, 0},    {0, 4, 3}};

TEST_P(NarrowProductsTest, WeightsLieEitherWay) {
  for (const ScalarType dtype : {kBFloat16, kFloat16}) {
    for (const auto [m, n, k] : kShapes) {
      SCOPED_TRACE(testing::Message() << m << " by " << n << " over " << k);
      ExpectExact(linear(Whole(dtype, {m, k}), Whole(dtype, {n, k}), Whole(dtype, {n})));
      ExpectExact(matmul(Whole(dtype, {m, k}), Whole(dtype, {k, n})));
    }
  }
}

TEST_P(NarrowProductsTest, BytesSumInThirtyTwoBits) {
  for (const auto [m, n, k] : kShapes) {
    const Tensor a = Whole(kInt8, {m, k}, -128, 127), b = Whole(kInt8, {n, k}, -128, 127);
    ExpectExact(linear(a.to(kInt32), b.to(kInt32)));
    ExpectExact(
        matmul(Whole(kInt32, {m, k}, -(1 << 30), 1 << 30), Whole(kInt32, {k, n}, 0, 1 << 20)));
  }
  const Tensor lowest = MakeTensor(kInt8, {2, 1000}, {-128}).to(kInt32);
  EXPECT_THAT(linear(lowest, lowest), Is("i32[[16384000, 16384000], [16384000, 16384000]]"));
}

TEST_P(NarrowProductsTest, BatchesViewsAndVectors) {
  const Tensor a = Whole(kBFloat16, {2, 3, 7, 40}), b = Whole(kBFloat16, {3, 9, 80});
  ExpectExact(matmul(a, b.narrow(-1, 3, 40).transpose(-1, -2)));
  ExpectExact(matmul(a.flip(-2), b.slice(-1, 0, 80, 2).transpose(-1, -2)));
  ExpectExact(matmul(a.transpose(-1, -2), b.narrow(1, 1, 7)));
  ExpectExact(mv(b.select(0, 1), Whole(kBFloat16, {80})));
  ExpectExact(matmul(b.select(0, 2), cumsum(Whole(kBFloat16, {80, 3}, -1, 1), 1)));
}

// Two nibbles to a byte, with a scale for each 32, in sizes that are symbols and that are
// constants.
TEST_P(NarrowProductsTest, AWeightIsDecodedInsideItsProduct) {
  const Tensor bytes = Whole(kUInt8, {37, 3, 16, 1}, 0, 255), scales = Whole(kFloat16, {37, 3, 1});
  const auto product = [&](const Tensor& x) {
    const Tensor nibbles = (bytes >> (4 * arange(2)).to(kUInt8)) & 15;
    return linear(x, ((nibbles.flatten(2).to(kFloat32) - 8) * scales).flatten(1));
  };
  const TracedFunction traced({{"x", kFloat32, {"n", 96}}},
                              [&](const auto& in) { return std::vector{product(in[0])}; });
  for (const int64_t rows : {3, 1, 20}) {
    const Tensor x = Whole(kFloat32, {rows, 96});
    const ir::Array expected = Interpreted(product(x));
    reset_metrics();
    EXPECT_THAT(product(x), Is(expected));
    EXPECT_THAT(traced({x})[0], Is(expected));
    EXPECT_EQ(metrics().kernel_launches, 2);
  }
}

TEST_P(NarrowProductsTest, NeitherThreadsNorOtherRowsChangeABit) {
  const Tensor x = (Whole(kFloat32, {50, 3000}) / 7).to(kBFloat16),
               weight = (Whole(kFloat32, {90, 3000}) / 9).to(kBFloat16);
  sync();
  const auto product = [&](const Tensor& rows) {
    return linear(rows.to(kFloat32), weight.to(kFloat32));
  };
  const int before = get_num_threads();
  set_num_threads(1);
  const Tensor alone = ToTensor(Evaluate(product(x)));
  for (const int threads : {2, 7}) {
    set_num_threads(threads);
    for (const int64_t rows : {50, 4, 1}) {
      EXPECT_THAT(product(x.narrow(0, -rows, rows)), Is(Evaluate(alone.narrow(0, -rows, rows))));
    }
  }
  set_num_threads(before);
}

// One row is multiplied as the weight is decoded, and several through a panel.
TEST_P(NarrowProductsTest, ADecodedWeightGivesOneRowTheBitsOfMany) {
  const auto expect_alike = [](const GgufTensor& weight) {
    const int64_t depth = weight.sizes()[1];
    const TracedFunction product({{"x", kFloat32, {"n", depth}}}, [&](const auto& in) {
      return std::vector{linear(in[0], weight.dequantize())};
    });
    const Tensor x = Whole(kFloat32, {3, depth}) / 7, many = product({x})[0];
    EXPECT_THAT(product({x.narrow(0, 2, 1)})[0], Is(Evaluate(many.narrow(0, 2, 1)))) << weight.type;
  };
  expect_alike({"F16", (Whole(kFloat32, {7, 2061}) / 9).to(kFloat16)});
  // With bytes below 64, every scale is finite.
  for (const auto& [type, bytes] : {std::pair{"Q8_0", 34}, {"Q4_0", 18}, {"Q4_K", 144}}) {
    expect_alike({type, Whole(kUInt8, {7, 37, bytes}, 0, 63)});
  }
}

TEST(NarrowWeightTest, IsNeverHeldTwice) {
  if (IsOnGpu()) GTEST_SKIP() << "it is about the CPU's packed copies";
  const Tensor weight = Whole(kBFloat16, {512, 1024}), x = Whole(kBFloat16, {20, 1024});
  EXPECT_THAT(dump_ir({linear(x, weight)}, Stage::kKernels), HasSubstr("as dot products"));
  const int64_t before = runtime::Allocator::Global().usage().live_bytes;
  for (int i = 0; i < 3; ++i) {
    reset_metrics();
    linear(x, weight).const_data_ptr();
    matmul(x.narrow(1, 0, 512), weight).const_data_ptr();
    EXPECT_LE(metrics().kernel_launches, 3);  // one widens x
  }
  EXPECT_EQ(runtime::Allocator::Global().usage().live_bytes, before);
}

}  // namespace
}  // namespace tenuto::test
