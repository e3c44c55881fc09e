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

// The places past `count` repeat the last matrix.
template <typename T, bool kFuses>
[[gnu::always_inline]] inline void MultiplyTiny(const MatmulProblem& problem, int64_t first,
                                                int64_t count, BlockFunction epilogue) {
  int64_t a_starts[kSideBySide], b_starts[kSideBySide];
  problem.a.batch.WriteOffsets(first, count, a_starts);
  problem.b.batch.WriteOffsets(first, count, b_starts);
  std::fill(a_starts + count, a_starts + kSideBySide, a_starts[count - 1]);
  std::fill(b_starts + count, b_starts + kSideBySide, b_starts[count - 1]);
  const Matrix a = {problem.a.data, problem.a.rows.stride(), problem.a.columns.stride()};
  const Matrix b = {problem.b.data, problem.b.rows.stride(), problem.b.columns.stride()};
  FetchLaterMatrices(problem.a, a_starts[0]);
  FetchLaterMatrices(problem.b, b_starts[0]);
  T results[kSideBySide][kMostTinyProducts];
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
      for (int64_t i = 0; i < kSideBySide; ++i) results[i][(row * problem.n) + column] = sums[i];
    }
  }
  for (int64_t i = 0; i < count; ++i) {
    epilogue({first + i, 0, problem.m, 0, problem.n, reinterpret_cast<std::byte*>(results[i]),
              problem.n});
  }
}

template <typename T>
[[gnu::target("fma")]] void WithFma(const MatmulProblem& problem, int64_t first, int64_t count,
                                    BlockFunction epilogue) {
  MultiplyTiny<T, true>(problem, first, count, epilogue);
}

template <typename T>
void WithoutFma(const MatmulProblem& problem, int64_t first, int64_t count,
                BlockFunction epilogue) {
  MultiplyTiny<T, false>(problem, first, count, epilogue);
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
  const bool is_double = tiles.element_bytes == sizeof(double);
  auto* multiply = is_double ? WithoutFma<double> : WithoutFma<float>;
  if (tiles.fuses()) multiply = is_double ? WithFma<double> : WithFma<float>;
  ParallelFor(CeilDivide(problem.batches, kTinyPerTask), threads, [&](int64_t task, int) {
    const int64_t end = std::min(problem.batches, (task + 1) * kTinyPerTask);
    for (int64_t first = task * kTinyPerTask; first < end; first += kSideBySide)
      multiply(problem, first, std::min(kSideBySide, end - first), epilogue);
  });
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
