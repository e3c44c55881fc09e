// A reshape of unknown size shares storage exactly where it would if the size were known.

#include <cstdint>
#include <functional>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

Tensor Table() { return arange(24, kFloat32).reshape({4, 6}); }
Tensor RowsByMask(int64_t count) { return Table()[arange(4) < count]; }
Tensor RowsBySize(int64_t count) { return Table().narrow(0, 0, count).clone(); }

const std::function<Tensor(const Tensor&)> kReshapes[] = {
    [](const Tensor& x) { return x.t().reshape({-1}); },
    [](const Tensor& x) { return x.t().contiguous(); },
    [](const Tensor& x) { return x.select(1, 2).contiguous(); },
    [](const Tensor& x) { return x.narrow(1, 1, 3).flatten().narrow(0, 1, 2); },
    [](const Tensor& x) { return x.slice(1, 0, 6, 2).t().flatten(); },
    [](const Tensor& x) { return x.t().contiguous().view({2, -1}).t().reshape({-1}); },
    [](const Tensor& x) { return x.narrow(1, 1, 4).contiguous().view({-1, 2}).diagonal(); },
};

// Each is given the source and the reshaped tensor.
const std::function<void(const Tensor&, const Tensor&)> kWrites[] = {
    [](const Tensor&, const Tensor& y) { y.fill_(-1); },
    [](const Tensor&, const Tensor& y) { y[0].add_(100); },
    [](const Tensor& x, const Tensor&) { x.neg_(); },
    [](const Tensor& x, const Tensor&) { x.data_ptr<float>()[2] = -7; },
    [](const Tensor&, const Tensor& y) { *y.data_ptr<float>() = -7; },
    [](const Tensor& x, const Tensor& y) { x.add_(y.sum().item()); },
};

TEST(OpenViewsTest, WritesArriveAsIfTheSizeWereKnown) {
  for (const int64_t count : {1, 2}) {
    for (const auto& reshaped : kReshapes) {
      for (const auto& write : kWrites) {
        SCOPED_TRACE(testing::Message()
                     << count << " " << &reshaped - kReshapes << " " << &write - kWrites);
        const Tensor x = RowsByMask(count), y = reshaped(x);
        const Tensor known_x = RowsBySize(count), known_y = reshaped(known_x);
        write(x, y);
        write(known_x, known_y);
        EXPECT_TRUE(equal(x, known_x));
        EXPECT_TRUE(equal(y, known_y));
        EXPECT_EQ(y.is_alias_of(x), known_y.is_alias_of(known_x));
      }
    }
  }
}

TEST(OpenViewsTest, TheTransposeOfOneRowIsFlattenedInPlace) {
  const Tensor x = RowsByMask(1);
  x.t().reshape({-1}).fill_(7);
  EXPECT_THAT(x, Is("f32[[7, 7, 7, 7, 7, 7]]"));
}

TEST(OpenViewsTest, NothingRunsUntilSomethingCouldTell) {
  reset_metrics();
  const Tensor x = RowsByMask(2);
  const Tensor total = x.t().contiguous().view({-1}).reshape({2, -1}).t().flatten().sum();
  const Tensor alone = RowsByMask(2).t().contiguous();
  alone.add_(1);
  EXPECT_EQ(metrics().executions, 0);
  EXPECT_THAT(total, Is("f32(66)"));
  EXPECT_THAT(alone.sum(), Is("f32(78)"));
}

TEST(OpenViewsTest, GradientsFollowTheWrite) {
  for (const int64_t count : {1, 2}) {
    const Tensor leaf = ones({2, 2}).requires_grad_();
    const Tensor x = leaf[arange(2) < count], y = x.t().flatten();
    y.mul_(3);
    (x.sum() + y.sum()).backward();
    EXPECT_THAT(leaf.grad(), Is(count == 1 ? "f32[[6, 6], [0, 0]]" : "f32[[4, 4], [4, 4]]"));
  }
}

}  // namespace
}  // namespace tenuto::test
