#include "runtime/host/thread_pool.h"

#include <immintrin.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/settings.h"
#include "runtime/host/cgroups.h"
#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

using Body = absl::FunctionRef<void(int64_t task, int thread)>;

constexpr int kMaxThreads = 1024;
constexpr int kCacheLine = 64;
// A waiting thread first spins, then offers its core to others between looks, and then sleeps.
constexpr std::chrono::microseconds kSpinTime{20};
constexpr std::chrono::microseconds kYieldTime{300};

// Whether `ready` came true before it was time to sleep.
template <typename Predicate>
bool WaitAwake(Predicate ready) {
  if (ready()) return true;
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    for (int spin = 0; spin < 32; ++spin) {
      _mm_pause();
      if (ready()) return true;
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > kYieldTime) return false;
    if (waited > kSpinTime) sched_yield();
  }
}

// One thread's place in the pool. The caller offers work and takes the offer back if it has run
// out of tasks first, so it never waits for a thread that is asleep or has no core.
struct alignas(kCacheLine) Seat {
  enum State : uint32_t { kIdle, kAsleep, kOffered, kWorking, kAwaited };

  bool Change(State from, State to) { return state.compare_exchange_strong(from, to); }
  void SleepWhile(State value) {
    while (state.load() == value) syscall(SYS_futex, &state, FUTEX_WAIT_PRIVATE, value, nullptr);
  }
  void SetAndWake(State value, State sleeper) {
    if (state.exchange(value) == sleeper) syscall(SYS_futex, &state, FUTEX_WAKE_PRIVATE, 1);
  }

  std::atomic<State> state = kIdle;
  // The thread's own share of the tasks, which others take from once theirs are done.
  alignas(kCacheLine) std::atomic<int64_t> next_task = 0;
  int64_t end_task = 0;
};

// Its threads are detached and it is never destroyed, so nothing has to happen at exit.
class Pool {
 public:
  Pool() { seats_.push_back(std::make_unique<Seat>()); }

  void Run(int64_t tasks, int threads, Body body) {
    Grow(threads);
    threads = std::min(threads, static_cast<int>(seats_.size()));
    body_ = &body;
    threads_ = threads;
    float_mode_ = _mm_getcsr() & ~_MM_EXCEPT_MASK;
    const auto first_task = [&](int thread) {
      return (tasks / threads * thread) + std::min<int64_t>(thread, tasks % threads);
    };
    for (int thread = 0; thread < threads; ++thread) {
      seats_[thread]->next_task.store(first_task(thread), std::memory_order_relaxed);
      seats_[thread]->end_task = first_task(thread + 1);
    }
    for (int thread = 1; thread < threads; ++thread) {
      seats_[thread]->SetAndWake(Seat::kOffered, Seat::kAsleep);
    }
    Work(0);
    for (int thread = 1; thread < threads; ++thread) Join(*seats_[thread]);
    if (failed_.load()) {
      failed_.store(false);
      std::rethrow_exception(std::exchange(error_, nullptr));
    }
  }

 private:
  void Grow(int threads) {
    while (can_grow_ && std::cmp_less(seats_.size(), threads)) {
      const auto thread = static_cast<int>(seats_.size());
      Seat* seat = seats_.emplace_back(std::make_unique<Seat>()).get();
      try {
        std::thread([this, seat, thread] { Serve(*seat, thread); }).detach();
      } catch (const std::system_error&) {
        // Results do not depend on the number of threads, so those that exist do the work.
        seats_.pop_back();
        can_grow_ = false;
      }
    }
  }

  [[noreturn]] void Serve(Seat& seat, int thread) {
    pthread_setname_np(pthread_self(), "tenuto");
    while (true) {
      if (!WaitAwake([&] { return seat.state.load() == Seat::kOffered; })) {
        if (seat.Change(Seat::kIdle, Seat::kAsleep)) seat.SleepWhile(Seat::kAsleep);
      } else if (seat.Change(Seat::kOffered, Seat::kWorking)) {
        if ((_mm_getcsr() & ~_MM_EXCEPT_MASK) != float_mode_) _mm_setcsr(float_mode_);
        Work(thread);
        seat.SetAndWake(Seat::kIdle, Seat::kAwaited);
      }
    }
  }

