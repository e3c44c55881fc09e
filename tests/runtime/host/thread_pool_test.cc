#include "runtime/host/thread_pool.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <latch>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tenuto/error.h"

// A forked child cannot free what belongs to its parent's threads.
extern "C" const char* __lsan_default_suppressions() { return "leak:Grow"; }  // NOLINT

namespace tenuto::runtime {
namespace {

bool RunsEachTaskOnce(int64_t tasks, int threads) {
  std::vector<std::atomic<int>> runs(tasks);
  ParallelFor(tasks, threads, [&](int64_t task, int thread) {
    runs.at(task) += thread >= 0 && thread < threads ? 1 : 2;
  });
  return std::count(runs.begin(), runs.end(), 1) == tasks;
}

// Finishes only if that many threads really take part.
void OnEachThread(int threads, absl::FunctionRef<void(int64_t task, int thread)> body) {
  std::latch all_started(threads);
  ParallelFor(threads, threads, [&](int64_t task, int thread) {
    all_started.arrive_and_wait();
    body(task, thread);
  });
}

TEST(ThreadPoolTest, RunsEachTaskOnce) {
  for (int round = 0; round < 200; ++round) {
    for (const int64_t tasks : {0, 1, 2, 7, 500}) {
      for (const int threads : {1, 2, 3, 8}) ASSERT_TRUE(RunsEachTaskOnce(tasks, threads));
    }
  }
}

TEST(ThreadPoolTest, WakesSleepersAndGivesEachItsOwnTaskFirst) {
  for (int round = 0; round < 5; ++round) {
    OnEachThread(4, [](int64_t task, int thread) {
      EXPECT_EQ(task, thread);
      if (thread == 3) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    });
  }
}

TEST(ThreadPoolTest, RethrowsFromAnyThreadAndCarriesOn) {
  for (int thrower = 0; thrower < 3; ++thrower) {
    const auto body = [&](int64_t /*task*/, int thread) {
      if (thread == thrower) throw IndexError("gather: out of range");
    };
    EXPECT_THROW(OnEachThread(3, body), IndexError);
    EXPECT_TRUE(RunsEachTaskOnce(100, 3));
  }
}

TEST(ThreadPoolTest, AllowsNestedAndConcurrentCalls) {
  OnEachThread(2, [](int64_t /*task*/, int /*thread*/) { EXPECT_TRUE(RunsEachTaskOnce(50, 2)); });
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread([] {
      for (int round = 0; round < 2000; ++round) ASSERT_TRUE(RunsEachTaskOnce(20, 3));
    });
  }
}

TEST(ThreadPoolTest, ThreadsRoundAsTheCallerDoes) {
  for (const int mode : {FE_TONEAREST, FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    OnEachThread(2, [&](int64_t /*task*/, int /*thread*/) {
      const volatile float tiny = 1e-20F;
      EXPECT_EQ(1 + tiny > 1, mode == FE_UPWARD);
    });
  }
}

TEST(ThreadPoolDeathTest, AForkedChildGetsThreadsAndExitsCleanly) {
  const auto count_threads = [] {
    std::atomic<int> count = 0;
    OnEachThread(3, [&](int64_t /*task*/, int /*thread*/) { ++count; });
    return count.load();
  };
  EXPECT_EQ(count_threads(), 3);
  EXPECT_EXIT(std::exit(count_threads()), testing::ExitedWithCode(3), "");
  EXPECT_EQ(count_threads(), 3);
}

TEST(NumThreadsTest, FollowsTheSettingAndThenTheCaller) {
  for (const char* bad : {"0", "two", "100000"}) {
    setenv("TENUTO_NUM_THREADS", bad, 1);
    EXPECT_THAT(NumThreads,
                testing::ThrowsMessage<Error>(testing::HasSubstr("TENUTO_NUM_THREADS")));
  }
  setenv("TENUTO_NUM_THREADS", "5", 1);
  EXPECT_EQ(NumThreads(), 5);
  SetNumThreads(3);
  EXPECT_THROW(SetNumThreads(0), Error);
  EXPECT_EQ(NumThreads(), 3);
}

}  // namespace
}  // namespace tenuto::runtime
