// Computes the weights again, a block at a time. With P for the weights before they are divided by
// their sum, and G for the result's gradient divided by that sum:
//
//   dV = P' G      dS = scale * P * (G V' - rowsum(G * result))      dQ = dS K      dK = dS' Q

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/cpu/attention/attention.h"
#include "runtime/cpu/attention/scores.h"
#include "runtime/host/allocator.h"
#include "runtime/host/thread_pool.h"

namespace tenuto::runtime {
namespace {

constexpr int64_t kBlockKeys = 192;

Matrix Transposed(const Matrix& m) { return {m.data, m.column_stride, m.row_stride}; }

// Some heads, and the blocks of their queries and keys that one task takes together.
struct Share {
  Range heads, query_blocks, key_blocks;
  bool for_queries, for_keys;  // which gradients it adds to. The values go with the keys.
};

template <typename Real>
class Worker {
 public:
  Worker(const AttentionProblem& problem, const std::byte* forward_result,
         const MatrixView& gradient, std::byte* result, Carver& memory)
      : problem_(problem),
        forward_(reinterpret_cast<const Real*>(forward_result)),
        gradient_(gradient),
        of_queries_(reinterpret_cast<Real*>(result)),
        of_keys_(of_queries_ + (problem.heads * problem.queries * problem.width)),
        of_values_(of_keys_ + (problem.heads / problem.key_group * problem.keys * problem.width)),
        most_rows_(std::min(kMaxQueryRows, problem.queries)),
        scores_(problem, most_rows_, std::min(kBlockKeys, problem.keys), memory),
        scaled_(memory.Take(most_rows_ * problem.value_width * sizeof(Real))),
        of_scores_(memory.Take(most_rows_ * scores_.weights().row_stride)) {}

  void Run(const Share& share) {
    for (int64_t head = share.heads.first; head < End(share.heads); ++head) {
      for (int64_t i = share.query_blocks.first; i < End(share.query_blocks); ++i) {
        const Range rows = Block(i, kMaxQueryRows, problem_.queries);
        scores_.SetQueries({head, 1, rows});
        bool is_prepared = false;
        for (int64_t j = share.key_blocks.first; j < End(share.key_blocks); ++j) {
          Range keys = Block(j, kBlockKeys, problem_.keys);
          keys.size = scores_.SetKeys(keys);
          if (keys.size == 0) continue;
          if (!std::exchange(is_prepared, true)) Prepare(head, rows);
          AddBlock(share, head, rows, keys);
        }
      }
    }
  }

 private:
  static int64_t End(Range range) { return range.first + range.size; }
  static Range Block(int64_t i, int64_t size, int64_t extent) {
    return {i * size, std::min(size, extent - (i * size))};
  }

  // Finds G, and the two numbers that each row needs.
  void Prepare(int64_t head, Range rows) {
    const int64_t width = problem_.value_width, stride = gradient_.rows.stride(),
                  step = gradient_.columns.stride();
    const std::byte* const given =
        gradient_.data + gradient_.batch.Offset(head) + (rows.first * stride);
    const WidenArguments widening = {given, stride, step, rows.size, width, scaled_};
    if (problem_.widen != nullptr && width > 0) problem_.widen(&widening);
    for (int64_t row = 0; row < rows.size; ++row) {
      const Real* const result =
          forward_ + (((head * problem_.queries) + rows.first + row) * (width + 2));
      Real* const scaled = reinterpret_cast<Real*>(scaled_) + (row * width);
      for (int64_t i = 0; problem_.widen == nullptr && i < width; ++i) {
        scaled[i] = *reinterpret_cast<const Real*>(given + (row * stride) + (i * step));
      }
      const Real inverse = 1 / result[width + 1];
      for (int64_t i = 0; i < width; ++i) scaled[i] *= inverse;
      largest_[row] = result[width];
    }
    FindExpected(forward_ + (((head * problem_.queries) + rows.first) * (width + 2)), rows.size);
  }

  // rowsum(G * result), as the diagonal of a product. Where one key has all the weight, the result
  // is its value, and summing as G V' does makes the two cancel exactly.
  void FindExpected(const Real* results, int64_t rows) {
    constexpr int64_t kRowsAtOnce = 16, kBytes = sizeof(Real);
    const int64_t width = problem_.value_width;
    const Matrix scaled = {scaled_, width * kBytes, kBytes};
    const Matrix by_column = {reinterpret_cast<const std::byte*>(results), kBytes,
                              (width + 2) * kBytes};
    for (int64_t first = 0; first < rows; first += kRowsAtOnce) {
      const int64_t count = std::min(kRowsAtOnce, rows - first);
      const auto take_diagonal = [&](const MatmulBlock& part) {
        const auto* sums = reinterpret_cast<const Real*>(part.data);
        const int64_t end = std::min(part.row + part.rows, part.column + part.columns);
        for (int64_t i = std::max(part.row, part.column); i < end; ++i) {
          expected_[first + i] = sums[((i - part.row) * part.row_stride) + i - part.column];
        }
      };
      Multiply(*problem_.tiles, scaled.From(first, 0), by_column.From(0, first), count, width,
               count, take_diagonal);
    }
  }

