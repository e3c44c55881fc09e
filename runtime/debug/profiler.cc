#include "runtime/debug/profiler.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>
#include <variant>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "base/locks.h"
#include "runtime/host/thread_pool.h"
#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

using Clock = std::chrono::steady_clock;

struct Work {
  double bytes = 0, flops = 0;
};

// Counts what a step moves and computes.
class Meter {
 public:
  explicit Meter(const Frame& frame) : frame_(frame) {}

  Work Measure(const Step& step) {
    std::visit([&](const auto& particular) { Add(particular); }, step);
    return work_;
  }

 private:
  double Size(Register size) const { return static_cast<double>(frame_.Size(size)); }

  // A step may read only a part of a buffer, such as a few rows of an embedding.
  void Touch(BufferId id, double at_most = ir::kMaxElements) {
    const PlannedBuffer& buffer = frame_.Plan(id);
    if (buffer.is_per_thread) return;
    work_.bytes += std::min(Size(buffer.elements), at_most) * ir::ByteSize(buffer.dtype);
  }

  void Touch(const MatrixOperand& operand, double elements) {
    if (!operand.is_computed()) Touch(operand.buffer, elements);
    for (const BufferId id : operand.prologue.buffers) Touch(id);
  }

  void Add(const KernelCall& call, double elements) {
    for (const BufferId id : call.buffers) Touch(id, elements);
    work_.flops += elements * call.operations;
  }
  void Add(const LoopStep& step) { Add(step.call, Size(step.elements)); }
  void Add(const MatmulStep& step) {
    const double batches = Size(step.batches), m = Size(step.m), n = Size(step.n), k = Size(step.k);
    Touch(step.a, batches * m * k);
    if (step.row_product && m == 1) {
      for (const BufferId id : step.row_product->buffers) Touch(id);
    } else {
      Touch(step.b, batches * k * n);
    }
    work_.flops += 2 * batches * m * n * k;
    Add(step.epilogue, batches * m * n);
  }
  // It counts the scores that are hidden too, and the backward pass has five products for two.
  void Add(const AttentionStep& step) {
    for (const BufferId id : {step.query.buffer, step.key.buffer, step.value.buffer, step.result})
      Touch(id);
    const double scores = Size(step.heads) * Size(step.queries) * Size(step.keys);
    work_.flops += (step.backward ? 5 : 2) * scores * (Size(step.width) + Size(step.value_width));
  }

  void Add(const ChainStep& step) {
    Add(step.first);
    Add(step.middle);
    Add(step.second);
  }
  void Add(const GridStep& step) {
    for (const GridStep::Part& part : step.parts) {
      Add(part.call, Size(part.is_wanted) * Size(part.lines) * Size(part.columns) *
                         std::max(Size(part.length), 1.0));
    }
  }
  void Add(const BlasStep& step) {
    if (Size(step.is_wanted) == 0) return;
    for (const BufferId id : {step.a.buffer, step.b.buffer, step.result}) Touch(id);
    work_.flops += 2 * Size(step.batches) * Size(step.m) * Size(step.n) * Size(step.k);
  }
  void Add(const CopyStep& step) {
    if (frame_.AddressOf(step.from) == frame_.AddressOf(step.to)) return;
    work_.bytes += 2 * static_cast<double>(frame_.Bytes(step.from));
  }
  void Add(const SortStep& step) {
    Touch(step.from);
    Touch(step.to);
  }
  void Add(const CallStep& step) {
    for (const CallStep::Operand& operand : step.operands) Touch(operand.buffer);
    Touch(step.result);
  }
  void Add(const CountStep& step) { Touch(step.from); }
  void Add(const NonzeroStep& step) {
    Touch(step.mask);
    Touch(step.to);
  }

  const Frame& frame_;
  Work work_;
};

constinit std::atomic<bool> is_profiling = false;

struct Session {
  static Session& Get() {
    static absl::NoDestructor<Session> session;
    return *session;
  }

  std::mutex& mutex = base::MutexOf(base::Lock::kProfiler);
  Clock::time_point start;
  Recording recording;
  absl::flat_hash_map<std::string, int32_t> numbers;
};

void Record(const StepLabel& label, Clock::time_point start, Clock::time_point end, Work work,
            TaskTimer::Seconds tasks) {
  Session& session = Session::Get();
  const std::scoped_lock lock(session.mutex);
  if (!is_profiling || start < session.start) return;
  auto& [kernels, events] = session.recording;
  const auto [entry, is_new] = session.numbers.try_emplace(label.name, kernels.size());
  if (is_new) kernels.push_back({.name = label.name});
  KernelProfile& kernel = kernels[entry->second];
  for (const ir::OpKind op : label.ops) {
    if (std::ranges::find(kernel.ops, op.short_name()) == kernel.ops.end()) {
      kernel.ops.emplace_back(op.short_name());
    }
  }
  const double seconds = std::chrono::duration<double>(end - start).count();
  ++kernel.launches;
  kernel.seconds += seconds;
  kernel.bytes += work.bytes;
  kernel.flops += work.flops;
  kernel.work_seconds += tasks.work;
  kernel.longest_path_seconds += tasks.longest_path;
  if (events.size() == Recording::kMaxEvents) return;
  thread_local const auto kThread = static_cast<int32_t>(syscall(SYS_gettid));
  events.push_back({entry->second, kThread,
                    std::chrono::duration<double>(start - session.start).count(), seconds,
                    work.bytes, work.flops});
}

}  // namespace

void StartProfiling() {
  Session& session = Session::Get();
  const std::scoped_lock lock(session.mutex);
  if (is_profiling.exchange(true)) throw Error("start_profile: a profile is already running");
  session.start = Clock::now();
}

Recording StopProfiling() {
  Session& session = Session::Get();
  const std::scoped_lock lock(session.mutex);
  if (!is_profiling.exchange(false)) throw Error("stop_profile: no profile is running");
  session.numbers.clear();
  return std::exchange(session.recording, {});
}

bool IsProfiling() { return is_profiling.load(std::memory_order_relaxed); }

void LaunchProfiled(const Executable& executable, const Step& step, const StepLabel& label,
                    Frame& frame) {
  executable.device().Synchronize();
  const int64_t launches = frame.launches;
  const TaskTimer tasks;
  const Clock::time_point start = Clock::now();
  executable.Launch(step, frame);
  executable.Submit(frame);
  executable.device().Synchronize();
  const Clock::time_point end = Clock::now();
  if (frame.launches > launches)
    Record(label, start, end, Meter(frame).Measure(step), tasks.Read());
}

}  // namespace tenuto::runtime
