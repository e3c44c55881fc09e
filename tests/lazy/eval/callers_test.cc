// Several threads at once, and Ctrl-C. The host's hook for interrupts is asked at every step, so a
// test can use it to hold a run in the middle.

#include <cstdint>
#include <functional>
#include <latch>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lazy/tensor/node.h"
#include "runtime/host/allocator.h"
#include "runtime/interrupts.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

struct CtrlC : std::runtime_error {
  CtrlC() : runtime_error("Ctrl-C") {}
};

thread_local std::function<bool()> at_each_look;
thread_local std::function<void()> handler;

class CallersTest : public testing::Test {
 protected:
  void SetUp() override {
    static constexpr runtime::Interrupts kHooks = {[] { return at_each_look && at_each_look(); },
                                                   [] { handler(); }};
    runtime::interrupts = &kHooks;
    handler = [] { throw CtrlC(); };
  }
  void TearDown() override { at_each_look = nullptr; }

  static void InterruptAt(int look) {
    at_each_look = [look]() mutable { return look-- == 0; };
  }

  // Doubles each element, and adds 1.
  Tensor Layers(Tensor x, int count) const {
    for (int i = 0; i < count; ++i) x = matmul(x, twice_) + 1;
    return x;
  }

  static Tensor Stored(const Tensor& x) {
    x.const_data_ptr();
    return x;
  }

  const Tensor twice_ = Stored(full({64, 64}, 1.0 / 32));
};

TEST_F(CallersTest, OneThreadCompilesAndRunsWhileAnotherIsInTheMiddle) {
  std::latch is_running(1), may_go_on(1);
  const std::jthread first([&] {
    at_each_look = [&, is_first = true]() mutable {
      if (std::exchange(is_first, false)) is_running.count_down();
      may_go_on.wait();
      return false;
    };
    EXPECT_EQ(Layers(zeros({3, 64}), 3).amax().item<float>(), 7);
  });
  is_running.wait();
  EXPECT_EQ(Layers(ones({5, 64}), 2).amin().item<float>(), 7);
  may_go_on.count_down();
}

TEST_F(CallersTest, ThreadsThatShareAPendingTensorAllGetItsValue) {
  for (int round = 0; round < 200; ++round) {
    const Tensor shared = Layers(Stored(zeros({3, 64})) + round, 2);
    std::jthread threads[3];
    for (int i = 0; i < 3; ++i) {
      threads[i] = std::jthread([&, i] {
        EXPECT_EQ(Layers(shared, i).amax().item<float>(), (((4 * round) + 4) << i) - 1);
      });
    }
  }
}

TEST_F(CallersTest, ALongGraphCutsNoOtherThreads) {
  const Tensor waiting = Layers(ones({2, 64}), 1);
  const int64_t pending = lazy::CurrentLoad().pending_nodes;
  reset_metrics();
  std::jthread([] {
    Tensor x = "i64(0)"_t;
    for (int i = 0; i < 12'000; ++i) x = x + 1;
    EXPECT_THAT(x, Is("i64(12000)"));
  }).join();
  EXPECT_GT(metrics().cuts, 0);
  EXPECT_EQ(lazy::CurrentLoad().pending_nodes, pending);
}

// Large enough to be stepwise, so the run overwrites and frees its inputs on the way.
TEST_F(CallersTest, EveryTensorSurvivesAnInterruptAtAnyPoint) {
  for (int look = 0;; ++look) {
    Tensor x = Stored(zeros({8192, 64}));
    const Tensor total = Stored(ones({8192, 64}));
    for (int i = 0; i < 3; ++i) total.add_(x = Layers(x, 1));
    InterruptAt(look);
    bool was_interrupted = false;
    try {
      sync();
    } catch (const CtrlC&) {
      was_interrupted = true;
    }
    at_each_look = nullptr;
    EXPECT_EQ(x.amax().item<float>(), 7) << look;
    EXPECT_EQ(total.amin().item<float>(), 12) << look;
    EXPECT_EQ(total.amax().item<float>(), 12) << look;
    if (was_interrupted) continue;
    EXPECT_GT(look, 3);
    break;
  }
}

TEST_F(CallersTest, ARunGoesOnIfTheHandlerReturnsAndMayBeReadByIt) {
  const Tensor y = Layers(Stored(zeros({8192, 64})), 3);
  float seen = 0;
  handler = [&] { seen = y.amax().item<float>(); };
  InterruptAt(2);
  EXPECT_EQ(*y.const_data_ptr<float>(), 7);
  EXPECT_EQ(seen, 7);
}

TEST_F(CallersTest, AnInterruptedRunIsFreedWithItsTensors) {
  const auto live_bytes = [] { return runtime::Allocator::Global().usage().live_bytes; };
  Layers(Stored(zeros({8192, 64})), 5).const_data_ptr();  // the weight gets its packed copy
  const int64_t before = live_bytes();
  {
    const Tensor y = Layers(Stored(zeros({8192, 64})), 5);
    at_each_look = [&, looks = 0]() mutable { return ++looks > 12; };
    EXPECT_THROW(y.const_data_ptr(), CtrlC);
  }
  at_each_look = nullptr;
  EXPECT_EQ(ones({2}).sum().item<float>(), 2);
  EXPECT_EQ(live_bytes(), before);
}

}  // namespace
}  // namespace tenuto::test
