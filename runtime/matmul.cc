#include "runtime/matmul.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <span>

#include "absl/functional/function_ref.h"
#include "runtime/buffer.h"
#include "runtime/matmul_block.h"
#include "runtime/matmul_packing.h"
#include "runtime/matmul_tiles.h"
#include "runtime/thread_pool.h"

namespace tenuto::runtime {
namespace {

using Epilogue = absl::FunctionRef<void(const MatmulBlock&, int thread)>;

// Each row block reads, and perhaps packs, all of its columns of b again.
constexpr int64_t kMaxBlockRows = 32 * MatmulTiles::kMaxRows;
// Spare tasks let one thread make up for another that starts late.
constexpr int64_t kTasksPerThread = 4;
// In multiplications: a few microseconds' worth, which repays handing it to another thread.
constexpr double kWorkPerThread = 1 << 18;

int64_t CeilDivide(int64_t a, int64_t b) { return (a + b - 1) / b; }

int64_t Product(std::span<const int64_t> sizes) {
  return std::reduce(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

bool SharesB(const MatmulProblem& problem) {
  for (size_t dim = 0; dim < problem.batch.size(); ++dim) {
    if (problem.batch[dim] > 1 && problem.b.batch_strides[dim] != 0) return false;
  }
  return true;
}

// The one stride between the rows of a through all its batches, if there is one.
std::optional<int64_t> StrideOfAllRows(const MatmulProblem& problem) {
  int64_t rows = problem.m;
  int64_t stride = problem.a.row_stride;
  for (size_t dim = problem.batch.size(); dim-- > 0;) {
    if (problem.batch[dim] == 1) continue;
    if (rows == 1) stride = problem.a.batch_strides[dim];
    if (problem.a.batch_strides[dim] != rows * stride) return std::nullopt;
    rows *= problem.batch[dim];
  }
  return stride;
}

Matrix MatrixAt(const MatmulTiles& tiles, const MatrixView& view, std::span<const int64_t> sizes,
                int64_t batch) {
  int64_t offset = 0;
  for (size_t dim = sizes.size(); batch > 0; batch /= sizes[dim]) {
    --dim;
    offset += batch % sizes[dim] * view.batch_strides[dim];
  }
  const int64_t bytes = tiles.element_bytes;
  return {view.data + (offset * bytes), view.row_stride * bytes, view.column_stride * bytes};
}

int UsefulThreads(const MatmulProblem& problem, int threads) {
  // Loading an element of b, and finishing one of the result, counted in multiplications.
  constexpr double kLoadCost = 6;
  constexpr double kFinishCost = 16;
  const auto rows = static_cast<double>(problem.m);
  const double per_column =
      ((rows + kLoadCost) * static_cast<double>(problem.k)) + (rows * kFinishCost);
  const double work = static_cast<double>(Product(problem.batch) * problem.n) * per_column;
  return static_cast<int>(std::max(1.0, std::min<double>(work / kWorkPerThread, threads)));
}

// The packed copy that the weights keep of b, or null.
const std::byte* KeptPanels(const MatmulTiles& tiles, const MatmulProblem& problem, int threads) {
  if (problem.weights == nullptr || problem.k == 0 || !SharesB(problem)) return nullptr;
  const int64_t panel_bytes = problem.k * tiles.width_bytes();
  const int64_t panels = CeilDivide(problem.n, tiles.width);
  // A part of a buffer, such as a KV cache's filled rows, is likely to differ next time. A copy
  // much larger than the buffer would be mostly padding or repeats.
  const int64_t size = problem.weights->size();
  const double covered =
      static_cast<double>(problem.k * tiles.element_bytes) * static_cast<double>(problem.n);
  if (covered < 0.9 * static_cast<double>(size) || panels > 2 * size / panel_bytes) return nullptr;

  const Matrix b = MatrixAt(tiles, problem.b, problem.batch, 0);
  const Buffer::Layout layout = {b.data - problem.weights->data(),
                                 b.row_stride,
                                 b.column_stride,
                                 problem.k,
                                 problem.n,
                                 tiles.element_bytes,
                                 tiles.width};
  return problem.weights->PackedCopy(layout, panels * panel_bytes, [&](std::byte* copy) {
    const int64_t step = CeilDivide(panels, threads * kTasksPerThread);
    ParallelFor(CeilDivide(panels, step), threads, [&](int64_t task, int /*thread*/) {
      const int64_t column = task * step * tiles.width;
      PackPanels(tiles, b.From(0, column), problem.k,
                 std::min(step * tiles.width, problem.n - column),
                 copy + (task * step * panel_bytes));
    });
  });
}

// An extent cut into nearly equal parts, each a multiple of `unit` but for the last.
class Partition {
 public:
  struct Part {
    int64_t first, size;
  };

  Partition(int64_t extent, int64_t unit, int64_t longest)
      : extent_(extent),
        unit_(unit),
        units_(CeilDivide(extent, unit)),
        parts_(CeilDivide(units_, longest / unit)) {}

  int64_t parts() const { return parts_; }
  int64_t longest() const { return CeilDivide(units_, parts_) * unit_; }
  void Refine(int64_t parts) { parts_ = std::clamp(parts, parts_, units_); }

  Part operator[](int64_t part) const {
    if (parts_ == 1) return {0, extent_};
    const int64_t first = part * units_ / parts_ * unit_;
    return {first, std::min(extent_, (part + 1) * units_ / parts_ * unit_) - first};
  }

 private:
  int64_t extent_, unit_, units_, parts_;
};

struct Blocking {
  Partition rows, columns;
};

// Blocks as large as the cache allows, cut further if the threads could not share them evenly.
Blocking ChooseBlocks(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
                      bool is_packed) {
  Partition rows(problem.m, MatmulTiles::kMaxRows, kMaxBlockRows);
  const int64_t column_bytes = rows.longest() * tiles.element_bytes;
  Partition columns(problem.n, tiles.width, kMaxBlockBytes / column_bytes);
  const int64_t row_blocks = Product(problem.batch) * rows.parts();
  const int64_t plenty = threads * kTasksPerThread;
  if (threads == 1 || row_blocks >= plenty) return {rows, columns};

  // Columns are cut first, since then no thread reads another's part of b. But the rows of an
  // unpacked b are best read in long runs.
  const bool streams_rows = !is_packed && problem.b.column_stride == 1;
  const int64_t parts =
      std::max(columns.parts(), CeilDivide(streams_rows ? threads : plenty, row_blocks));
  const int64_t step = threads / std::gcd<int64_t>(row_blocks, threads);
  columns.Refine(CeilDivide(parts, step) * step);
  const int64_t tasks = row_blocks * columns.parts();
  if (tasks < plenty) rows.Refine(rows.parts() * threads / std::gcd<int64_t>(tasks, threads));
  return {rows, columns};
}

void RunBlocks(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
               Epilogue epilogue) {
  threads = UsefulThreads(problem, threads);
  const std::byte* kept = KeptPanels(tiles, problem, threads);
  const auto [rows, columns] = ChooseBlocks(tiles, problem, threads, kept != nullptr);

  constexpr int64_t kThreadBytes = kMaxBlockBytes + kBlockScratchBytes;
  Buffer memory(threads * kThreadBytes);
  std::byte* const thread_memory = memory.mutable_data();
  const int64_t blocks = rows.parts() * columns.parts();
  const int64_t c_row_stride = columns.longest();
  ParallelFor(Product(problem.batch) * blocks, threads, [&](int64_t task, int thread) {
    const int64_t batch = task / blocks;
    const Partition::Part row = rows[task % rows.parts()];
    const Partition::Part column = columns[task % blocks / rows.parts()];
    std::byte* c = thread_memory + (thread * kThreadBytes);
    ComputeBlock(
        tiles,
        {
            .rows = row.size,
            .columns = column.size,
            .depth = problem.k,
            .a = MatrixAt(tiles, problem.a, problem.batch, batch).From(row.first, 0),
            .b = MatrixAt(tiles, problem.b, problem.batch, batch).From(0, column.first),
            .panels =
                kept == nullptr ? nullptr : kept + (column.first * problem.k * tiles.element_bytes),
            .c = c,
            .c_row_stride = c_row_stride * tiles.element_bytes,
            .scratch = c + kMaxBlockBytes,
        });
    epilogue({batch, row.first, row.size, column.first, column.size, c, c_row_stride}, thread);
  });
}

// One column would leave most lanes idle, so its transpose is computed as a row.
void RunMatrices(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
                 Epilogue epilogue) {
  if (problem.n > 1 || problem.m <= MatmulTiles::kMaxRows) {
    RunBlocks(tiles, problem, threads, epilogue);
    return;
  }
  const auto transpose = [](const MatrixView& view) {
    return MatrixView{view.data, view.batch_strides, view.column_stride, view.row_stride};
  };
  const MatmulProblem transposed = {
      problem.batch, 1, problem.m, problem.k, transpose(problem.b), transpose(problem.a)};
  RunBlocks(tiles, transposed, threads, [&](const MatmulBlock& block, int thread) {
    epilogue({block.batch, block.column, block.columns, 0, 1, block.data, 1}, thread);
  });
}

}  // namespace

void RunMatmul(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
               Epilogue epilogue) {
  const int64_t batches = Product(problem.batch);
  if (batches == 0 || problem.m == 0 || problem.n == 0) return;
  const std::optional<int64_t> row_stride =
      batches > 1 && SharesB(problem) ? StrideOfAllRows(problem) : std::nullopt;
  if (!row_stride) {
    RunMatrices(tiles, problem, threads, epilogue);
    return;
  }

  // The batches become one tall matrix, so that a pass over b serves many of them.
  MatmulProblem tall = problem;
  tall.batch = {};
  tall.m = batches * problem.m;
  tall.a.row_stride = *row_stride;
  RunMatrices(tiles, tall, threads, [&](const MatmulBlock& block, int thread) {
    MatmulBlock part = block;
    for (int64_t done = 0; done < block.rows; done += part.rows) {
      part.batch = (block.row + done) / problem.m;
      part.row = (block.row + done) % problem.m;
      part.rows = std::min(block.rows - done, problem.m - part.row);
      part.data = block.data + (done * block.row_stride * tiles.element_bytes);
      epilogue(part, thread);
    }
  });
}

}  // namespace tenuto::runtime