  void AddBlock(const Share& share, int64_t head, Range rows, Range keys) {
    Real largest[kMaxQueryRows], sums[kMaxQueryRows];
    std::copy_n(largest_, rows.size, largest);
    scores_.ComputeWeights(reinterpret_cast<std::byte*>(largest),
                           reinterpret_cast<std::byte*>(sums));
    scores_.MultiplyByValues(scaled_, of_scores_);
    const Matrix weights = scores_.weights();
    const Matrix of_scores = {of_scores_, weights.row_stride, sizeof(Real)};
    const auto scale = static_cast<Real>(problem_.scale);
    for (int64_t row = 0; row < rows.size; ++row) {
      const auto* __restrict weight = reinterpret_cast<const Real*>(weights.From(row, 0).data);
      auto* __restrict change = reinterpret_cast<Real*>(of_scores_ + (row * weights.row_stride));
      const Real expected = expected_[row];
      for (int64_t i = 0; i < keys.size; ++i)
        change[i] = weight[i] * (change[i] - expected) * scale;
    }
    const int64_t width = problem_.width, value_width = problem_.value_width;
    if (share.for_queries) {
      AddProduct(of_scores, scores_.keys(), rows.size, keys.size, width,
                 of_queries_ + (((head * problem_.queries) + rows.first) * width));
    }
    if (!share.for_keys) return;
    const auto first_row = [&](int64_t group) {
      return (head / group * problem_.keys) + keys.first;
    };
    AddProduct(Transposed(of_scores), scores_.queries(), keys.size, rows.size, width,
               of_keys_ + (first_row(problem_.key_group) * width));
    AddProduct(Transposed(weights), {scaled_, value_width * int64_t{sizeof(Real)}, sizeof(Real)},
               keys.size, rows.size, value_width,
               of_values_ + (first_row(problem_.value_group) * value_width));
  }

  void AddProduct(const Matrix& a, const Matrix& b, int64_t rows, int64_t depth, int64_t columns,
                  Real* to) const {
    Multiply(*problem_.tiles, a, b, rows, depth, columns, [&](const MatmulBlock& part) {
      for (int64_t row = 0; row < part.rows; ++row) {
        const Real* __restrict from =
            reinterpret_cast<const Real*>(part.data) + (row * part.row_stride);
        Real* __restrict total = to + ((part.row + row) * columns) + part.column;
        for (int64_t i = 0, count = part.columns; i < count; ++i) total[i] += from[i];
      }
    });
  }

  const AttentionProblem& problem_;
  const Real* const forward_;
  const MatrixView& gradient_;
  Real *const of_queries_, *const of_keys_, *const of_values_;
  const int64_t most_rows_;
  ScoreBlock scores_;
  std::byte *const scaled_, *const of_scores_;  // G and dS
  Real largest_[kMaxQueryRows], expected_[kMaxQueryRows];
};

// A task owns the rows that it adds to, and takes the blocks in one order. With enough heads it has
// all the gradients of some. Otherwise it has one block of either the queries or the keys, which
// computes the weights twice but gives the same bits.
template <typename Real>
void Run(const AttentionProblem& problem, const std::byte* forward_result,
         const MatrixView& gradient, std::byte* result, int threads) {
  threads = UsefulThreads(2.5 * problem.work(), threads);
  const int64_t group = std::lcm(problem.key_group, problem.value_group),
                groups = problem.heads / group;
  const Range query_blocks = {0, CeilDivide(problem.queries, kMaxQueryRows)};
  const Range key_blocks = {0, CeilDivide(problem.keys, kBlockKeys)};
  const bool by_heads = 7 * groups >= 5 * CeilDivide(groups, threads) * threads;
  const int64_t key_tasks = groups * key_blocks.size;
  const auto share = [&](int64_t task) -> Share {
    if (by_heads) return {{task * group, group}, query_blocks, key_blocks, true, true};
    if (task < key_tasks) {
      return {{task / key_blocks.size * group, group},
              query_blocks,
              {task % key_blocks.size, 1},
              false,
              true};
    }
    task -= key_tasks;
    return {{task / query_blocks.size, 1}, {task % query_blocks.size, 1}, key_blocks, true, false};
  };
  Carver counter;
  const Worker<Real> measured(problem, forward_result, gradient, result, counter);
  const HostBlock memory(threads * counter.used());
  ParallelFor(by_heads ? groups : key_tasks + (problem.heads * query_blocks.size), threads,
              [&](int64_t task, int thread) {
                Carver own(memory.data() + (thread * counter.used()));
                Worker<Real>(problem, forward_result, gradient, result, own).Run(share(task));
              });
}

}  // namespace

void RunAttentionBackward(const AttentionProblem& problem, const std::byte* forward_result,
                          const MatrixView& gradient, std::byte* result, int threads) {
  if (problem.heads == 0 || problem.queries == 0 || problem.keys == 0) return;
  const auto run = problem.dtype == kFloat64 ? Run<double> : Run<float>;
  run(problem, forward_result, gradient, result, threads);
}

}  // namespace tenuto::runtime
