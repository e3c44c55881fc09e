#include <cstdint>
#include <functional>
#include <set>
#include <string_view>
#include <tuple>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lazy/debug/inspect.h"
#include "lazy/eval/repeats.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

std::vector<lazy::Repeat> RepeatsIn(std::string_view letters) {
  std::vector<uint64_t> ops;
  for (const char letter : letters) ops.push_back(lazy::Mix(0, letter));
  return lazy::FindRepeats(ops);
}

TEST(RepeatsTest, FindsALoopAndThoseWithinIt) {
  std::set<std::tuple<int, int, int>> found;
  for (const lazy::Repeat& r : RepeatsIn("xyabbcabbcabz")) found.emplace(r.begin, r.end, r.period);
  EXPECT_THAT(found,
              testing::ElementsAre(std::tuple(2, 12, 4), std::tuple(3, 5, 1), std::tuple(7, 9, 1)));
}

TEST(RepeatsTest, ABodyIsTheSameWhereverItsLoopBegins) {
  constexpr std::string_view kLoop = "abcdeabcdeabcdeabcde";
  const lazy::Repeat whole = RepeatsIn(kLoop).at(0);
  for (int skipped = 1; skipped < 8; ++skipped) {
    const lazy::Repeat rest = RepeatsIn(kLoop.substr(skipped)).at(0);
    EXPECT_EQ(rest.body, whole.body);
    EXPECT_EQ(kLoop[skipped + rest.anchor], kLoop[whole.anchor]);
  }
}

class LoopsTest : public testing::Test {
 protected:
  // A loop of that many steps. It calls its second argument on the state after each.
  using Program = std::function<Tensor(int64_t, const std::function<void(const Tensor&)>&)>;

  void SetUp() override { lazy::ClearGraphCache(); }

  // The reference reads after every step, so it has no loop to cut.
  static void ExpectNoCompilationForLaterLengths(const Program& program, double epsilons = 0) {
    const std::vector<int64_t> first = {9, 7, 12, 6, 10, 8, 30, 150, 900, 700};
    const std::vector<int64_t> later = {11, 6, 41, 13, 97, 1000, 333};
    std::vector<ir::Array> got;
    for (const std::vector<int64_t>* lengths : {&first, &later}) {
      reset_metrics();
      for (const int64_t n : *lengths) got.push_back(lazy::Read(program(n, [](const Tensor&) {})));
    }
    EXPECT_EQ(metrics().compiles, 0);
    for (size_t i = 0; i < got.size(); ++i) {
      const int64_t n = i < first.size() ? first[i] : later[i - first.size()];
      if (n > 150) continue;
      const Tensor expected = program(n, [](const Tensor& state) { state.const_data_ptr(); });
      EXPECT_THAT(expected, IsNear(got[i], epsilons)) << n;
    }
  }

  static Tensor Random(const std::vector<int64_t>& sizes) {
    manual_seed(sizes[0]);
    const Tensor x = randn(sizes) / 3;
    sync();
    return x;
  }
};

TEST_F(LoopsTest, StatesThatAreStacked) {
  ExpectNoCompilationForLaterLengths([](int64_t n, const auto& after_step) {
    const Tensor x = Random({n, 3, 5}), w = Random({5, 5});
    std::vector<Tensor> states = {x[0]};
    for (int64_t t = 0; t < n; ++t)
      after_step(states.emplace_back(tanh(matmul(states.back(), w) + x[t])));
    return stack(states, 1);
  });
}

TEST_F(LoopsTest, AnElementwiseChain) {
  ExpectNoCompilationForLaterLengths([](int64_t n, const auto& after_step) {
    Tensor x = Random({4, 3});
    for (int64_t t = 0; t < n; ++t) after_step(x = sin(x) + 0.5);
    return x;
  });
}

TEST_F(LoopsTest, AChainStillRunsManyStepsInAKernel) {
  Tensor x = "i64[0, 5]"_t;
  for (int i = 0; i < 1000; ++i) x = x + 1;
  reset_metrics();
  EXPECT_THAT(x, Is("i64[1000, 1005]"));
  EXPECT_LT(metrics().kernel_launches, 40);
}

TEST_F(LoopsTest, TheGradientsOfAnLstm) {
  ExpectNoCompilationForLaterLengths(
      [](int64_t n, const auto& after_step) {
        const Tensor x = Random({n, 2, 3}).requires_grad_(), w = Random({12, 3}).requires_grad_();
        Tensor h = Random({2, 3}), c = h;
        std::vector<Tensor> states;
        for (int64_t t = 0; t < n; ++t) {
          std::tie(h, c) = lstm_cell(x[t], {h, c}, w, w);
          after_step(states.emplace_back(h));
        }
        stack(states).square().sum().backward();
        return cat({x.grad().flatten(), w.grad().flatten()});
      },
      /*epsilons=*/64);
}

TEST_F(LoopsTest, PiecesOfDataDependentSizes) {
  ExpectNoCompilationForLaterLengths([](int64_t n, const auto& after_step) {
    const Tensor x = Random({n, 40});
    std::vector<Tensor> kept;
    for (int64_t t = 0; t < n; ++t) after_step(kept.emplace_back(x[t][x[t] > 0] * 2));
    return cat(kept);
  });
}

TEST_F(LoopsTest, EqualPiecesShareTheirKernel) {
  const Tensor x = arange(1200).view({600, 2}).clone();
  sync();
  reset_metrics();
  std::vector<Tensor> sums;
  sums.reserve(600);
  for (int64_t i = 0; i < 600; ++i) sums.push_back(x[i].sum());
  EXPECT_EQ(stack(sums).sum().item<int64_t>(), 1199 * 600);
  EXPECT_LT(metrics().kernels_compiled, 20);
}

TEST_F(LoopsTest, TheLayersOfAModelStayOneGraph) {
  const Tensor w = Random({5, 5});
  reset_metrics();
  for (const int64_t rows : {2, 7, 3, 9}) {
    Tensor x = tensor(std::vector<float>(rows * 5, 1)).view({rows, 5});
    for (int layer = 0; layer < 24; ++layer) x = relu(matmul(x, w)) + x;
    x.const_data_ptr();
  }
  EXPECT_EQ(metrics().compiles, 1);
  EXPECT_EQ(metrics().executions, 4);
}

TEST_F(LoopsTest, ABadIndexSpoilsOnlyWhatFollowsIt) {
  const Tensor table = "i64[1, 2, 0]"_t;
  std::vector<Tensor> states = {"i64[0]"_t};
  for (int t = 0; t < 60; ++t)
    states.push_back(table.index_select(0, states.back() + (t == 50 ? 9 : 0)));
  EXPECT_FAILS(stack(states).const_data_ptr(), "index_select", "out of bounds");
  EXPECT_THAT(states[50], Is("i64[2]"));
  EXPECT_FAILS(states[55].const_data_ptr(), "index_select", "out of bounds");
}

TEST_F(LoopsTest, AChainOfTensorsOfSizeOneIsAsFewKernelsAsAnyOther) {
  const auto kernels_at = [](int64_t size) {
    lazy::ClearGraphCache();
    Tensor x = tensor(std::vector<int64_t>(size, 1));
    for (int i = 0; i < 20; ++i) x = x + tensor(std::vector<int64_t>(size, i));
    reset_metrics();
    EXPECT_EQ(x[0].item<int64_t>(), 191);
    return metrics().kernel_launches;
  };
  EXPECT_EQ(kernels_at(1), kernels_at(2));
}

}  // namespace
}  // namespace tenuto::test
