#include <cstdint>
#include <functional>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lazy/tensor/record.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using LoopsTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(LoopsTest);

TEST_P(LoopsTest, EveryTailLengthIsRight) {
  for (const ScalarType dtype : {kUInt8, kInt16, kFloat16, kFloat32, kInt64}) {
    for (int64_t n = 0; n <= 130; ++n) {
      const Tensor x = MakeTensor(dtype, {2, n}, {1, 2, 3});
      std::vector<double> doubled, sums(2);
      for (int64_t i = 0; i < 2 * n; ++i) {
        doubled.push_back(2.0 * static_cast<double>((i % 3) + 1));
        sums[i / n] += static_cast<double>((i % 3) + 1);
      }
      doubled.push_back(0);  // MakeTensor needs a value even for no elements
      ASSERT_THAT(x * 2, Is(Evaluate(MakeTensor(dtype, {2, n}, doubled))));
      ASSERT_THAT(x.sum(1, false, kFloat64), Is(Evaluate(MakeTensor(kFloat64, {2}, sums))));
    }
  }
}

TEST_P(LoopsTest, SmallConstantStridesPickTheRightLanes) {
  for (const ScalarType dtype : {kUInt8, kFloat32, kInt64}) {
    const Tensor x = (arange(150) % 101).to(dtype);
    sync();
    EXPECT_THAT(x.flip(0), Is(Interpreted(x.flip(0))));
    for (int64_t width = 2; width <= 5; ++width) {
      const Tensor rows = stack(std::vector<Tensor>(width, x), 1);
      sync();
      TENUTO_OP("column");
      const SymInt fixed = lazy::ConstantSize(width);
      const Tensor column = rows.as_strided({150}, {fixed}, width - 1);
      EXPECT_THAT(column + 0, Is(Interpreted(x)));
      EXPECT_THAT(column.flip(0), Is(Interpreted(x.flip(0))));
    }
  }
}

TEST_P(LoopsTest, ThreadsChangeNoBit) {
  manual_seed(1);
  const Tensor x = randn({301, 1001}), w = randn({1001, 70});
  sync();
  const std::vector<std::function<Tensor()>> programs = {
      [&] { return x.sum(); },       [&] { return x.sum(0); },
      [&] { return softmax(x, 1); }, [&] { return softmax(x, 0); },
      [&] { return x.cumsum(0); },   [&] { return x.t().flatten().tanh(); },
      [&] { return matmul(x, w); }};
  const int before = get_num_threads();
  for (const auto& program : programs) {
    set_num_threads(1);
    const ir::Array alone = Evaluate(program());
    EXPECT_THAT(program(), IsNear(Interpreted(program()), 1024));
    for (const int threads : {2, 5}) {
      set_num_threads(threads);
      EXPECT_THAT(program(), Is(alone));
    }
  }
  set_num_threads(before);
}

}  // namespace
}  // namespace tenuto::test
