// Kernels whose loops follow memory, and images with their channels last. The interpreter gives the
// expected values, and every buffer ends at a page that cannot be read.

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

using MemoryOrderTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(MemoryOrderTest);

// Small whole numbers, whose sums are exact in any order.
Tensor Whole(const std::vector<int64_t>& sizes, ScalarType dtype = kFloat32) {
  Tensor x = (randint(5, sizes) - (dtype == kUInt8 ? 0 : 2)).to(dtype);
  sync();
  return x;
}

void ExpectExact(const std::function<Tensor()>& program) {
  const absl::Cleanup restore = [threads = get_num_threads()] { set_num_threads(threads); };
  const ir::Array expected = Interpreted(program());
  for (const int threads : {1, 3}) {
    set_num_threads(threads);
    EXPECT_THAT(program(), Is(expected));
  }
}

TEST_P(MemoryOrderTest, TranspositionsOfEveryWidth) {
  for (const ScalarType dtype : {kBool, kUInt8, kFloat16, kBFloat16, kFloat32, kInt64}) {
    for (const int64_t rows : {3, 16, 37}) {
      const Tensor x = Whole({2, rows, 35}, dtype), y = Whole({2, 35, rows}, dtype);
      ExpectExact([&] { return x.transpose(1, 2) * y; });
      ExpectExact([&] { return x.permute({2, 0, 1}).clone(); });
    }
  }
}

TEST_P(MemoryOrderTest, ReductionsOfTransposedOperands) {
  const Tensor x = Whole({19, 5, 33}, kFloat64);
  ExpectExact([&] { return x.permute({2, 1, 0}).sum(); });
  ExpectExact([&] { return x.permute({2, 1, 0}).amax({0, 2}); });
  ExpectExact([&] { return x.permute({2, 1, 0}).sum(1); });
  ExpectExact([&] { return x.unsqueeze(1).permute({3, 1, 2, 0}).sum(1); });
}

TEST_P(MemoryOrderTest, ColumnsOfEveryLengthAndWidth) {
  for (const int64_t length : {0, 1, 8, 19}) {
    for (const int64_t width : {5, 83, 1100}) {
      const Tensor x = Whole({length, width});
      ExpectExact([&] { return (x - x.sum(0)).cumsum(0) * (x > 1).any(0); });
      if (length > 0) ExpectExact([&] { return x.argmax(0); });
    }
  }
}

TEST_P(MemoryOrderTest, ScatteredRowsOfEveryWidth) {
  for (const int64_t width : {3, 64, 150}) {
    const Tensor x = Whole({2, 9, width}), rows = Whole({2, 700, width});
    const Tensor places = randint(9, {700}), each = randint(9, {2, 700, width});
    sync();
    ExpectExact([&] { return index_add(x, 1, places, rows * 2); });
    ExpectExact([&] { return scatter(x, 1, each, rows); });
    EXPECT_FAILS(index_add(x, 1, places + 1, rows).const_data_ptr(), "index_add", "9");
  }
}

TEST_P(MemoryOrderTest, SearchesInEveryLength) {
  for (const ScalarType dtype : {kUInt8, kFloat16, kFloat32, kInt64}) {
    for (const int64_t length : {0, 1, 2, 7, 40}) {
      const Tensor sorted = std::get<0>(sort(Whole({3, length}, dtype)));
      const Tensor values = Whole({3, 70}, dtype), column = values.unsqueeze(2);
      EXPECT_THAT(searchsorted(sorted, values),
                  Is(Interpreted((sorted.unsqueeze(1) < column).sum(2))));
      EXPECT_THAT(bucketize(values, sorted[1], false, true),
                  Is(Interpreted((sorted[1] <= column).sum(2))));
    }
  }
}

// Short rows, and tiny matrices, are joined for an epilogue that does not tell them apart.
TEST_P(MemoryOrderTest, ProductsWithShortRows) {
  for (const ScalarType dtype : {kFloat32, kFloat64}) {
    for (const int64_t width : {1, 3, 4, 8, 9}) {
      for (const auto& [batches, rows] : {std::pair(1, 700), {3, 5}, {300, 2}, {700, 1}}) {
        const Tensor a = Whole({batches, rows, 3}, dtype), b = Whole({batches, 3, width}, dtype);
        const Tensor like = Whole({batches, rows, width}, dtype), bias = Whole({width}, dtype);
        ExpectExact([&] { return relu(matmul(a, b)) * like; });
        ExpectExact([&] { return matmul(a, b[0]) - like; });
        ExpectExact([&] { return matmul(a, b) + bias; });
        ExpectExact([&] { return matmul(a, b) + like.flip({1}); });
      }
    }
  }
}

