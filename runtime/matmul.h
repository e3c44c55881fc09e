#pragma once

// Drives the generated register tiles over a matrix product: blocking, packing and threads.

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "runtime/buffer.h"

namespace tenuto::runtime {

// The generated code for one element type and instruction set.
struct MatmulTiles;

// Strides count elements, and may be zero or negative.
struct MatrixView {
  const std::byte* data;
  std::span<const int64_t> batch_strides;
  int64_t row_stride, column_stride;
};

struct MatmulProblem {
  std::span<const int64_t> batch;  // the leading extents
  int64_t m, n, k;
  MatrixView a, b;  // [m, k] and [k, n]
  // The buffer behind b, if it outlives the launch and so may keep a packed copy of b.
  const Buffer* weights = nullptr;
};

// A finished part of the product, still in the cache.
struct MatmulBlock {
  int64_t batch;  // a row-major position in the leading extents
  int64_t row, rows, column, columns;
  const std::byte* data;
  int64_t row_stride;  // in elements; columns are contiguous
};

// Hands each element of the product to `epilogue` once, from up to `threads` threads. An element's
// bits depend only on its row of a, its column of b and the instruction set: not on threads,
// strides, the other rows and columns, or whether a packed copy was already there.
void RunMatmul(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
               absl::FunctionRef<void(const MatmulBlock&, int thread)> epilogue);

}  // namespace tenuto::runtime
