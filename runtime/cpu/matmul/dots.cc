#include "runtime/cpu/matmul/dots.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "runtime/cpu/matmul/partition.h"
#include "runtime/host/allocator.h"
#include "runtime/host/caches.h"
#include "runtime/host/thread_pool.h"

namespace tenuto::runtime {
namespace {

constexpr int64_t kSumBytes = 4;
constexpr int64_t kChunkBytes = DotTiles::kChunkBytes;
// A block of rows of a meets each row of b once.
constexpr int64_t kMaxRows = 288, kMaxRowBytes = 2 << 20;
// A panel is the rows of b that all the tiles of a block pass over. With one tile it stays in the
// L1 cache, and with more in the L2 cache.
constexpr int64_t kMaxPanelRows = 64, kSmallPanelBytes = 16 << 10, kLargePanelBytes = 512 << 10;
constexpr int64_t kColumnUnit = 16;  // fills a vector of the epilogue
constexpr int64_t kMaxSumsBytes = 72 << 10;
constexpr int64_t kPrefetchDistance = 4 << 10;

int64_t RoundUp(int64_t value, int64_t unit) { return CeilDivide(value, unit) * unit; }

// Rows of an operand, in place or in a thread's memory.
struct Rows {
  const std::byte* data;
  int64_t stride;
};

class DotProduct {
 public:
  DotProduct(const DotTiles& tiles, const MatmulProblem& problem, int threads)
      : tiles_(tiles),
        problem_(problem),
        threads_(UsefulThreads(Work(problem), threads)),
        row_bytes_(problem.k * tiles.element_bytes),
        // An odd number of lines, so that the rows spread over the cache's sets.
        stride_((CeilDivide(row_bytes_, kCacheLine) | 1) * kCacheLine),
        rows_(problem.m, tiles.rows, MostRows()),
        panel_(PanelRows()),
        columns_(problem.n, kColumnUnit, MostColumns()) {
    ShareAmongThreads();
  }

  void Run(BlockFunction epilogue) const {
    const int64_t a_bytes =
        problem_.a.prologue ? std::min(rows_.longest(), problem_.m) * stride_ : 0;
    const int64_t b_bytes = problem_.b.prologue ? std::min(panel_, problem_.n) * stride_ : 0;
    const int64_t c_stride = columns_.longest();
    const int64_t bytes = kCacheLine + a_bytes + b_bytes + (rows_.longest() * c_stride * kSumBytes);
    const HostBlock memory(threads_ * bytes);
    // A thread's memory starts with the number of the block of a that it holds.
    const auto held_by = [&](int thread) -> int64_t& {
      return *reinterpret_cast<int64_t*>(memory.data() + (thread * bytes));
    };
    for (int thread = 0; thread < threads_; ++thread) held_by(thread) = -1;

    const auto run = [&](int64_t task, int thread) {
      std::byte* const own_a = memory.data() + (thread * bytes) + kCacheLine;
      std::byte* const own_b = own_a + a_bytes;
      std::byte* const c = own_b + b_bytes;
      const int64_t block = task / columns_.parts(), batch = block / rows_.parts();
      const Partition::Part rows = rows_[block % rows_.parts()];
      const Partition::Part columns = columns_[task % columns_.parts()];
      const bool is_held = std::exchange(held_by(thread), block) == block && problem_.a.prologue;
      const Rows a = is_held ? Rows{own_a, stride_} : Read(problem_.a, batch, rows, own_a);
      if (problem_.row_product) {
        (*problem_.row_product)({batch, columns.first, columns.size, 0, problem_.k, c, 0, a.data});
      }
      for (int64_t done = 0; !problem_.row_product && done < columns.size; done += panel_) {
        const Partition::Part panel = {columns.first + done, std::min(panel_, columns.size - done)};
        Multiply(a, rows.size, Read(problem_.b, batch, panel, own_b), panel.size,
                 c + (done * kSumBytes), c_stride * kSumBytes);
      }
      epilogue({batch, rows.first, rows.size, columns.first, columns.size, c, c_stride});
    };
    ParallelFor(problem_.batches * rows_.parts() * columns_.parts(), threads_, run);
  }

 private:
  bool HasOneTile() const { return rows_.longest() <= tiles_.rows; }

  int64_t MostRows() const {
    const int64_t least = 4 * DotTiles::kMostRows;
    // With few columns, a is the large operand, and is only read once.
    return problem_.n <= kColumnUnit ? least : std::clamp(kMaxRowBytes / stride_, least, kMaxRows);
  }

