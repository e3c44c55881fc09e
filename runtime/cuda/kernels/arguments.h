#pragma once

// The words that each built-in kernel takes. Addresses are numbers, as the host never follows them.

#include <cstdint>

#include "runtime/cuda/kernel_abi.h"

namespace tenuto::runtime::cuda {

// The widest access of a thread.
inline constexpr int kVectorBytes = 16;

inline constexpr int64_t kCopyTile = int64_t{4} * kBlockThreads * kVectorBytes;

struct CopyArguments {
  int64_t blocks, to, from, bytes;
};

// A mask is cut into chunks of whole tiles, a block for each.
inline constexpr int64_t kMaskTile = int64_t{kBlockThreads} * kVectorBytes;
inline constexpr int64_t kMostMaskChunks = 1024;
inline constexpr int kMostMaskDimensions = 16;

struct MaskChunks {
  int64_t mask, length, chunk;
  int64_t counts;  // of each chunk
};
struct CountArguments {
  int64_t blocks;
  MaskChunks chunks;
  int64_t counts_for_host;
};
struct NonzeroArguments {
  int64_t blocks;
  MaskChunks chunks;
  int64_t result, rank, sizes[kMostMaskDimensions];
};

inline constexpr int64_t kSortTile = 2048;
inline constexpr int64_t kSortEntryBytes = 16;  // a key and an index

// Each row as sorted runs, of which each has the first k of `span` elements. Once one run has the
// whole row, it holds only the indices.
struct SortedRuns {
  int64_t first, span, length, k;
};
struct SortTilesArguments {
  int64_t blocks, from, element_bytes, is_signed;
  uint64_t infinity;  // its bits, or 0 for an integer
  uint64_t flip;      // of each key's bits, to sort downwards
  int64_t tiles, tiles_per_block;
  SortedRuns to;
};
struct MergeRunsArguments {
  int64_t blocks, entries;
  SortedRuns from, to;
};

// A block of attention takes this many rows of its own through tiles of the other side's rows.
inline constexpr int kAttentionThreads = 128;
inline constexpr int kAttentionRows = 64;
inline constexpr int kAttentionBackwardRows = 32;
constexpr int AttentionKeys(int element_bytes) { return element_bytes == 2 ? 64 : 32; }
// In bytes. It puts neighbouring rows of a tile in other banks of shared memory.
inline constexpr int kAttentionRowPadding = 16;
inline constexpr int kMostHeadDigits = 8;

// A matrix for each head. Strides count bytes.
struct HeadMatrices {
  struct Digit {
    int64_t size, stride;
  };

  int64_t first, row_stride, column_stride, columns;
  int64_t group;       // the heads of the queries that share one of these
  int64_t is_aligned;  // each row is whole, aligned vectors
  int64_t digit_count;
  Digit digits[kMostHeadDigits];  // of the head's number, the slowest first
};
struct AttentionProblem {
  int64_t heads, queries, keys, is_causal, scale;
  HeadMatrices query, key, value, mask;
  int64_t mask_bytes;  // of an element: 1 for bool, and 0 with no mask
};
struct AttendArguments {
  int64_t blocks;
  AttentionProblem problem;
  int64_t result;
  int64_t group;              // the heads whose queries share a block
  int64_t row_tiles, chunks;  // of those heads' rows, and of the result's columns
  int64_t splits, tiles_per_split, partials, tickets;
};
struct AttendBackwardArguments {
  int64_t blocks;
  AttentionProblem problem;
  HeadMatrices gradient;
  int64_t forward_result, row_dots, result;
  int64_t query_blocks, key_blocks;  // the rest are for the values
};

// Every kernel of a transform reads `from` and writes `to`, which are rows of `padded` complex
// doubles, except at the two ends.
struct FftArguments {
  struct Numbers {
    int64_t first, rows, parts;
  };

  int64_t blocks, items, batches, n, padded, is_float32, is_inverse;
  Numbers operand, result;
  int64_t from, to;
  int64_t done, radix;  // a pass joins `radix` transforms of length `done`
};

struct FactorArguments {
  struct Operand {
    int64_t first, rows, columns;
  };

  int64_t blocks, batches, function, options, is_float32, result, length;
  Operand operands[3];
  int64_t workspace, workspace_bytes;  // for each block
};

}  // namespace tenuto::runtime::cuda
