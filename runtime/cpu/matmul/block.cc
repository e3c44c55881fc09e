#include "runtime/cpu/matmul/block.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime/cpu/matmul/packing.h"
#include "runtime/cpu/matmul/partition.h"
#include "runtime/cpu/matmul/tiles.h"
#include "runtime/host/caches.h"

namespace tenuto::runtime {
namespace {

// A chunk of a panel stays in the L1 cache while all the rows pass over it.
constexpr int64_t kChunkDepth = 128;
constexpr int64_t kMaxRows = MatmulTiles::kMaxRows;

class BlockComputation {
 public:
  BlockComputation(const MatmulTiles& tiles, const BlockProblem& block)
      : tiles_(tiles),
        block_(block),
        row_tiles_(CeilDivide(block.rows, kMaxRows)),
        a_({block.a, block.a_row_offsets, 0, block.a_depth->stride()}) {}

  void Run() {
    if (block_.a_depth->is_plain()) SetDepthOffsets();
    if (block_.depth == 0) {
      std::memset(block_.c, 0, block_.rows * block_.c_row_stride);
    } else if (block_.panels != nullptr) {
      MultiplyKeptPanels();
    } else if (block_.prologue) {
      row_tiles_ <= 2 ? ComputeAndSweep() : ComputePanelsAndMultiply();
    } else if (SuitsDotProducts()) {
      MultiplyOneRow();
    } else {
      // Reading in place stops where a tile would run past the last column.
      const int64_t half = tiles_.width / 2;
      const int64_t in_place = ReadsInPlace() ? block_.columns / half * half : 0;
      if (in_place > 0) MultiplyInPlace(in_place);
      if (in_place == block_.columns) return;
      ForEachSpan(block_.columns - in_place,
                  [&](int64_t first, int64_t end) { PackAndMultiply(in_place, first, end); });
    }
  }

 private:
  bool HasContiguousRows() const { return block_.b.column_stride == tiles_.element_bytes; }
  bool IsAlmostAPanel() const { return std::abs(block_.b.row_stride) <= tiles_.width_bytes(); }
  // Packing pays only when many tiles read b again.
  bool ReadsInPlace() const { return HasContiguousRows() && (row_tiles_ <= 2 || IsAlmostAPanel()); }

  bool SuitsDotProducts() const {
    return block_.rows == 1 && block_.b.row_stride == tiles_.element_bytes &&
           block_.depth % tiles_.lanes == 0;
  }

  void SetDepthOffsets() {
    for (int64_t i = 0; i < std::min(block_.depth, kChunkDepth); ++i)
      depth_offsets_[i] = i * a_.depth_stride;
  }

  // The tiles read a where it lies, unless it is transposed and enough panels pass over it to repay
  // a copy. Each step of depth would take a line of the cache, often in the same set.
  bool PacksA(int64_t columns) const {
    constexpr int64_t kFewestPanels = 4;
    return block_.packed_a != nullptr && row_tiles_ > 2 &&
           columns >= kFewestPanels * tiles_.width && block_.a_depth->is_plain() &&
           std::abs(block_.a_depth->stride()) > kCacheLine;
  }

  // Calls `multiply(first, end)` for each span of the depth, with a ready for that span.
  void ForEachSpan(int64_t columns, const auto& multiply) {
    const int64_t span_bytes = std::min(kSpanBytes, L2CacheBytes() / 2);
    const Partition spans(block_.depth, kChunkDepth,
                          std::max(span_bytes / (block_.rows * tiles_.element_bytes), kChunkDepth));
    const bool packs = PacksA(columns);
    for (int64_t span = 0; span < spans.parts(); ++span) {
      const auto [first, depth] = spans[span];
      if (packs) {
        const int64_t stride = block_.a_depth->stride();
        a_ = {block_.packed_a, packed_offsets_, first,
              PackRows(
                  tiles_,
                  {block_.a + (first * stride), block_.a_row_offsets, block_.rows, depth, stride},
                  block_.packed_a, packed_offsets_)};
        SetDepthOffsets();
      }
      multiply(first, first + depth);
    }
  }

  // Sets up the tiles for a stretch of depth within one chunk. The caller gives b.
  TileArguments Arguments(int64_t first_depth, int64_t depth, int64_t column) {
    const std::byte* a = a_.data;
    if (block_.a_depth->is_plain()) {
      a += (first_depth - a_.first_depth) * a_.depth_stride;
    } else if (std::exchange(offsets_hold_, {first_depth, depth}) !=
               std::pair(first_depth, depth)) {
      block_.a_depth->WriteOffsets(first_depth, depth, depth_offsets_);
    }
    std::byte* c = block_.c + (column * tiles_.element_bytes);
    return {.a = a,
            .a_row_offsets = a_.row_offsets,
            .a_depth_offsets = depth_offsets_,
            .depth = depth,
            .addend = first_depth >= kChunkDepth ? c : nullptr,
            .c = c,
            .c_row_stride = block_.c_row_stride};
  }

