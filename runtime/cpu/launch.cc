// Runs one step, on as many threads as it repays.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "numerics/call.h"
#include "runtime/cpu/attention/attention.h"
#include "runtime/cpu/bound_call.h"
#include "runtime/cpu/chain.h"
#include "runtime/cpu/cpu_executable.h"
#include "runtime/cpu/matmul/dots.h"
#include "runtime/cpu/matmul/matmul.h"
#include "runtime/cpu/matmul/partition.h"
#include "runtime/cpu/selection.h"
#include "runtime/host/thread_pool.h"
#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

// Element operations, a few microseconds' worth, that pay for handing a task to another thread.
constexpr double kWorkPerTask = 1 << 17;

// Some hundredths of a second. Ctrl-C is seen between tasks.
constexpr double kMostWorkPerTask = 1 << 28;

int64_t TasksFor(double work, int64_t limit, int threads) {
  if (work < 2 * kWorkPerTask) return 1;
  const double plenty = threads == 1 ? 1 : static_cast<double>(threads * kTasksPerThread);
  const auto worth = static_cast<int64_t>(
      std::min(work / kWorkPerTask, std::max(plenty, work / kMostWorkPerTask)));
  return std::min(worth > threads ? worth / threads * threads : worth, limit);
}

void Run(const CpuExecutable& code, const LoopStep& step, Frame& frame) {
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
  MatmulProblem problem = BindMatmul(step, frame);
  problem.has_flat_epilogue = step.has_flat_epilogue;
  std::optional<BoundCall> left, right;
  if (step.a.is_computed()) problem.a.prologue = left.emplace(code, step.a.prologue, frame);
  if (step.row_product && problem.m == 1) {
    problem.row_product = right.emplace(code, *step.row_product, frame);
  } else if (step.b.is_computed()) {
    problem.b.prologue = right.emplace(code, step.b.prologue, frame);
  }
  const BoundCall epilogue(code, step.epilogue, frame);
  if (step.form == MatmulStep::Form::kDots) {
    RunDots(code.Dots(step.dtype), problem, frame.threads, epilogue);
  } else {
    RunMatmul(code.Tiles(step.dtype), problem, frame.threads, epilogue);
  }
}

void Run(const CpuExecutable& code, const AttentionStep& step, Frame& frame) {
  const ir::DType wide = ir::ComputeType(step.dtype);
  AttentionProblem problem = {
      .dtype = step.dtype,
      .heads = frame.Size(step.heads),
      .key_group = frame.Size(step.key_group),
      .value_group = frame.Size(step.value_group),
      .queries = frame.Size(step.queries),
      .keys = frame.Size(step.keys),
      .width = frame.Size(step.width),
      .value_width = frame.Size(step.value_width),
      .query = BindMatrix(step.query, frame),
      .key = BindMatrix(step.key, frame),
      .value = BindMatrix(step.value, frame),
      .is_causal = step.is_causal,
      .scale = ir::ToDouble(ir::LoadElement(DataOf(step.scale, frame), 0, wide), wide),
      .tiles = &code.Tiles(wide),
      .softmax =
          reinterpret_cast<SoftmaxFunction>(code.RowFunction(SoftmaxOf(step, *frame.program)))};
  if (step.mask) {
    problem.mask = BindMatrix(*step.mask, frame);
    problem.mask_dtype = frame.Plan(step.mask->buffer).dtype;
  }
  if (ir::IsHalf(step.dtype)) {
    problem.widen =
        reinterpret_cast<WidenFunction>(code.RowFunction({Routine::Kind::kWiden, step.dtype}));
  }
  std::byte* const result = DataOf(step.result, frame);
  if (!step.backward) return RunAttention(problem, result, frame.threads);
  std::memset(result, 0, frame.Bytes(step.result));
  RunAttentionBackward(problem, DataOf(step.backward->forward_result, frame),
                       BindMatrix(step.backward->gradient, frame), result, frame.threads);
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

void Run(const CpuExecutable& /*code*/, const CallStep& step, Frame& frame) {
  numerics::Call call = {.function = static_cast<numerics::Function>(step.function),
                         .options = step.options,
                         .is_float32 = frame.Plan(step.result).dtype == kFloat32,
                         .result = DataOf(step.result, frame),
                         .length = frame.Size(step.length)};
  for (const auto& [buffer, rows, columns, parts] : step.operands) {
    call.operands.push_back(
        {DataOf(buffer, frame), frame.Size(rows), frame.Size(columns), frame.Size(parts)});
  }
  const int64_t batches = frame.Size(step.batches);
  if (batches == 0) return;
  const auto in_parallel = [&](int64_t count, numerics::Task task) {
    ParallelFor(count, frame.threads, [&](int64_t number, int) { task(number); });
  };
  const numerics::TaskRunner runner = in_parallel;
  call.runner = &runner;
  const int64_t tasks = TasksFor(numerics::WorkPerMatrix(call) * static_cast<double>(batches),
                                 batches, frame.threads);
  const int64_t share = CeilDivide(batches, tasks);
  ParallelFor(tasks, frame.threads, [&](int64_t task, int) {
    numerics::Run(call, task * share, std::min((task + 1) * share, batches));
  });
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

template <typename GpuStep>
void Run(const CpuExecutable& /*code*/, const GpuStep& /*step*/, Frame& /*frame*/) {
  throw Error("the code is for a GPU");
}

}  // namespace

void CpuExecutable::Launch(const Step& step, Frame& frame) const {
  const auto* loops = std::get_if<LoopStep>(&step);
  if (loops != nullptr && frame.Size(loops->rows) == 0) return;
  ++frame.launches;
  std::visit([&](const auto& particular) { Run(*this, particular, frame); }, step);
}

}  // namespace tenuto::runtime