  int64_t PanelRows() const {
    if (HasOneTile() && !problem_.b.prologue && row_bytes_ <= kChunkBytes) return problem_.n;
    const int64_t fitting = (HasOneTile() ? kSmallPanelBytes : kLargePanelBytes) / stride_;
    // With few rows of a, the next panel must arrive while this one is multiplied.
    const int64_t wanted = HasOneTile() ? kColumnUnit : std::min(rows_.longest(), kMaxPanelRows);
    return std::max<int64_t>(std::bit_floor<uint64_t>(std::min(fitting, wanted)),
                             DotTiles::kColumns);
  }

  int64_t MostColumns() const {
    return std::clamp<int64_t>(kMaxSumsBytes / (rows_.longest() * kSumBytes), kMaxPanelRows, 1024);
  }

  // Columns are cut first, since then no thread reads another's part of b.
  void ShareAmongThreads() {
    const int64_t row_blocks = problem_.batches * rows_.parts(),
                  plenty = threads_ * kTasksPerThread;
    if (threads_ == 1 || row_blocks >= plenty) return;
    const int64_t step = threads_ / std::gcd<int64_t>(row_blocks, threads_);
    const int64_t wanted = CeilDivide(HasOneTile() ? plenty : threads_, row_blocks);
    columns_.Refine(RoundUp(std::max(columns_.parts(), wanted), step));
    const int64_t tasks = row_blocks * columns_.parts();
    if (tasks < plenty) rows_.Refine(rows_.parts() * threads_ / std::gcd<int64_t>(tasks, threads_));
  }

  Rows Read(const MatrixView& operand, int64_t batch, Partition::Part rows, std::byte* to) const {
    if (!operand.prologue) {
      const int64_t stride = operand.rows.stride();
      return {operand.data + operand.batch.Offset(batch) + (rows.first * stride), stride};
    }
    (*operand.prologue)(
        {batch, rows.first, rows.size, 0, problem_.k, to, stride_ / tiles_.element_bytes});
    return {to, stride_};
  }

  void Multiply(Rows a, int64_t rows, Rows b, int64_t columns, std::byte* c,
                int64_t c_stride) const {
    const int64_t row_tiles = rows <= tiles_.rows ? 1 : CeilDivide(rows, tiles_.rows);
    // A prologue fetches ahead for itself, and rows that lie far apart make no stream.
    const bool streams = !problem_.b.prologue && b.stride > 0 && b.stride <= 2 * row_bytes_;
    const bool reads_in_order = row_tiles == 1 && row_bytes_ <= kChunkBytes;
    DotTileArguments tile = {.a_stride = a.stride,
                             .b_stride = b.stride,
                             .columns = columns,
                             .c_stride = c_stride,
                             .prefetch = reinterpret_cast<uintptr_t>(b.data)};
    if (streams) {
      // A tile reads its rows of b side by side, so the fetching starts past all of them.
      tile.prefetch +=
          reads_in_order ? (DotTiles::kColumns * b.stride) + kPrefetchDistance : columns * b.stride;
      tile.prefetch_step = CeilDivide(kCacheLine, row_tiles);
    }
    int64_t first = 0;
    do {
      const int64_t bytes = std::min(kChunkBytes, row_bytes_ - first);
      tile.a = a.data + first;
      tile.b = b.data + first;
      tile.depth = bytes / tiles_.element_bytes;
      tile.c = c;
      tile.accumulates = first > 0 ? 1 : 0;
      for (int64_t left = rows; left > 0;) {
        // Two middling tiles are faster than a full one and a thin one.
        const int64_t taken = left <= tiles_.rows ? left : std::min(tiles_.rows, (left + 1) / 2);
        const bool is_sparse =
            taken == tiles_.rows && tile.prefetch_step * DotTiles::kColumns <= kCacheLine;
        (is_sparse ? tiles_.sparse : tiles_.by_rows[taken - 1])(&tile);
        left -= taken;
        tile.a += taken * a.stride;
        tile.c += taken * c_stride;
        tile.prefetch += columns * bytes / kCacheLine * tile.prefetch_step;
      }
      first += kChunkBytes;
    } while (first < row_bytes_);
  }

  const DotTiles& tiles_;
  const MatmulProblem& problem_;
  const int threads_;
  const int64_t row_bytes_;
  const int64_t stride_;  // of the rows that a prologue writes
  Partition rows_;
  const int64_t panel_;
  Partition columns_;
};

}  // namespace

void RunDots(const DotTiles& tiles, const MatmulProblem& problem, int threads,
             BlockFunction epilogue) {
  if (problem.batches == 0 || problem.m == 0 || problem.n == 0) return;
  DotProduct(tiles, problem, threads).Run(epilogue);
}

}  // namespace tenuto::runtime