  void RunTiles(TileArguments& arguments, int64_t columns) const {
    const auto& tiles = 2 * columns > tiles_.width ? tiles_.full : tiles_.half;
    int64_t remaining = block_.rows;
    while (remaining > kMaxRows) {
      // Two middling tiles are faster than a full one and a thin one.
      const int64_t rows = std::min(kMaxRows, (remaining + 1) / 2);
      tiles[rows - 1](&arguments);
      remaining -= rows;
      const int64_t c_step = rows * arguments.c_row_stride;
      arguments.a_row_offsets += rows;
      arguments.c += c_step;
      if (arguments.initial != nullptr) arguments.initial += c_step;
      if (arguments.addend != nullptr) arguments.addend += c_step;
      arguments.prefetch += arguments.depth * arguments.prefetch_stride;
    }
    tiles[remaining - 1](&arguments);
  }

  // One panel's stretch of depth. Each chunk is fetched during the one before, and `next` during
  // the last.
  void MultiplyPanel(const std::byte* panel, const std::byte* next, int64_t first_depth,
                     int64_t end_depth, int64_t column, int64_t end_column) {
    const int64_t width_bytes = tiles_.width_bytes();
    const int64_t prefetch_stride =
        std::min<int64_t>(kCacheLine, CeilDivide(width_bytes, row_tiles_));
    for (int64_t chunk = first_depth; chunk < end_depth; chunk += kChunkDepth) {
      TileArguments arguments = Arguments(chunk, std::min(kChunkDepth, end_depth - chunk), column);
      arguments.b = panel;
      arguments.b_depth_stride = width_bytes;
      panel += arguments.depth * width_bytes;
      arguments.prefetch =
          reinterpret_cast<uintptr_t>(chunk + kChunkDepth < end_depth ? panel : next);
      arguments.prefetch_stride = prefetch_stride;
      RunTiles(arguments, end_column - column);
    }
  }

  void MultiplyKeptPanels() {
    const auto at = [&](int64_t depth, int64_t column) {
      return block_.panels +
             (((column * block_.depth) + (depth * tiles_.width)) * tiles_.element_bytes);
    };
    ForEachSpan(block_.columns, [&](int64_t first, int64_t end) {
      for (int64_t column = 0; column < block_.columns; column += tiles_.width) {
        const int64_t beside = column + tiles_.width;
        const std::byte* next = at(first, beside);
        if (beside >= block_.columns) next = end < block_.depth ? at(end, 0) : at(0, beside);
        MultiplyPanel(at(first, column), next, first, end, column, block_.columns);
      }
    });
  }

  // Packs a part of b at a time, which is long in the direction that b is contiguous in.
  void PackAndMultiply(int64_t first_column, int64_t first_depth, int64_t end_depth) {
    const int64_t chunks = kBlockScratchBytes / (kChunkDepth * tiles_.width_bytes());
    const int64_t part_depth = kChunkDepth * (HasContiguousRows() ? 1 : chunks);
    const int64_t part_columns = tiles_.width * (HasContiguousRows() ? chunks : 1);
    for (int64_t column = first_column; column < block_.columns; column += part_columns) {
      const int64_t columns = std::min(part_columns, block_.columns - column);
      for (int64_t first = first_depth; first < end_depth; first += part_depth) {
        const int64_t depth = std::min(part_depth, end_depth - first);
        PackPanels(tiles_, block_.b.From(first, column), depth, columns, block_.scratch);
        const int64_t panel_bytes = depth * tiles_.width_bytes();
        const std::byte* panel = block_.scratch;
        for (int64_t done = 0; done < columns; done += tiles_.width, panel += panel_bytes) {
          MultiplyPanel(panel, panel + panel_bytes, first, first + depth, column + done,
                        column + columns);
        }
      }
    }
  }

  // Sweeps a few rows of b at a time across the columns. A chunk's sums wait in the scratch memory
  // between sweeps.
  void MultiplyInPlace(int64_t columns) {
    // Few enough rows for the hardware to prefetch. It divides the depth of a chunk.
    const int64_t streams = std::max<int64_t>(tiles_.lanes, 8);
    const bool short_rows = columns * tiles_.element_bytes <= int64_t{8} * kCacheLine;
    const int64_t sweep_depth = short_rows ? kChunkDepth : streams;
    for (int64_t first = 0; first < block_.depth; first += sweep_depth) {
      Sweep(block_.b.From(first, 0), first, std::min(block_.depth, first + sweep_depth), 0, columns,
            streams * block_.b.row_stride);
    }
  }

