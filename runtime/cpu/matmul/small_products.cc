#include "runtime/cpu/matmul/small_products.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "runtime/cpu/matmul/partition.h"
#include "runtime/cpu/matmul/tiles.h"
#include "runtime/host/caches.h"
#include "runtime/host/thread_pool.h"

namespace tenuto::runtime {
namespace {

constexpr int64_t kMostTinyProducts = 128;  // in one matrix
constexpr int64_t kSideBySide = 8;          // matrices, whose sums do not wait for one another
constexpr int64_t kTinyPerTask = 2048;
constexpr int64_t kTinyResultsAtOnce = 2048;  // elements, which stay in the first cache

constexpr int64_t kShortRowBytes = 32;

constexpr int64_t kMostDeepElements = 4096;
constexpr int64_t kShortestSpan = 8192, kMostSpans = 128;

bool IsStoredPlainly(const MatmulProblem& problem) {
  return problem.a.is_plain() && problem.b.is_plain() && !problem.b.prologue;
}

template <typename T>
T Read(const std::byte* place) {
  T value;
  std::memcpy(&value, place, sizeof(T));
  return value;
}

// Reading matrices side by side hides from the processor that they lie one after another.
void FetchLaterMatrices(const MatrixView& operand, int64_t start) {
  constexpr int64_t kLargestMatrix = kMostTinyProducts * sizeof(double);
  const int64_t bytes = kSideBySide * std::min(operand.batch.stride(), kLargestMatrix);
  const auto later = reinterpret_cast<uintptr_t>(operand.data + start) + (2 * bytes);
  for (int64_t i = 0; i < bytes; i += kCacheLine)
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not pass the end, and this does
    __builtin_prefetch(reinterpret_cast<void*>(later + i));
}

// Writes kSideBySide results, one after another. Those past `count` repeat the last.
template <typename T, bool kFuses>
[[gnu::always_inline]] inline void MultiplyTiny(const MatmulProblem& problem, int64_t first,
                                                int64_t count, T* results) {
  int64_t a_starts[kSideBySide], b_starts[kSideBySide];
  problem.a.batch.WriteOffsets(first, count, a_starts);
  problem.b.batch.WriteOffsets(first, count, b_starts);
  std::fill(a_starts + count, a_starts + kSideBySide, a_starts[count - 1]);
  std::fill(b_starts + count, b_starts + kSideBySide, b_starts[count - 1]);
  const Matrix a = {problem.a.data, problem.a.rows.stride(), problem.a.columns.stride()};
  const Matrix b = {problem.b.data, problem.b.rows.stride(), problem.b.columns.stride()};
  FetchLaterMatrices(problem.a, a_starts[0]);
  FetchLaterMatrices(problem.b, b_starts[0]);
  const int64_t elements = problem.m * problem.n;
  for (int64_t row = 0; row < problem.m; ++row) {
    for (int64_t column = 0; column < problem.n; ++column) {
      T sums[kSideBySide] = {};
      for (int64_t depth = 0; depth < problem.k; ++depth) {
        const std::byte *left = a.From(row, depth).data, *right = b.From(depth, column).data;
#pragma GCC unroll 8
        for (int64_t i = 0; i < kSideBySide; ++i) {
          const T x = Read<T>(left + a_starts[i]), y = Read<T>(right + b_starts[i]);
          sums[i] = kFuses ? std::fma(x, y, sums[i]) : (x * y) + sums[i];
        }
      }
#pragma GCC unroll 8
      for (int64_t i = 0; i < kSideBySide; ++i) results[i * elements] = sums[i];
      ++results;
    }
  }
}

template <typename T>
[[gnu::target("fma")]] void WithFma(const MatmulProblem& problem, int64_t first, int64_t count,
                                    T* results) {
  MultiplyTiny<T, true>(problem, first, count, results);
}

template <typename T>
void WithoutFma(const MatmulProblem& problem, int64_t first, int64_t count, T* results) {
  MultiplyTiny<T, false>(problem, first, count, results);
}

// Many results are made before the epilogue reads any, as a vector's load would wait for the single
// stores just before it.
template <typename T>
void RunTinyMatrices(const MatmulTiles& tiles, const MatmulProblem& problem, int64_t begin,
                     int64_t end, BlockFunction epilogue) {
  auto* const multiply = tiles.fuses() ? WithFma<T> : WithoutFma<T>;
  const int64_t elements = problem.m * problem.n;
  const int64_t at_once = kTinyResultsAtOnce / elements / kSideBySide * kSideBySide;
  T results[kTinyResultsAtOnce];
  const auto result = [&](int64_t i) {
    return reinterpret_cast<const std::byte*>(results + (i * elements));
  };
  for (int64_t first = begin; first < end; first += at_once) {
    const int64_t count = std::min(at_once, end - first);
    for (int64_t i = 0; i < count; i += kSideBySide)
      multiply(problem, first + i, std::min(kSideBySide, count - i), results + (i * elements));
    if (problem.has_flat_epilogue) {
      epilogue({first, 0, 1, 0, count * elements, result(0), count * elements});
      continue;
    }
    for (int64_t i = 0; i < count; ++i)
      epilogue({first + i, 0, problem.m, 0, problem.n, result(i), problem.n});
  }
}

template <typename T>
void AddSpans(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
              BlockFunction epilogue) {
  const int64_t depth = std::max(kShortestSpan, CeilDivide(problem.k, kMostSpans));
  const int64_t spans = CeilDivide(problem.k, depth), elements = problem.m * problem.n;
  std::vector<T> sums(spans * elements);
  ParallelFor(spans, threads, [&](int64_t span, int /*thread*/) {
    MatmulProblem part = problem;
    part.k = std::min(depth, problem.k - (span * depth));
    part.a.data += span * depth * problem.a.columns.stride();
    part.b.data += span * depth * problem.b.rows.stride();
    part.a.keeper = part.b.keeper = {};
    RunWholeDepth(tiles, part, /*threads=*/1, [&](const MatmulBlock& block) {
      for (int64_t row = 0; row < block.rows; ++row) {
        std::memcpy(&sums[(span * elements) + ((block.row + row) * problem.n) + block.column],
                    block.data + (row * block.row_stride * sizeof(T)), block.columns * sizeof(T));
      }
    });
  });
  for (int64_t span = 1; span < spans; ++span) {
    for (int64_t i = 0; i < elements; ++i) sums[i] += sums[(span * elements) + i];
  }
  epilogue({0, 0, problem.m, 0, problem.n, reinterpret_cast<std::byte*>(sums.data()), problem.n});
}

}  // namespace

bool IsTiny(const MatmulProblem& problem) {
  const auto is_short = [](int64_t size) { return size > 0 && size <= kMostTinyProducts; };
  return problem.batches >= kSideBySide && !problem.b.batch.is_constant() && is_short(problem.m) &&
         is_short(problem.n) && is_short(problem.k) &&
         is_short(problem.m * problem.n * problem.k) && IsStoredPlainly(problem);
}

void RunTiny(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
             BlockFunction epilogue) {
  auto* const run =
      tiles.element_bytes == sizeof(double) ? RunTinyMatrices<double> : RunTinyMatrices<float>;
  ParallelFor(CeilDivide(problem.batches, kTinyPerTask), threads, [&](int64_t task, int) {
    run(tiles, problem, task * kTinyPerTask, std::min(problem.batches, (task + 1) * kTinyPerTask),
        epilogue);
  });
}

bool HasRowsToJoin(const MatmulTiles& tiles, const MatmulProblem& problem) {
  return problem.has_flat_epilogue && problem.m > 1 &&
         problem.n * tiles.element_bytes <= kShortRowBytes;
}

void JoinRows(const MatmulTiles& tiles, const MatmulProblem& problem, const MatmulBlock& block,
              BlockFunction epilogue) {
  constexpr int64_t kRowsAtOnce = 256;
  const auto finish = [&](int64_t row, int64_t rows, const std::byte* data) {
    epilogue({block.batch, block.row + row, 1, 0, rows * problem.n, data, rows * problem.n});
  };
  const int64_t row_bytes = problem.n * tiles.element_bytes;
  const int64_t stride = block.row_stride * tiles.element_bytes;
  if (block.columns < problem.n) return epilogue(block);
  if (stride == row_bytes) return finish(0, block.rows, block.data);
  if (stride < kShortRowBytes) return epilogue(block);
  std::byte joined[kRowsAtOnce * kShortRowBytes];
  for (int64_t row = 0; row < block.rows; row += kRowsAtOnce) {
    const int64_t last = std::min(kRowsAtOnce, block.rows - row) - 1;
    const std::byte* const from = block.data + (row * stride);
    // A copy of a fixed length is one move. The next row overwrites what it takes too much.
    for (int64_t i = 0; i < last; ++i)
      std::memcpy(joined + (i * row_bytes), from + (i * stride), kShortRowBytes);
    std::memcpy(joined + (last * row_bytes), from + (last * stride), row_bytes);
    finish(row, last + 1, joined);
  }
}

bool IsDeep(const MatmulProblem& problem) {
  return problem.batches == 1 && problem.k >= 4 * kShortestSpan &&
         problem.m * problem.n <= kMostDeepElements && IsStoredPlainly(problem);
}

void RunDeep(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
             BlockFunction epilogue) {
  (tiles.element_bytes == sizeof(double) ? AddSpans<double> : AddSpans<float>)(tiles, problem,
                                                                               threads, epilogue);
}

}  // namespace tenuto::runtime
