// Runs one step, on as many threads as it repays.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "runtime/cpu/bound_call.h"
#include "runtime/cpu/chain.h"
#include "runtime/cpu/cpu_executable.h"
#include "runtime/cpu/matmul/matmul.h"
#include "runtime/cpu/matmul/partition.h"
#include "runtime/cpu/selection.h"
#include "runtime/host/thread_pool.h"

namespace tenuto::runtime {
namespace {

// Element operations, a few microseconds' worth, that pay for handing a task to another thread.
constexpr double kWorkPerTask = 1 << 17;

int64_t TasksFor(double work, int64_t limit, int threads) {
  if (threads == 1 || work < 2 * kWorkPerTask) return 1;
  const auto worth =
      static_cast<int64_t>(std::min<double>(work / kWorkPerTask, threads * kTasksPerThread));
  return std::min(worth > threads ? worth / threads * threads : worth, limit);
}

void Run(const CpuExecutable& code, const LoopStep& step, Frame& frame) {
  if (frame.Size(step.rows) == 0) return;
  BoundCall call(code, step.call, frame);
  const int64_t elements = frame.Size(step.elements);
  const bool is_narrow = step.lane_extent >= 0 && frame.Size(step.lane_extent) <= kNarrowExtent;
  if (SizeWatcher* watcher = is_narrow ? code.Watcher(step) : nullptr) {
    const auto sizes =
        std::span(call.words).subspan(step.call.buffers.size(), step.call.sizes.size());
    if (const KernelFunction found = watcher->Find(sizes, elements)) call.function = found;
  }
  const int64_t tasks =
      TasksFor(static_cast<double>(elements) * step.cost, frame.Size(step.rows), frame.threads);
  ParallelFor(tasks, frame.threads,
              [&](int64_t task, int thread) { call(Task{task, task + 1, tasks, thread}); });
}

void Run(const CpuExecutable& code, const MatmulStep& step, Frame& frame) {
  RunMatmul(code.Tiles(step), BindMatmul(step, frame), frame.threads,
            BoundCall(code, step.epilogue, frame));
}

void Run(const CpuExecutable& code, const ChainStep& step, Frame& frame) {
  RunChain(code, step, frame);
}

void Run(const CpuExecutable& /*code*/, const CopyStep& step, Frame& frame) {
  if (frame.Owner(step.to) == frame.Owner(step.from)) return;
  const int64_t bytes = frame.Bytes(step.from);
  const int64_t tasks = TasksFor(static_cast<double>(bytes), frame.threads, frame.threads);
  const int64_t share = CeilDivide(bytes, tasks);
  ParallelFor(tasks, frame.threads, [&](int64_t task, int) {
    const int64_t begin = task * share;
    std::memcpy(DataOf(step.to, frame) + begin, DataOf(step.from, frame) + begin,
                std::min(share, bytes - begin));
  });
}

void Run(const CpuExecutable& /*code*/, const SortStep& step, Frame& frame) {
  ArgSort(DataOf(step.from, frame), frame.Plan(step.from).dtype, frame.Size(step.rows),
          frame.Size(step.length), frame.Size(step.k), step.descending,
          reinterpret_cast<int64_t*>(DataOf(step.to, frame)));
}

void Run(const CpuExecutable& /*code*/, const CountStep& step, Frame& frame) {
  const std::byte* from = DataOf(step.from, frame);
  frame.registers[step.count] =
      frame.Plan(step.from).dtype == kBool
          ? CountTrue(from, frame.Elements(step.from))
          : std::max<int64_t>(ir::ToInt(ir::LoadElement(from, 0, kInt64), kInt64), 0);
}

void Run(const CpuExecutable& /*code*/, const NonzeroStep& step, Frame& frame) {
  absl::InlinedVector<int64_t, ir::kMaxRank> sizes;
  for (const Register size : step.sizes) sizes.push_back(frame.Size(size));
  WriteTrueCoordinates(DataOf(step.mask, frame), sizes,
                       reinterpret_cast<int64_t*>(DataOf(step.to, frame)));
}

}  // namespace

void CpuExecutable::Launch(const Step& step, Frame& frame) const {
  std::visit([&](const auto& particular) { Run(*this, particular, frame); }, step);
}

}  // namespace tenuto::runtime