  // Takes the steps of depth from `first` to `end` across some columns, which start at `b`.
  void Sweep(const Matrix& b, int64_t first, int64_t end, int64_t first_column, int64_t columns,
             int64_t prefetch_distance) {
    for (int64_t done = 0; done < columns; done += tiles_.width) {
      const int64_t column = first_column + done;
      TileArguments arguments = Arguments(first, end - first, column);
      arguments.b = b.From(0, done).data;
      arguments.b_depth_stride = b.row_stride;
      arguments.prefetch = reinterpret_cast<uintptr_t>(arguments.b) + prefetch_distance;
      arguments.prefetch_stride = b.row_stride;
      std::byte* partial_sums = block_.scratch + (column * tiles_.element_bytes);
      if (first % kChunkDepth != 0) arguments.initial = partial_sums;
      if (end % kChunkDepth != 0 && end != block_.depth) {
        arguments.addend = nullptr;
        arguments.c = partial_sums;
      }
      RunTiles(arguments, columns - done);
    }
  }

  // Has the prologue write a part of b, with zeros up to the end of the last tile.
  void Compute(int64_t first, int64_t depth, int64_t column, int64_t columns, std::byte* to,
               int64_t stride) const {
    if (columns % tiles_.width != 0) std::memset(to, 0, depth * stride * tiles_.element_bytes);
    (*block_.prologue)({0, first, depth, column, columns, to, stride});
  }

  // For few rows. The prologue reads a few long rows of its source, and the tiles take them at
  // once.
  void ComputeAndSweep() {
    constexpr int64_t kSweepDepth = 8;
    const int64_t most = kComputedBytes / (kSweepDepth * tiles_.element_bytes);
    for (int64_t first = 0; first < block_.depth; first += kSweepDepth) {
      const int64_t end = std::min(block_.depth, first + kSweepDepth);
      for (int64_t column = 0; column < block_.columns; column += most) {
        const int64_t columns = std::min(most, block_.columns - column);
        Compute(first, end - first, column, columns, block_.computed, most);
        Sweep({block_.computed, most * tiles_.element_bytes, tiles_.element_bytes}, first, end,
              column, columns, /*prefetch_distance=*/0);
      }
    }
  }

  void ComputePanelsAndMultiply() {
    for (int64_t first = 0; first < block_.depth; first += kChunkDepth) {
      const int64_t depth = std::min(kChunkDepth, block_.depth - first);
      for (int64_t column = 0; column < block_.columns; column += tiles_.width) {
        Compute(first, depth, column, std::min(tiles_.width, block_.columns - column),
                block_.scratch, tiles_.width);
        MultiplyPanel(block_.scratch, block_.scratch, first, first + depth, column, block_.columns);
      }
    }
  }

  // With one row, nothing would read a packed b twice.
  void MultiplyOneRow() {
    for (int64_t column = 0; column < block_.columns; column += tiles_.dot_width) {
      for (int64_t chunk = 0; chunk < block_.depth; chunk += kChunkDepth) {
        const TileArguments tile =
            Arguments(chunk, std::min(kChunkDepth, block_.depth - chunk), column);
        const Strip strip = {block_.b.From(chunk, column).data, block_.b.column_stride,
                             block_.columns - column, tile.depth};
        const DotArguments arguments = {strip, tile.a + block_.a_row_offsets[0], depth_offsets_,
                                        tile.addend, tile.c};
        tiles_.dot(&arguments);
      }
    }
  }

  const MatmulTiles& tiles_;
  const BlockProblem& block_;
  const int64_t row_tiles_;
  // Where the tiles read a. The stride holds only if its depth is plain.
  struct {
    const std::byte* data;
    const int64_t* row_offsets;
    int64_t first_depth, depth_stride;
  } a_;
  int64_t packed_offsets_[kMaxBlockRows];
  int64_t depth_offsets_[kChunkDepth];
  std::pair<int64_t, int64_t> offsets_hold_;  // which stretch, if the depth of a is not plain
};

static_assert(kBlockScratchBytes >= kMaxBlockBytes);

}  // namespace

void ComputeBlock(const MatmulTiles& tiles, const BlockProblem& block) {
  BlockComputation(tiles, block).Run();
}

}  // namespace tenuto::runtime
