#pragma once

// What the CPU's runtime and its generated kernels expect of each other. A change here raises
// kCodeVersion.

#include <cstddef>
#include <cstdint>

namespace tenuto::runtime {

// A loop kernel's rows are cut into `shares` equal parts. One call runs parts [begin, end), on the
// thread with that number.
struct Task {
  int64_t begin, end, shares, thread;
};

// A finished part of a product, still in the cache, which one call of an epilogue reads. Or a part
// of an operand, which one call of a prologue writes.
struct MatmulBlock {
  int64_t batch, row, rows, column, columns;
  const std::byte* data;
  int64_t row_stride;  // in elements; columns are contiguous
  // For a row product: the row that it multiplies the part by. `data` then takes each row's sum,
  // and has room to round the rows up to DotTiles::kColumns.
  const std::byte* factor = nullptr;
};

// `arguments` holds a KernelCall's buffers, sizes, scalars and faults, a word each and in that
// order. `part` is a Task, or for a kernel of a matmul a MatmulBlock.
using KernelFunction = void (*)(const int64_t* arguments, const void* part);

// The most rows that a thread takes through a ChainStep at once.
inline constexpr int64_t kMaxChainRows = 96;
// A vectorised loop no longer than this leaves most lanes idle.
inline constexpr int64_t kNarrowExtent = 4;

}  // namespace tenuto::runtime
