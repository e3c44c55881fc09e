#pragma once

// Drives the generated register tiles over a matrix product: blocking, packing and threads.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "runtime/buffer.h"
#include "runtime/cpu/kernel_abi.h"
#include "runtime/cpu/matmul/matrix.h"

namespace tenuto::runtime {

// The generated code for one element type and instruction set.
struct MatmulTiles;

using BlockFunction = absl::FunctionRef<void(const MatmulBlock&)>;

struct MatrixView {
  const std::byte* data;
  Axis batch, rows, columns;
  // The buffer behind it, if that outlives the launch and so may keep a packed copy.
  struct Keeper {
    const Buffer* buffer = nullptr;
    const std::byte* start = nullptr;  // of the buffer
  } keeper;
  // If it is set, the elements lie nowhere, and this writes any block of them.
  std::optional<BlockFunction> prologue;

  bool is_plain() const { return rows.is_plain() && columns.is_plain(); }
};

struct MatmulProblem {
  int64_t batches, m, n, k;
  // [m, k] and [k, n], of which at least one is plain. Only b may have a prologue.
  MatrixView a, b;
  std::optional<BlockFunction> row_product;  // for RunDots: see MatmulStep
  bool has_flat_epilogue = false;            // see MatmulStep
};

// Hands each element of the product to `epilogue` once, from up to `threads` threads. An element's
// bits depend only on its row of a, its column of b and the instruction set: not on threads,
// strides, the other rows and columns, or whether a packed copy was already there. The exceptions
// are a very deep product with a small result (small_products.h), and large 3x3 windows
// (winograd.h).
void RunMatmul(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
               BlockFunction epilogue);
// The same, but threads never share the depth.
void RunWholeDepth(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
                   BlockFunction epilogue);

// The time that a product takes, in multiplications.
double Work(const MatmulProblem& problem);
// How many threads that much work repays.
int UsefulThreads(double work, int threads);

}  // namespace tenuto::runtime
