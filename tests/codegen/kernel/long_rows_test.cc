// Few long rows, which threads share. The interpreter gives the expected values.

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lazy/debug/inspect.h"
#include "tenuto/tenuto.h"
#include "tests/support/engines.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

constexpr int64_t kLong = 140'003;

void ExpectShared(const std::vector<int64_t>& sizes,
                  const std::function<Tensor(const Tensor&)>& op) {
  const absl::Cleanup restore = [threads = get_num_threads()] { set_num_threads(threads); };
  manual_seed(1);
  const Tensor x = randn(sizes), small = randn(std::vector<int64_t>(sizes.size(), 3));
  sync();
  op(small).const_data_ptr();
  const ir::Array expected = Interpreted(op(x));
  reset_metrics();
  set_num_threads(1);
  const Tensor alone = op(x);
  EXPECT_THAT(alone, IsNear(expected));
  set_num_threads(5);
  EXPECT_THAT(op(x), Is(lazy::Read(alone)));
  EXPECT_EQ(metrics().compiles, 0);
}

TEST(LongRowsTest, TheyAreCutOnlyIfTheyAreFewAndLong) {
  const auto launches = [](int64_t rows, int64_t length) {
    const Tensor x = ones({rows, length});
    sync();
    reset_metrics();
    EXPECT_EQ(*x.sum(1).const_data_ptr<float>(), length);
    return metrics().kernel_launches;
  };
  EXPECT_EQ(launches(2, kLong), 2);
  EXPECT_EQ(launches(2, 1000), 1);
  EXPECT_EQ(launches(40, kLong), 1);
}

TEST(LongRowsTest, Reductions) {
  ExpectShared({2, kLong}, [](const Tensor& x) { return x.mean(1) + x.amax(1); });
  ExpectShared({2, kLong}, [](const Tensor& x) { return x.argmin(1); });
  ExpectShared({2, kLong}, [](const Tensor& x) { return log(x).amax(1); });
  ExpectShared({kLong, 3}, [](const Tensor& x) { return x.sum(0); });
  ExpectShared({70, 2, 2001}, [](const Tensor& x) { return x.var({0, 2}); });
}

TEST(LongRowsTest, SeveralPasses) {
  ExpectShared({2, kLong}, [](const Tensor& x) { return softmax(x, 1) * kLong; });
  ExpectShared({kLong, 2}, [](const Tensor& x) { return log_softmax(x, 0); });
  ExpectShared({2, kLong},
               [](const Tensor& x) { return (x - x.mean(1, true)) / x.std(1, true, true); });
}

TEST(LongRowsTest, Scans) {
  ExpectShared({kLong}, [](const Tensor& x) { return cumsum(x, 0); });
  ExpectShared({2, kLong}, [](const Tensor& x) { return cumsum(x > 0, 1) * 2; });
  ExpectShared({kLong, 2}, [](const Tensor& x) { return cumsum(softmax(x, 0), 0); });
}

TEST(LongRowsTest, AScatterOfRowsKeepsItsOrder) {
  const auto places = [](const Tensor& x) { return arange(x.size(0)) * 7 % x.size(0).min(101); };
  ExpectShared({20'000, 40}, [&](const Tensor& x) { return index_add(x, 0, places(x), x * 3); });
  ExpectShared({20'000, 40}, [&](const Tensor& x) { return index_put(x, {places(x)}, x * 3); });
}

TEST(LongRowsTest, SortingAndCompaction) {
  ExpectShared({kLong}, [](const Tensor& x) { return argsort(round(x * 99)); });
  ExpectShared({2, kLong}, [](const Tensor& x) { return std::get<1>(topk(round(x), 3)); });
  ExpectShared({5, kLong}, [](const Tensor& x) { return nonzero(x > 1); });
}

}  // namespace
}  // namespace tenuto::test
