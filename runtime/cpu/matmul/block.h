#pragma once

// Computes one block of a matrix product on one thread.
//
// Every element is summed the same way, however b is laid out or cut: products are added in order
// within chunks of a fixed depth, and then the chunks are added in order.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/cpu/matmul/matmul.h"
#include "runtime/cpu/matmul/matrix.h"
#include "runtime/cpu/matmul/tiles.h"

namespace tenuto::runtime {

// A block is no larger than this, counting its columns as whole panels. It stays in the L2 cache,
// so a small cache gets smaller blocks, and shorter spans too.
inline constexpr int64_t kMaxBlockBytes = 192 << 10;
// Each block of rows reads, and perhaps packs, all of its columns of b again.
inline constexpr int64_t kMaxBlockRows = 32 * MatmulTiles::kMaxRows;
inline constexpr int64_t kBlockScratchBytes = 256 << 10;
// A span of a's depth stays in the L2 cache while all the panels pass over it.
inline constexpr int64_t kSpanBytes = 256 << 10;
// What a prologue writes at once. It stays in the L1 cache.
inline constexpr int64_t kComputedBytes = 16 << 10;

struct BlockProblem {
  int64_t rows, columns, depth;
  const std::byte* a;
  const int64_t* a_row_offsets;
  const Axis* a_depth;
  Matrix b;
  const std::byte* panels;  // b, if it is already packed to its whole depth
  std::byte* c;
  int64_t c_row_stride;  // in bytes, with room for whole panels
  std::byte* scratch;
  // If it is set, it takes the place of `b`, and writes parts of that to `computed`.
  std::optional<BlockFunction> prologue;
  std::byte* computed;
  std::byte* packed_a;  // null, or room for twice kSpanBytes
};

void ComputeBlock(const MatmulTiles& tiles, const BlockProblem& block);

}  // namespace tenuto::runtime
