#include "runtime/host/thread_pool.h"

#include <immintrin.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <exception>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/settings.h"
#include "runtime/host/caches.h"
#include "runtime/host/cgroups.h"
#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

using Body = absl::FunctionRef<void(int64_t task, int thread)>;

constexpr int kMaxThreads = 1024;
constexpr int kUsualThreads = 64;  // a job for more allocates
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

// One call of ParallelFor.
class Job {
 public:
  Job(int64_t tasks, int threads, Body body) : body_(body), shares_(threads) {
    const auto first_task = [&](int thread) {
      return (tasks / threads * thread) + std::min<int64_t>(thread, tasks % threads);
    };
    for (int thread = 0; thread < threads; ++thread) {
      shares_[thread].next.store(first_task(thread), std::memory_order_relaxed);
      shares_[thread].end = first_task(thread + 1);
    }
  }

  void Work(int thread) {
    if ((_mm_getcsr() & ~_MM_EXCEPT_MASK) != float_mode_) _mm_setcsr(float_mode_);
    try {
      for (size_t step = 0; step < shares_.size(); ++step) {
        Share& share = shares_[(thread + step) % shares_.size()];
        while (share.next.load(std::memory_order_relaxed) < share.end) {
          const int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
          if (task >= share.end) break;
          if (failed_.load(std::memory_order_relaxed)) return;
          body_(task, thread);
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void ThrowAnyError() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  // A thread's own tasks, which others take from once theirs are done.
  struct alignas(kCacheLine) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  Body body_;
  // The caller's rounding and flushing, which all threads must share.
  unsigned float_mode_ = _mm_getcsr() & ~_MM_EXCEPT_MASK;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
  absl::FixedArray<Share, kUsualThreads> shares_;
};

// What ParallelFor needs to know of the thread that calls it.
struct ThreadState {
  bool is_in_task = false;
  StopCheck stop_check = nullptr;
  bool is_timed = false;
  TaskTimer::Seconds times;  // less this thread's clock
};
constinit thread_local ThreadState own_state;

// One thread's place in the pool. The caller offers work and takes the offer back if it has run
// out of tasks first, so it never waits for a thread that is asleep or has no core.
class alignas(kCacheLine) Seat {
 public:
  bool Claim() { return !is_claimed_.exchange(true, std::memory_order_acquire); }

  void Offer(Job& job, int thread) {
    job_ = &job;
    thread_ = thread;
    SetAndWake(kOffered, kAsleep);
  }

  // Waits for the thread to be done with the job, and gives up the claim.
  void Join() {
    if (!Change(kOffered, kIdle) && !WaitAwake([&] { return state_.load() != kWorking; }) &&
        Change(kWorking, kAwaited)) {
      SleepWhile(kAwaited);
    }
    is_claimed_.store(false, std::memory_order_release);
  }

  [[noreturn]] void Serve() {
    pthread_setname_np(pthread_self(), "tenuto");
    own_state.is_in_task = true;
    while (true) {
      if (!WaitAwake([&] { return state_.load() == kOffered; })) {
        if (Change(kIdle, kAsleep)) SleepWhile(kAsleep);
      } else if (Change(kOffered, kWorking)) {
        job_->Work(thread_);
        SetAndWake(kIdle, kAwaited);
      }
    }
  }

 private:
  enum State : uint32_t { kIdle, kAsleep, kOffered, kWorking, kAwaited };

  bool Change(State from, State to) { return state_.compare_exchange_strong(from, to); }
  void SleepWhile(State value) {
    while (state_.load() == value) syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, value, nullptr);
  }
  void SetAndWake(State value, State sleeper) {
    if (state_.exchange(value) == sleeper) syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
  }

  std::atomic<State> state_ = kIdle;
  Job* job_ = nullptr;
  int thread_ = 0;
  alignas(kCacheLine) std::atomic<bool> is_claimed_ = false;
};

// Its threads are detached and its seats never freed, so nothing has to happen at exit.
class Pool {
 public:
  static void Run(int64_t tasks, int threads, Body body) {
    // Each caller is a thread at work too.
    const int callers = std::max(working.load(std::memory_order_relaxed), 1);
    const int usable = callers == 1 ? threads - 1 : std::max(NumThreads() - callers, 0);
    const size_t wanted = std::min(threads - 1, (usable + callers - 1) / callers);
    absl::InlinedVector<Seat*, kUsualThreads> helpers;
    for (int i = 0; i < usable && helpers.size() < wanted; ++i) {
      Seat* const seat = SeatAt(i);
      if (seat == nullptr) break;  // results do not depend on the number of threads
      if (seat->Claim()) helpers.push_back(seat);
    }
    Job job(tasks, static_cast<int>(helpers.size()) + 1, body);
    for (int thread = 0; Seat* seat : helpers) seat->Offer(job, ++thread);
    job.Work(0);
    for (Seat* seat : helpers) seat->Join();
    job.ThrowAnyError();
  }

  static inline constinit std::atomic<int> working = 0;

 private:
  static Seat* SeatAt(int i) {
    Seat* seat = seats_[i].load(std::memory_order_acquire);
    return seat != nullptr || is_out_of_threads_ ? seat : Grow(i);
  }

  static Seat* Grow(int i) {
    Seat* known = nullptr;
    auto fresh = std::make_unique<Seat>();
    if (!seats_[i].compare_exchange_strong(known, fresh.get())) return known;
    Seat* const seat = fresh.release();
    try {
      std::thread([seat] { seat->Serve(); }).detach();
    } catch (const std::system_error&) {
      is_out_of_threads_ = true;  // and offers to this seat are always taken back
    }
    return seat;
  }

  // A forked child has none of the threads, so it starts a pool of its own.
  static void Abandon() {
    for (std::atomic<Seat*>& seat : seats_) seat = nullptr;
    working = 0;
    is_out_of_threads_ = false;
  }

  static inline constinit std::array<std::atomic<Seat*>, kMaxThreads> seats_ = {};
  static inline constinit std::atomic<bool> is_out_of_threads_ = false;
  static inline const int fork_handler_ = pthread_atfork(nullptr, nullptr, Abandon);
};

double ThreadSeconds() {
  timespec now = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + (1e-9 * static_cast<double>(now.tv_nsec));
}

void RunTasks(int64_t tasks, int threads, Body body) {
  if (threads > 1)
    return Pool::Run(tasks, static_cast<int>(std::min<int64_t>(tasks, threads)), body);
  for (int64_t task = 0; task < tasks; ++task) body(task, 0);
}

void RunTimedTasks(int64_t tasks, int threads, Body body, TaskTimer::Seconds& times) {
  std::vector<double> seconds(tasks);
  const double start = ThreadSeconds();
  RunTasks(tasks, threads, [&](int64_t task, int thread) {
    const double task_start = ThreadSeconds();
    body(task, thread);
    seconds[task] = ThreadSeconds() - task_start;
  });
  const double own = ThreadSeconds() - start;
  times.work += std::reduce(seconds.begin(), seconds.end()) - own;
  times.longest_path += (threads > 1 ? std::ranges::max(seconds) : own) - own;
}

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
  if (tasks <= 1) return RunTasks(tasks, 1, body);
  ThreadState& state = own_state;
  if (state.is_in_task) return RunTasks(tasks, 1, body);
  state.is_in_task = true;
  const absl::Cleanup leave = [&] { state.is_in_task = false; };
  const auto stoppable = [body, check = state.stop_check](int64_t task, int thread) {
    if (thread == 0 && check()) throw TasksStopped();
    body(task, thread);
  };
  const Body chosen = state.stop_check != nullptr ? Body(stoppable) : body;
  state.is_timed ? RunTimedTasks(tasks, threads, chosen, state.times)
                 : RunTasks(tasks, threads, chosen);
}

WorkingThread::WorkingThread() { Pool::working.fetch_add(1, std::memory_order_relaxed); }

WorkingThread::~WorkingThread() { Pool::working.fetch_sub(1, std::memory_order_relaxed); }

void StoppableTasks::Set(StopCheck check) { own_state.stop_check = check; }

TaskTimer::TaskTimer() {
  const double now = ThreadSeconds();
  own_state.is_timed = true;
  own_state.times = {-now, -now};
}

TaskTimer::~TaskTimer() { own_state.is_timed = false; }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
TaskTimer::Seconds TaskTimer::Read() const {
  const double now = ThreadSeconds();
  return {own_state.times.work + now, own_state.times.longest_path + now};
}

}  // namespace tenuto::runtime
