#pragma once

// The contract between the matmul driver and the generated code. Strides here count bytes.

#include <cstddef>
#include <cstdint>
#include <string>
#include "runtime/cpu/loaded_code.h"
#include "runtime/machine_code.h"

namespace tenuto::runtime {

// For a few rows and a few vectors of columns: c = addend + (initial + a b), with the products
// added in order of depth. A null `initial` is zero, and a null `addend` is left out.
struct TileArguments {
  const std::byte* a;  // an element lies at the sum of its row's offset and its depth's
  const int64_t* a_row_offsets;
  const int64_t* a_depth_offsets;
  const std::byte* b;  // its columns are contiguous
  int64_t b_depth_stride;
  int64_t depth;  // at least 1
  const std::byte* initial;
  const std::byte* addend;
  std::byte* c;
  int64_t c_row_stride;  // also that of `initial` and `addend`
  // Memory to fetch for a later tile, moving on at each step of depth. It need not exist.
  uintptr_t prefetch;
  int64_t prefetch_stride;
};

// A few columns of b that are each contiguous in depth. They are transposed in registers, a square
// at a time. Lanes past the last column repeat it.
struct Strip {
  const std::byte* data;
  int64_t column_stride;
  int64_t columns;  // at least 1
  int64_t depth;    // at least the lanes of a vector
};

// Stores a strip as one vector for each step of depth.
struct TransposeArguments {
  Strip b;
  std::byte* to;
  int64_t to_depth_stride;
};

// As a tile of one row, for a strip whose depth is a multiple of the lanes.
struct DotArguments {
  Strip b;
  const std::byte* a;
  const int64_t* a_depth_offsets;
  const std::byte* addend;
  std::byte* c;
};

struct MatmulTiles {
  using Tile = void (*)(const TileArguments*);
  static constexpr int64_t kMaxRows = 6;

  int64_t element_bytes;
  int64_t lanes;      // of one vector
  int64_t width;      // the columns of a full tile, and of a packed panel
  int64_t dot_width;  // the columns that `dot` takes at once
  // By rows, less one.
  Tile full[kMaxRows];
  Tile half[kMaxRows];
  void (*transpose)(const TransposeArguments*);
  void (*dot)(const DotArguments*);

  int64_t width_bytes() const { return width * element_bytes; }

  // Whether a product and its addition round once, as on every processor with wide vectors.
  bool fuses() const { return lanes * element_bytes > 16; }

  // The functions' names in the generated code.
  static constexpr const char* kTransposeName = "tenuto_matmul_transpose";
  static constexpr const char* kDotName = "tenuto_matmul_dot";
  static std::string TileName(bool is_full, int64_t rows) {
    return (is_full ? "tenuto_matmul_full_" : "tenuto_matmul_half_") + std::to_string(rows);
  }
};

// For a RoutineCode whose parameters are the first four fields of MatmulTiles.
MatmulTiles FindTiles(const RoutineCode& matmul, const LoadedCode& loaded);

}  // namespace tenuto::runtime