TEST_P(MemoryOrderTest, TinyAndDeepProducts) {
  for (const ScalarType dtype : {kFloat32, kFloat64}) {
    const Tensor a = Whole({21, 3, 5}, dtype), b = Whole({21, 4, 5}, dtype);
    ExpectExact([&] { return matmul(a, b.transpose(1, 2)) + 1; });
    const Tensor tall = Whole({33'001, 3}, dtype);
    ExpectExact([&] { return matmul(tall.t(), tall) + 1; });
  }
}

TEST_P(MemoryOrderTest, ABlockOfAMobileNetwork) {
  const Tensor widen = Whole({20, 3, 1, 1}), filter = Whole({20, 1, 3, 3}),
               narrow = Whole({3, 20, 1, 1});
  for (const int64_t side : {1, 6, 11}) {
    const Tensor x = Whole({2, 3, side, side + 3});
    for (const int64_t crop : {0, -1}) {
      ExpectExact([&] {
        const Tensor wide = pad(relu(conv2d(x, widen)), {crop, 1, 2, 0});
        return conv2d(relu(conv2d(wide, filter, {}, {2}, {1}, {1}, 20)), narrow);
      });
    }
  }
}

TEST_P(MemoryOrderTest, SquareWindowsWithManyChannels) {
  const Tensor x = Whole({1, 32, 9, 11}), weight = Whole({48, 32, 3, 3});
  ExpectExact([&] { return conv2d(x, weight, {}, {1}, {1}); });
}

TEST_P(MemoryOrderTest, TransposedConvolutionsOfSmallImages) {
  for (const ScalarType dtype : {kFloat32, kFloat64}) {
    const Tensor weight = Whole({19, 21, 4, 4}, dtype), bias = Whole({21}, dtype);
    for (const int64_t side : {1, 5}) {
      const Tensor x = Whole({3, 19, side, side + 1}, dtype);
      ExpectExact([&] { return conv_transpose2d(x, weight, bias, {2}, {1}); });
    }
  }
}

TEST_P(MemoryOrderTest, AFewChannelsInEachGroupAfterAConvolution) {
  const Tensor x = Whole({2, 3, 5, 19}), widen = Whole({20, 3, 1, 1}),
               filter = Whole({20, 4, 3, 3});
  ExpectExact([&] { return conv2d(relu(conv2d(x, widen)), filter, {}, {1}, {1}, {1}, 5); });
}

TEST_P(MemoryOrderTest, AStridedDepthwiseTransposeAfterAConvolution) {
  const Tensor x = Whole({2, 3, 4, 5}), widen = Whole({20, 3, 1, 1}), filter = Whole({20, 1, 5, 5});
  const Tensor narrow = Whole({6, 20, 1, 1});
  ExpectExact([&] {
    return conv2d(conv_transpose2d(conv2d(x, widen), filter, {}, {2}, {2}, {1}, 20), narrow);
  });
}

TEST_P(MemoryOrderTest, PaddingAndFiltersOfAnImageThatComesWithItsChannelsLast) {
  const Tensor x = Whole({2, 6, 7, 19}).permute({0, 3, 1, 2});
  ExpectExact([&] { return pad(x, {1, 2, 0, 1}) * 2; });
  ExpectExact([&] { return max_pool2d(x, {3}, {1}, {1}); });
  ExpectExact([&] { return conv2d(x, ones({19, 19, 1, 1})).permute({0, 2, 3, 1}).contiguous(); });
}

TEST(ChannelsLastTest, OverlapsAreAddedAlongThem) {
  const Tensor x = Whole({2, 5, 3, 3}), weight = Whole({5, 7, 4, 4});
  EXPECT_THAT(dump_ir({conv_transpose2d(x, weight, {}, {2}, {1})}, Stage::kKernels),
              Not(HasSubstr("< 2 (lanes)")));
}

TEST(ChannelsLastTest, TheyStayLastBetweenConvolutionsAndNeedNoPaddedCopy) {
  const Tensor x = ones({1, 4, 6, 6}), weight = ones({4, 4, 3, 3});
  sync();
  const auto layer = [&](const Tensor& image) { return relu(conv2d(image, weight, {}, {1}, {1})); };
  EXPECT_THAT(dump_ir({layer(x)}, Stage::kKernels), Not(HasSubstr("channels to be last")));
  const std::string loops = dump_ir({layer(layer(x))}, Stage::kKernels);
  EXPECT_THAT(loops, HasSubstr("channels to be last"));
  EXPECT_THAT(loops, HasSubstr("lies around"));
}

}  // namespace
}  // namespace tenuto::test
