#include "runtime/cpu/chain.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include "runtime/cpu/bound_call.h"
#include "runtime/cpu/matmul/matmul.h"
#include "runtime/cpu/matmul/partition.h"
#include "runtime/host/thread_pool.h"

namespace tenuto::runtime {
namespace {

class ChainLaunch {
 public:
  ChainLaunch(const CpuExecutable& code, const ChainStep& step, Frame& frame)
      : code_(code),
        step_(step),
        frame_(frame),
        first_(BindMatmul(step.first, frame)),
        second_(BindMatmul(step.second, frame)) {}

  void Run() const {
    if (first_.batches == 0 || first_.m == 0) return;
    const double middle =
        static_cast<double>(frame_.Size(step_.middle.elements)) * step_.middle.cost;
    const int threads = UsefulThreads(Work(first_) + middle + Work(second_), frame_.threads);

    // Fewer rows would pack b too often, and more would not stay in the cache.
    constexpr int64_t kMinRows = kMaxChainRows / 2, kWindowElements = 64 << 10;
    Partition rows(
        first_.m, MatmulTiles::kMaxRows,
        std::clamp(kWindowElements / std::max<int64_t>(first_.n, 1), kMinRows, kMaxChainRows));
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
    // The kernels address whole tensors, but a window holds only these rows. So the address of a
    // window is moved back by the rows that come before them.
    const auto shift = [&](BufferId id) -> int64_t {
      if (std::ranges::find(step_.windows, id) == step_.windows.end()) return 0;
      return ((thread * frame_.Elements(id)) - (first_row * first_.n)) *
             ir::ByteSize(frame_.Plan(id).dtype);
    };
    const auto bind = [&](const KernelCall& call) {
      BoundCall bound(code_, call, frame_);
      for (size_t i = 0; i < call.buffers.size(); ++i) bound.words[i] += shift(call.buffers[i]);
      return bound;
    };
    const auto multiply = [&](const MatmulStep& step, const MatmulProblem& whole) {
      const MatrixView &a = whole.a, &b = whole.b;
      const int64_t start =
          a.batch.Offset(batch) + a.rows.Offset(rows.first) + shift(step.a.buffer);
      const BoundCall epilogue = bind(step.epilogue);
      RunMatmul(code_.Tiles(step.dtype),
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

  const CpuExecutable& code_;
  const ChainStep& step_;
  Frame& frame_;
  const MatmulProblem first_, second_;
};

}  // namespace

void RunChain(const CpuExecutable& code, const ChainStep& step, Frame& frame) {
  ChainLaunch(code, step, frame).Run();
}

}  // namespace tenuto::runtime
