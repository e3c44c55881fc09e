#include "runtime/cpu/matmul/matmul.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "runtime/buffer.h"
#include "runtime/cpu/matmul/block.h"
#include "runtime/cpu/matmul/packing.h"
#include "runtime/cpu/matmul/partition.h"
#include "runtime/cpu/matmul/small_products.h"
#include "runtime/cpu/matmul/tiles.h"
#include "runtime/cpu/matmul/winograd.h"
#include "runtime/host/allocator.h"
#include "runtime/host/caches.h"
#include "runtime/host/thread_pool.h"

namespace tenuto::runtime {
namespace {

// One row reads b in place almost as fast as packed, so it takes this many uses to repay a copy.
constexpr int kOneRowUses = 80;

// Costs, in multiplications. First a few microseconds' worth, which repays another thread.
constexpr double kWorkPerThread = 1 << 18;
constexpr double kWorkPerTask = 1 << 16;
constexpr double kLoadCost = 6;       // of an element of b
constexpr double kTransposeCost = 8;  // of an element of the result
constexpr double kFinishCost = 16;    // likewise

struct alignas(kCacheLine) ThreadMemory {
  std::byte block[kMaxBlockBytes];
  std::byte scratch[kBlockScratchBytes];
  std::byte computed[kComputedBytes];
  std::byte packed_a[2 * kSpanBytes];
};

ThreadMemory& OwnMemory() {
  thread_local const auto kMemory = std::make_unique_for_overwrite<ThreadMemory>();
  return *kMemory;
}

Matrix MatrixAt(const MatrixView& view, int64_t batch) {
  return {view.data + view.batch.Offset(batch), view.rows.stride(), view.columns.stride()};
}

// Whether an operand of [depth, width] is worth a packed copy in its buffer. It must be all of
// that, or one of a few equal parts, as attention's three projections are. Another part, such as a
// KV cache's filled rows, is likely to differ next time. A copy much larger than the buffer would
// be mostly padding or repeats.
bool KeepsPanels(const MatmulTiles& tiles, const MatrixView& view, int64_t depth, int64_t width) {
  const Buffer* keeper = view.keeper.buffer;
  if (keeper == nullptr || !keeper->may_pack() || !view.batch.is_constant()) return false;
  const auto column_bytes = static_cast<double>(depth * tiles.element_bytes);
  const double bytes = column_bytes * static_cast<double>(width);
  const double parts = static_cast<double>(keeper->size()) / bytes;
  const bool is_equal_part = parts <= Buffer::kMaxLayouts && parts == std::floor(parts);
  const double padded =
      column_bytes * static_cast<double>(CeilDivide(width, tiles.width) * tiles.width);
  return depth > 0 && (0.9 * parts <= 1 || is_equal_part) &&
         padded <= 2 * std::min(bytes, static_cast<double>(keeper->size()));
}

// The packed copy that b's buffer keeps, or null.
const std::byte* KeptPanels(const MatmulTiles& tiles, const MatmulProblem& problem, int threads) {
  if (!KeepsPanels(tiles, problem.b, problem.k, problem.n)) return nullptr;
  const int64_t panel_bytes = problem.k * tiles.width_bytes();
  const int64_t panels = CeilDivide(problem.n, tiles.width);
  const Buffer& keeper = *problem.b.keeper.buffer;
  const Matrix b = MatrixAt(problem.b, 0);
  const Buffer::Layout layout = {b.data - problem.b.keeper.start,
                                 b.row_stride,
                                 b.column_stride,
                                 problem.k,
                                 problem.n,
                                 tiles.element_bytes,
                                 tiles.width};
  const auto pack = [&](std::byte* copy) {
    const int64_t step = CeilDivide(panels, threads * kTasksPerThread);
    ParallelFor(CeilDivide(panels, step), threads, [&](int64_t task, int /*thread*/) {
      const int64_t column = task * step * tiles.width;
      PackPanels(tiles, b.From(0, column), problem.k,
                 std::min(step * tiles.width, problem.n - column),
                 copy + (task * step * panel_bytes));
    });
  };
  return keeper.PackedCopy(layout, panels * panel_bytes, pack, problem.m == 1 ? kOneRowUses : 1);
}

// Packs all of a b whose columns have several digits, as a transposed convolution's weight has.
const std::byte* SplitPanels(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
                             std::optional<HostBlock>& memory) {
  constexpr int64_t kRowsPerTask = 16;
  std::vector<int64_t> offsets(problem.n);
  problem.b.columns.WriteOffsets(0, problem.n, offsets.data());
  const ScatteredColumns b = {problem.b.data, problem.b.rows.stride(), problem.k, offsets};
  std::byte* const panels =
      memory.emplace(CeilDivide(problem.n, tiles.width) * problem.k * tiles.width_bytes()).data();
  ParallelFor(CeilDivide(problem.k, kRowsPerTask), threads, [&](int64_t task, int /*thread*/) {
    for (int64_t row = task * kRowsPerTask; row < std::min(problem.k, (task + 1) * kRowsPerTask);
         ++row)
      PackScatteredColumns(tiles, b, row, panels);
  });
  return panels;
}

struct Blocking {
  Partition rows, columns;
};

// Blocks as large as the cache allows, cut further if the threads could not share them evenly.
Blocking ChooseBlocks(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
                      bool is_packed) {
  Partition rows(problem.m, MatmulTiles::kMaxRows, kMaxBlockRows);
  const int64_t column_bytes = rows.longest() * tiles.element_bytes;
  const int64_t block_bytes = std::min(kMaxBlockBytes, L2CacheBytes() * 3 / 8);
  Partition columns(problem.n, tiles.width, block_bytes / column_bytes);
  const int64_t row_blocks = problem.batches * rows.parts();
  const int64_t plenty = threads * kTasksPerThread;
  if (threads == 1 || row_blocks >= plenty) return {rows, columns};

  // Columns are cut first, since then no thread reads another's part of b. But the rows of an
  // unpacked b are best read in long runs.
  const bool streams_rows =
      problem.b.prologue || (!is_packed && problem.b.columns.stride() == tiles.element_bytes);
  const int64_t parts =
      std::max(columns.parts(), CeilDivide(streams_rows ? threads : plenty, row_blocks));
  const int64_t step = threads / std::gcd<int64_t>(row_blocks, threads);
  columns.Refine(CeilDivide(parts, step) * step);
  const int64_t tasks = row_blocks * columns.parts();
  if (tasks < plenty) rows.Refine(rows.parts() * threads / std::gcd<int64_t>(tasks, threads));
  return {rows, columns};
}

void RunBlocks(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
               BlockFunction epilogue) {
  threads = UsefulThreads(Work(problem), threads);
  if (SuitsWinograd(tiles, problem)) return RunWinograd(tiles, problem, threads, epilogue);
  std::optional<HostBlock> own_panels;
  const std::byte* kept = problem.b.is_plain() ? KeptPanels(tiles, problem, threads)
                                               : SplitPanels(tiles, problem, threads, own_panels);
  const auto [rows, columns] = ChooseBlocks(tiles, problem, threads, kept != nullptr);
  const int64_t c_row_stride = columns.longest();
  const auto run = [&](int64_t batch, Partition::Part row, Partition::Part column) {
    ThreadMemory& memory = OwnMemory();
    int64_t row_offsets[kMaxBlockRows];
    problem.a.rows.WriteOffsets(row.first, row.size, row_offsets);
    const int64_t column_bytes = problem.k * tiles.element_bytes;
    const auto prologue = [&](MatmulBlock part) {
      part.batch = batch;
      part.column += column.first;
      (*problem.b.prologue)(part);
    };
    ComputeBlock(tiles, {.rows = row.size,
                         .columns = column.size,
                         .depth = problem.k,
                         .a = problem.a.data + problem.a.batch.Offset(batch),
                         .a_row_offsets = row_offsets,
                         .a_depth = &problem.a.columns,
                         .b = MatrixAt(problem.b, batch).From(0, column.first),
                         .panels = kept == nullptr ? nullptr : kept + (column.first * column_bytes),
                         .c = memory.block,
                         .c_row_stride = c_row_stride * tiles.element_bytes,
                         .scratch = memory.scratch,
                         .prologue = problem.b.prologue ? std::optional<BlockFunction>(prologue)
                                                        : std::nullopt,
                         .computed = memory.computed,
                         .packed_a = memory.packed_a});
    epilogue({batch, row.first, row.size, column.first, column.size, memory.block, c_row_stride});
  };
  const int64_t blocks = rows.parts() * columns.parts();
  if (problem.batches * blocks == 1) return run(0, rows[0], columns[0]);
  const int64_t all = problem.batches * blocks;
  const auto each =
      static_cast<int64_t>(std::max(1.0, static_cast<double>(all) * kWorkPerTask / Work(problem)));
  ParallelFor(CeilDivide(all, each), threads, [&](int64_t task, int /*thread*/) {
    for (int64_t i = task * each; i < std::min(all, (task + 1) * each); ++i)
      run(i / blocks, rows[i % rows.parts()], columns[i % blocks / rows.parts()]);
  });
}

// Batches that share b become one tall matrix, so that a pass over b serves many of them.
void RunBatches(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
                BlockFunction epilogue) {
  if (problem.batches == 1 || problem.b.prologue || !problem.b.batch.is_constant()) {
    return RunBlocks(tiles, problem, threads, epilogue);
  }
  MatmulProblem tall = {1,
                        problem.batches * problem.m,
                        problem.n,
                        problem.k,
                        {problem.a.data, {}, problem.a.batch, problem.a.columns},
                        problem.b};
  tall.a.rows.Append(problem.a.rows);
  RunBlocks(tiles, tall, threads, [&](const MatmulBlock& block) {
    MatmulBlock part = block;
    for (int64_t done = 0; done < block.rows; done += part.rows) {
      part.batch = (block.row + done) / problem.m;
      part.row = (block.row + done) % problem.m;
      part.rows = std::min(block.rows - done, problem.m - part.row);
      part.data = block.data + (done * block.row_stride * tiles.element_bytes);
      epilogue(part);
    }
  });
}

// Lanes run along the columns of b, which should be plain. So it may be better to swap the
// operands: where b has few columns, or where only a has a packed copy.
bool RunsTransposed(const MatmulTiles& tiles, const MatmulProblem& problem) {
  if (problem.b.prologue) return false;
  // Small matrices that share the other operand would each read all of it, but can be joined if
  // that is packed.
  const auto joins_batches = [&](int64_t length, const MatrixView& shared, const Axis& depth) {
    return problem.batches > 1 && length < kMaxBlockRows && shared.batch.is_constant() &&
           depth.is_plain();
  };
  if (!problem.a.is_plain()) return joins_batches(problem.n, problem.a, problem.a.columns);
  if (!problem.b.is_plain()) return !joins_batches(problem.m, problem.b, problem.b.rows);
  if (problem.m <= MatmulTiles::kMaxRows) return false;
  const auto cost = [&](int64_t rows, int64_t columns, const MatrixView& packed) {
    const int64_t half = tiles.width / 2;
    const int64_t packings =
        KeepsPanels(tiles, packed, problem.k, columns) ? 0 : CeilDivide(rows, kMaxBlockRows);
    return static_cast<double>(problem.k) *
           (static_cast<double>(rows * CeilDivide(columns, half) * half) +
            (kLoadCost * static_cast<double>(columns * packings)));
  };
  // It is turned back in whole squares.
  const int64_t turned = problem.n == 1 ? 1 : CeilDivide(problem.n, tiles.lanes) * tiles.lanes;
  const double transposing = kTransposeCost * static_cast<double>(problem.m * turned);
  return cost(problem.n, problem.m, problem.a) + transposing <
         cost(problem.m, problem.n, problem.b);
}

// Hands over the transpose of a block, a panel at a time.
void Untranspose(const MatmulTiles& tiles, const MatmulBlock& block, BlockFunction epilogue) {
  if (block.rows == 1) {
    return epilogue({block.batch, block.column, block.columns, block.row, 1, block.data, 1});
  }
  std::byte* const turned = OwnMemory().scratch;
  const int64_t bytes = tiles.element_bytes;
  const int64_t stride = CeilDivide(block.rows, tiles.lanes) * tiles.lanes;
  const Matrix from = {block.data, block.row_stride * bytes, bytes};
  for (int64_t column = 0; column < block.columns; column += tiles.width) {
    const int64_t columns = std::min(tiles.width, block.columns - column);
    for (int64_t row = 0; row < block.rows; row += tiles.lanes) {
      const TransposeArguments arguments = {.b = {from.From(row, column).data, from.row_stride,
                                                  block.rows - row, std::max(columns, tiles.lanes)},
                                            .to = turned + (row * bytes),
                                            .to_depth_stride = stride * bytes};
      tiles.transpose(&arguments);
    }
    epilogue({block.batch, block.column + column, columns, block.row, block.rows, turned, stride});
  }
}

}  // namespace

void RunMatmul(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
               BlockFunction epilogue) {
  if (problem.batches == 0 || problem.m == 0 || problem.n == 0) return;
  if (IsTiny(problem)) return RunTiny(tiles, problem, threads, epilogue);
  const auto run = IsDeep(problem) ? RunDeep : RunWholeDepth;
  if (!HasRowsToJoin(tiles, problem)) return run(tiles, problem, threads, epilogue);
  run(tiles, problem, threads,
      [&](const MatmulBlock& block) { JoinRows(tiles, problem, block, epilogue); });
}

void RunWholeDepth(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
                   BlockFunction epilogue) {
  if (problem.b.prologue && 2 * problem.n < tiles.width &&
      problem.m > problem.n * problem.batches) {
    // So few columns are better swapped with the rows, which needs them in memory.
    const int64_t row_bytes = problem.n * tiles.element_bytes;
    const HostBlock whole(problem.batches * problem.k * row_bytes);
    MatmulProblem stored = problem;
    stored.b = {whole.data()};
    stored.b.batch.Append(problem.batches, problem.k * row_bytes);
    stored.b.rows.Append(problem.k, row_bytes);
    stored.b.columns.Append(problem.n, tiles.element_bytes);
    for (int64_t batch = 0; batch < problem.batches; ++batch) {
      (*problem.b.prologue)(
          {batch, 0, problem.k, 0, problem.n, MatrixAt(stored.b, batch).data, problem.n});
    }
    return RunWholeDepth(tiles, stored, threads, epilogue);
  }
  if (!RunsTransposed(tiles, problem)) return RunBatches(tiles, problem, threads, epilogue);
  const auto transpose = [](const MatrixView& view) {
    return MatrixView{view.data, view.batch, view.columns, view.rows, view.keeper};
  };
  RunBatches(tiles,
             {problem.batches, problem.n, problem.m, problem.k, transpose(problem.b),
              transpose(problem.a)},
             threads, [&](const MatmulBlock& block) { Untranspose(tiles, block, epilogue); });
}

double Work(const MatmulProblem& problem) {
  const auto rows = static_cast<double>(problem.m);
  const double per_column =
      ((rows + kLoadCost) * static_cast<double>(problem.k)) + (rows * kFinishCost);
  return static_cast<double>(problem.batches * problem.n) * per_column;
}

int UsefulThreads(double work, int threads) {
  return static_cast<int>(std::max(1.0, std::min<double>(work / kWorkPerThread, threads)));
}

}  // namespace tenuto::runtime
