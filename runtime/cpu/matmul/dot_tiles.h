#pragma once

// The contract between the driver of dot products and the generated code. Strides count bytes.

#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/cpu/loaded_code.h"
#include "runtime/machine_code.h"

namespace tenuto::runtime {

// c = a b', or c += a b', for a few rows of a and any number of rows of b. The rows of all three
// are contiguous, and the sums have four bytes. Each lane adds its products in order of depth, and
// then the lanes are added in a fixed tree.
struct DotTileArguments {
  const std::byte* a;
  int64_t a_stride;
  const std::byte* b;
  int64_t b_stride;
  int64_t columns;  // at least 1. c has room to round them up to DotTiles::kColumns.
  int64_t depth;    // in elements
  std::byte* c;
  int64_t c_stride;
  int64_t accumulates;  // 0 or 1
  // Memory to fetch for later, moving on by `prefetch_step` for each cache line of b that is read.
  // It need not exist.
  uintptr_t prefetch;
  int64_t prefetch_step;
};

struct DotTiles {
  using Tile = void (*)(const DotTileArguments*);
  static constexpr int64_t kColumns = 4;  // that a tile takes at once
  static constexpr int64_t kMostRows = 6;
  // Sums are taken over chunks of depth of this size, which are then added in order. A tile's rows
  // of a stay in the L1 cache for a chunk.
  static constexpr int64_t kChunkBytes = 4 << 10;

  int64_t element_bytes;
  int64_t rows;             // the most that a tile takes
  Tile by_rows[kMostRows];  // less one
  // The full tile, for when many tiles share the fetching. It fetches once for every kColumns
  // lines.
  Tile sparse;

  static std::string TileName(int64_t rows) { return "tenuto_dots_" + std::to_string(rows); }
  static constexpr const char* kSparseName = "tenuto_dots_sparse";
};

// For a RoutineCode whose parameters are the first two fields of DotTiles.
DotTiles FindDotTiles(const RoutineCode& code, const LoadedCode& loaded);

}  // namespace tenuto::runtime
