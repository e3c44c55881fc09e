// Each fault ends in the right value or a clear error, and the next call works.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lazy/debug/inspect.h"
#include "runtime/host/allocator.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"

namespace {

// The allocations that succeed before all fail, or negative for no limit.
std::atomic<int64_t> allocations_left = -1;
// The same for `new` on this thread, but only one fails.
constinit thread_local int64_t objects_left = -1;

}  // namespace

// NOLINTBEGIN: the linker's names for --wrap
extern "C" void* __real_aligned_alloc(size_t alignment, size_t bytes);
extern "C" void* __wrap_aligned_alloc(size_t alignment, size_t bytes) {
  if (allocations_left == 0) return nullptr;
  if (allocations_left > 0) --allocations_left;
  return __real_aligned_alloc(alignment, bytes);
}
extern "C" void* __real__Znwm(size_t bytes);
extern "C" void* __wrap__Znwm(size_t bytes) {
  if (objects_left >= 0 && objects_left-- == 0) throw std::bad_alloc();
  return __real__Znwm(bytes);
}
// LLVM cleans nothing up when an exception passes through it.
extern "C" const char* __lsan_default_suppressions() { return "leak:libLLVM"; }
// NOLINTEND

namespace tenuto::test {
namespace {

// n * (n - 1) / 2, through a product, a mask and a sum.
int64_t Triangle(int64_t n) {
  const Tensor column = arange(n, kFloat64).unsqueeze(1);
  const Tensor copies = matmul(column, ones({1, 64}, kFloat64));
  return copies[copies > 0].sum().item<int64_t>() / 64;
}

// Runs in a child process, whose status is returned.
int InChild(const auto& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST(FaultsTest, EightThreadsRecordWriteAndReadSharedTensors) {
  const Tensor shared = arange(1000) * 2, total = zeros({8}, kInt64);
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int64_t id = 0; id < 8; ++id) {
    threads.emplace_back([&, id] {
      for (int64_t n = 1; n <= 60; ++n) {
        const Tensor head = shared.narrow(0, 0, n + id);
        EXPECT_EQ(head[head > 0].sum().item<int64_t>(), (n + id) * (n + id - 1));
        total[id].add_(n);
        if (n % 8 == id) sync();
      }
    });
  }
  threads.clear();
  EXPECT_EQ(total.sum().item<int64_t>(), 8 * 60 * 61 / 2);
}

TEST(FaultsTest, AChildWorksThoughAnotherThreadWasBusyAtTheFork) {
  const Tensor pending = arange(5) + 1;
  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) Triangle(3000);
  });
  for (int i = 0; i < 5; ++i) {
    const auto work = [&] {
      return Triangle(2000) == 1999000 && pending.prod().item<int>() == 120;
    };
    EXPECT_EQ(InChild(work), 0);
  }
}

TEST(FaultsTest, MemoryRunsOutAtEachAllocationInTurn) {
  int64_t failures = 0;
  for (int64_t allowed = 0; allowed == failures; ++allowed) {
    const Tensor state = MakeTensor(kFloat32, {4, 4}, {1});
    runtime::Allocator::Global().ReleaseCache();
    state[0].add_(matmul(state, state)[1]);
    const Tensor kept = std::get<0>(sort(state[state > 2].cumsum(0), 0, /*descending=*/true));
    allocations_left = allowed;
    try {
      kept.const_data_ptr();
    } catch (const OutOfMemoryError& error) {
      EXPECT_THAT(error.what(), testing::ContainsRegex("^[a-z_]+: out of memory"));
      ++failures;
    }
    allocations_left = -1;
    EXPECT_THAT(kept, Is("f32[20, 15, 10, 5]"));
    EXPECT_THAT(state.sum({1}), Is("f32[20, 4, 4, 4]"));
  }
  EXPECT_GT(failures, 2);
}

// Returns whether the work came to that allocation.
bool SurvivesAFailedNew(int64_t allowed) {
  const Tensor state = MakeTensor(kFloat32, {4, 4}, {1}), weight = state.clone().requires_grad_();
  Tensor kept;
  const auto record = [&] {
    const Tensor changed = state.clone();
    changed[0].add_(matmul(state, weight)[1]);
    const Tensor sums = std::get<0>(sort(changed[changed > 2].cumsum(0), 0, /*descending=*/true));
    kept = cat({sums, autograd::grad(sums.sum(), weight)[0][0]});
  };
  objects_left = allowed;
  try {
    record();
    kept.const_data_ptr();
  } catch (const std::bad_alloc&) {
    EXPECT_EQ(objects_left, -1);
  }
  const bool has_failed = std::exchange(objects_left, -1) < 0;
  if (!kept.defined()) record();
  EXPECT_THAT(kept, Is("f32[20, 15, 10, 5, 4, 3, 2, 1]")) << "after " << allowed;
  return has_failed;
}

TEST(FaultsTest, NewFailsAtEachPointOfRecordingAndRunning) {
  SurvivesAFailedNew(INT64_MAX);
  int64_t allowed = 0;
  while (SurvivesAFailedNew(allowed)) ++allowed;
  EXPECT_GT(allowed, 50);
}

TEST(FaultsTest, NewFailsAtPointsAllThroughACompilation) {
  int64_t allowed = 0;
  do {
    lazy::ClearGraphCache();
    allowed += 1 + (allowed / 16);
  } while (SurvivesAFailedNew(allowed));
  EXPECT_GT(allowed, 1000);
}

TEST(FaultsTest, TheProcessExitsWhileAKernelIsBeingSpecialised) {
  const auto leave = [] {
    const Tensor points = MakeTensor(kFloat32, {1 << 18, 3}, {1}), shift = "f32[1, 2, 3]"_t;
    // The last of these passes the count that starts the compilation.
    for (int i = 0; i < 22; ++i) (points + shift).exp().const_data_ptr();
    std::exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(leave(), testing::ExitedWithCode(0), "");
}

TEST(FaultsTest, AProcessIsKilledWhileItWritesTheCache) {
  const std::filesystem::path folder = ScratchFolder();
  const auto use_cache = [&] {
    setenv("TENUTO_CACHE_DIR", folder.c_str(), /*replace=*/1);
    unsetenv("TENUTO_CACHE_SIZE");
    lazy::ClearGraphCache();
    reset_metrics();
    return Triangle(9) == 36;
  };
  // A write past this limit brings a fatal signal.
  const int killed = InChild([&] {
    const rlimit no_core = {0, 0}, few_bytes = {1000, 1000};
    setrlimit(RLIMIT_CORE, &no_core);
    setrlimit(RLIMIT_FSIZE, &few_bytes);
    return use_cache();
  });
  EXPECT_EQ(WTERMSIG(killed), SIGXFSZ);
  EXPECT_EQ(InChild([&] { return use_cache() && metrics().compiles == 1; }), 0);
  EXPECT_EQ(InChild([&] { return use_cache() && metrics().compiles == 0; }), 0);
}

}  // namespace
}  // namespace tenuto::test
