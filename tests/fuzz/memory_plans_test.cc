// Random networks of wide and narrow layers, whose plans are held to the recorded order's memory.
// Nothing is compiled or run, so the sizes can be real ones.

#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/fuzz/memory_budget.h"

namespace tenuto::fuzz {
namespace {

constexpr int64_t kRows = 96, kNarrow = 8, kWide = 512;

class Network {
 public:
  explicit Network(uint64_t seed) : random_(seed) {}

  // Its last result, and for some seeds the gradients too.
  std::vector<Tensor> Record() {
    const bool trains = Pick(2) == 0;
    Tensor x = Weight(kRows, kNarrow, trains);
    std::vector<Tensor> kept = {x};
    for (int layers = 3 + Pick(30); layers > 0; --layers) {
      const Tensor wide =
          matmul(Pick(3) == 0 ? kept[Pick(std::ssize(kept))] : x, Weight(kNarrow, kWide, trains));
      const Tensor narrow = Narrowed(Changed(Changed(wide, x), x), trains);
      x = Pick(2) == 0 ? x + narrow : Changed(narrow, x);
      if (Pick(2) == 0) kept.push_back(Pick(2) == 0 ? x : narrow);
    }
    kept.push_back(x);
    Tensor result = kept[0];
    if (Pick(2) == 0) {
      result = cat(kept);
    } else {
      for (const Tensor& term : kept) result = result + term;
    }
    if (!trains) return {result};
    std::vector<Tensor> results = {result.sum()};
    for (const Tensor& gradient : autograd::grad(results[0], weights_, {}, {}, false, true)) {
      if (gradient.defined()) results.push_back(gradient);
    }
    return results;
  }

 private:
  int Pick(int64_t count) { return static_cast<int>(random_() % count); }

  Tensor Weight(int64_t rows, int64_t columns, bool trains) {
    const Tensor weight = tensor(std::vector<float>(rows * columns)).view({rows, columns}).clone();
    weight.const_data_ptr();
    return weights_.emplace_back(weight.requires_grad_(trains));
  }

  Tensor Changed(const Tensor& x, const Tensor& other) {
    switch (Pick(6)) {
      case 0:
        return gelu(x);
      case 1:
        return softmax(x, 1);
      case 2:
        return x * other.sum(1, true);
      case 3:
        return relu(x) * x;
      case 4:
        return x - x.mean(0);
      default:
        return x;
    }
  }

  Tensor Narrowed(const Tensor& wide, bool trains) {
    switch (Pick(5)) {
      case 0:
        return wide.narrow(1, Pick(9), kNarrow) * 2;
      case 1:
        return std::get<0>(topk(wide, kNarrow));
      case 2:
        return wide.view({kRows, kNarrow, -1}).mean(2);
      case 3:
        return wide.index_select(1, arange(kNarrow) * 3);
      default:
        return matmul(wide, Weight(kWide, kNarrow, trains));
    }
  }

  std::mt19937_64 random_;
  std::vector<Tensor> weights_;
};

using MemoryPlansTest = testing::TestWithParam<uint64_t>;
INSTANTIATE_TEST_SUITE_P(, MemoryPlansTest, testing::Range<uint64_t>(0, 40));

// `--gtest_repeat=N --gtest_shuffle` hunts through other seeds.
TEST_P(MemoryPlansTest, ThePlanKeepsToTheRecordedPeak) {
  const int hunt = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  const Peaks peaks = PeaksOf(Network((1000 * uint64_t{1} * hunt) + GetParam()).Record())
                          .value_or(Peaks{0, INT64_MAX});
  EXPECT_TRUE(peaks.is_within_budget()) << peaks.planned << " bytes for " << peaks.recorded;
}

}  // namespace
}  // namespace tenuto::fuzz
