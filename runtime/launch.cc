#include "runtime/launch.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "runtime/matmul.h"
#include "runtime/matmul_tiles.h"
#include "runtime/partition.h"
#include "runtime/selection.h"
#include "runtime/thread_pool.h"

namespace tenuto::runtime {
namespace {

// Element operations, a few microseconds' worth, that pay for handing a task to another thread.
constexpr double kWorkPerTask = 1 << 17;
// More tasks than threads even out a thread that falls behind.
constexpr int64_t kTasksPerThread = 4;

int64_t TasksFor(double work, int64_t limit, int threads) {
  if (threads == 1 || work < 2 * kWorkPerTask) return 1;
  const auto worth =
      static_cast<int64_t>(std::min<double>(work / kWorkPerTask, threads * kTasksPerThread));
  return std::min(worth > threads ? worth / threads * threads : worth, limit);
}

// A kernel with its arguments.
struct BoundCall {
  BoundCall(const KernelCall& call, Frame& frame)
      : function(frame.program->functions[call.function]) {
    const auto add = [&](const void* address) {
      words.push_back(reinterpret_cast<int64_t>(address));
    };
    for (const BufferId id : call.buffers) add(frame.Address(id));
    for (const Register size : call.sizes) words.push_back(frame.Size(size));
    for (const int32_t i : call.scalars) {
      words.push_back(static_cast<int64_t>(frame.arguments->scalars[i]));
    }
    for (const int32_t i : call.faults) add(&frame.faults[i]);
  }

  void operator()(const Task& task) const { function(words.data(), &task); }
  void operator()(const MatmulBlock& block) const { function(words.data(), &block); }

  KernelFunction function;
  absl::InlinedVector<int64_t, 32> words;
};

MatrixView View(const MatmulStep::Operand& operand, int64_t element_bytes, const Frame& frame) {
  MatrixView view = {frame.Address(operand.buffer) + (frame.Size(operand.offset) * element_bytes)};
  Axis* const axes[] = {&view.batch, &view.rows, &view.columns};
  for (size_t i = 0; i < operand.axes.size(); ++i) {
    for (const auto& [size, stride] : operand.axes[i]) {
      axes[i]->Append(frame.Size(size), frame.Size(stride) * element_bytes);
    }
  }
  if (frame.IsInput(operand.buffer) &&
      !frame.arguments->inputs[frame.Plan(operand.buffer).slot].is_given_up) {
    view.keeper = frame.Owner(operand.buffer).get();
  }
  return view;
}

MatmulProblem Problem(const MatmulStep& step, const Frame& frame) {
  const int64_t bytes = step.tiles->element_bytes;
  return {frame.Size(step.batches), frame.Size(step.m),         frame.Size(step.n),
          frame.Size(step.k),       View(step.a, bytes, frame), View(step.b, bytes, frame)};
}

void Run(const LoopStep& step, Frame& frame) {
  if (frame.Size(step.rows) == 0) return;
  BoundCall call(step.call, frame);
  const int64_t elements = frame.Size(step.elements);
  if (step.specialised != nullptr && frame.Size(step.lane_extent) <= SpecialisedKernel::kNarrow) {
    const auto sizes =
        std::span(call.words).subspan(step.call.buffers.size(), step.call.sizes.size());
    if (const KernelFunction found = step.specialised->Find(sizes, elements)) call.function = found;
  }
  const int64_t tasks =
      TasksFor(static_cast<double>(elements) * step.cost, frame.Size(step.rows), frame.threads);
  ParallelFor(tasks, frame.threads,
              [&](int64_t task, int thread) { call(Task{task, task + 1, tasks, thread}); });
}

void Run(const MatmulStep& step, Frame& frame) {
  RunMatmul(*step.tiles, Problem(step, frame), frame.threads, BoundCall(step.epilogue, frame));
}

class ChainLaunch {
 public:
  ChainLaunch(const ChainStep& step, Frame& frame)
      : step_(step),
        frame_(frame),
        first_(Problem(step.first, frame)),
        second_(Problem(step.second, frame)) {}