  void Work(int thread) {
    try {
      for (int step = 0; step < threads_; ++step) {
        Seat& owner = *seats_[(thread + step) % threads_];
        while (owner.next_task.load(std::memory_order_relaxed) < owner.end_task) {
          const int64_t task = owner.next_task.fetch_add(1, std::memory_order_relaxed);
          if (task >= owner.end_task) break;
          if (failed_.load(std::memory_order_relaxed)) return;
          (*body_)(task, thread);
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  static void Join(Seat& seat) {
    if (seat.Change(Seat::kOffered, Seat::kIdle)) return;
    if (WaitAwake([&] { return seat.state.load() != Seat::kWorking; })) return;
    if (seat.Change(Seat::kWorking, Seat::kAwaited)) seat.SleepWhile(Seat::kAwaited);
  }

  std::vector<std::unique_ptr<Seat>> seats_;  // the first is the caller's
  const Body* body_ = nullptr;
  int threads_ = 0;
  unsigned float_mode_ = 0;  // the caller's rounding and flushing, which all threads must share
  bool can_grow_ = true;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

// Exclusive use of the process's pool, if nobody else has it.
class PoolLease {
 public:
  PoolLease() : held_(!busy_.exchange(true, std::memory_order_acquire)) {}
  PoolLease(const PoolLease&) = delete;
  PoolLease& operator=(const PoolLease&) = delete;
  ~PoolLease() {
    if (held_) busy_.store(false, std::memory_order_release);
  }

  Pool* pool() const {
    if (!held_) return nullptr;
    if (pool_ == nullptr) pool_ = new Pool;
    return pool_;
  }

 private:
  // A forked child has none of the threads, so it starts a pool of its own.
  static void AbandonPool() {
    pool_ = nullptr;
    busy_.store(false);
  }

  static inline constinit std::atomic<bool> busy_ = false;
  static inline constinit Pool* pool_ = nullptr;
  static inline const int fork_handler_ = pthread_atfork(nullptr, nullptr, AbandonPool);
  const bool held_;
};

constinit std::atomic<int> num_threads = 0;

int AvailableProcessors() {
  cpu_set_t allowed;
  int64_t count = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : std::thread::hardware_concurrency();
  count = std::min(count, ReadCgroupLimits().processors.value_or(count));
  return static_cast<int>(std::clamp<int64_t>(count, 1, kMaxThreads));
}

std::string ValidCounts() { return absl::StrCat("a number of threads from 1 to ", kMaxThreads); }

// It may be a list, of which the first is for the outermost loops. The variable is not ours, so
// like OpenMP itself this only warns of a bad value.
std::optional<int> OpenMpThreads() {
  const std::string_view setting = base::Setting("OMP_NUM_THREADS");
  if (base::Says(setting, "")) return std::nullopt;
  const auto count = base::NumberIn(setting.substr(0, setting.find(',')), 1, INT64_MAX);
  if (count) return std::min<int64_t>(*count, kMaxThreads);
  absl::FPrintF(stderr, "tenuto: warning: OMP_NUM_THREADS: '%s' is no number of threads\n",
                setting);
  return std::nullopt;
}

int DefaultNumThreads() {
  if (const std::string_view own = base::Setting("TENUTO_NUM_THREADS"); !base::Says(own, "")) {
    const std::optional<int64_t> count = base::NumberIn(own, 1, kMaxThreads);
    if (!count) base::RefuseSetting("TENUTO_NUM_THREADS", ValidCounts());
    return static_cast<int>(*count);
  }
  const std::optional<int> count = OpenMpThreads();
  return count ? *count : AvailableProcessors();
}

}  // namespace

int NumThreads() {
  if (num_threads.load() == 0) num_threads.store(DefaultNumThreads());
  return num_threads.load();
}

void SetNumThreads(int count) {
  if (count < 1 || count > kMaxThreads) {
    throw Error(absl::StrCat("set_num_threads: expected ", ValidCounts(), ", but got ", count));
  }
  num_threads.store(count);
}

void ParallelFor(int64_t tasks, int threads, Body body) {
  if (tasks > 1 && threads > 1) {
    const PoolLease lease;
    if (Pool* pool = lease.pool()) {
      pool->Run(tasks, static_cast<int>(std::min<int64_t>(tasks, threads)), body);
      return;
    }
  }
  for (int64_t task = 0; task < tasks; ++task) body(task, 0);
}

}  // namespace tenuto::runtime