  void Run() const {
    if (first_.batches == 0 || first_.m == 0) return;
    const double middle =
        static_cast<double>(frame_.Size(step_.middle.elements)) * step_.middle.cost;
    const int threads = UsefulThreads(Work(first_) + middle + Work(second_), frame_.threads);

    // Fewer rows would pack b too often, and more would not stay in the cache.
    constexpr int64_t kMinRows = ChainStep::kMaxRows / 2, kWindowElements = 64 << 10;
    Partition rows(first_.m, MatmulTiles::kMaxRows,
                   std::clamp(kWindowElements / std::max<int64_t>(first_.n, 1), kMinRows,
                              ChainStep::kMaxRows));
    const int64_t tasks = first_.batches * rows.parts();
    if (tasks < threads) {
      for (int64_t task = 0; task < tasks; ++task) {
        RunRows(task / rows.parts(), rows[task % rows.parts()], 0, threads);
      }
      return;
    }
    if (tasks < threads * kTasksPerThread) {
      rows.Refine(rows.parts() * threads / std::gcd<int64_t>(tasks, threads));
    }
    ParallelFor(first_.batches * rows.parts(), threads, [&](int64_t task, int thread) {
      RunRows(task / rows.parts(), rows[task % rows.parts()], thread, 1);
    });
  }

 private:
  void RunRows(int64_t batch, Partition::Part rows, int thread, int threads) const {
    const int64_t first_row = (batch * first_.m) + rows.first;
    // The kernels address whole tensors. This moves one so that these rows fall in the window.
    const auto shift = [&](BufferId id) -> int64_t {
      if (std::ranges::find(step_.windows, id) == step_.windows.end()) return 0;
      return ((thread * frame_.Elements(id)) - (first_row * first_.n)) *
             ir::ByteSize(frame_.Plan(id).dtype);
    };
    const auto bind = [&](const KernelCall& call) {
      BoundCall bound(call, frame_);
      for (size_t i = 0; i < call.buffers.size(); ++i) bound.words[i] += shift(call.buffers[i]);
      return bound;
    };
    const auto multiply = [&](const MatmulStep& step, const MatmulProblem& whole) {
      const MatrixView &a = whole.a, &b = whole.b;
      const int64_t start =
          a.batch.Offset(batch) + a.rows.Offset(rows.first) + shift(step.a.buffer);
      const BoundCall epilogue = bind(step.epilogue);
      RunMatmul(*step.tiles,
                {1,
                 rows.size,
                 whole.n,
                 whole.k,
                 {a.data + start, {}, a.rows, a.columns},
                 {b.data + b.batch.Offset(batch), {}, b.rows, b.columns, b.keeper}},
                threads, [&](MatmulBlock block) {
                  block.batch = batch;
                  block.row += rows.first;
                  epilogue(block);
                });
    };
    multiply(step_.first, first_);
    bind(step_.middle.call)(
        Task{first_row, first_row + rows.size, first_.batches * first_.m, thread});
    multiply(step_.second, second_);
  }

  const ChainStep& step_;
  Frame& frame_;
  const MatmulProblem first_, second_;
};

void Run(const ChainStep& step, Frame& frame) { ChainLaunch(step, frame).Run(); }

void Run(const CopyStep& step, Frame& frame) {
  if (frame.Owner(step.to) == frame.Owner(step.from)) return;
  const int64_t bytes = frame.Bytes(step.from);
  const int64_t tasks = TasksFor(static_cast<double>(bytes), frame.threads, frame.threads);
  const int64_t share = CeilDivide(bytes, tasks);
  ParallelFor(tasks, frame.threads, [&](int64_t task, int) {
    const int64_t begin = task * share;
    std::memcpy(frame.Address(step.to) + begin, frame.Address(step.from) + begin,
                std::min(share, bytes - begin));
  });
}

void Run(const SortStep& step, Frame& frame) {
  ArgSort(frame.Address(step.from), frame.Plan(step.from).dtype, frame.Size(step.rows),
          frame.Size(step.length), frame.Size(step.k), step.descending,
          reinterpret_cast<int64_t*>(frame.Address(step.to)));
}

void Run(const CountStep& step, Frame& frame) {
  const std::byte* from = frame.Address(step.from);
  frame.registers[step.count] =
      frame.Plan(step.from).dtype == kBool
          ? CountTrue(from, frame.Elements(step.from))
          : std::max<int64_t>(ir::ToInt(ir::LoadElement(from, 0, kInt64), kInt64), 0);
}

void Run(const NonzeroStep& step, Frame& frame) {
  absl::InlinedVector<int64_t, ir::kMaxRank> sizes;
  for (const Register size : step.sizes) sizes.push_back(frame.Size(size));
  WriteTrueCoordinates(frame.Address(step.mask), sizes,
                       reinterpret_cast<int64_t*>(frame.Address(step.to)));
}

}  // namespace

void Launch(const Step& step, Frame& frame) {
  std::visit([&](const auto& particular) { Run(particular, frame); }, step);
}

}  // namespace tenuto::runtime
