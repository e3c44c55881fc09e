// An online softmax. Each block of keys gives a piece: for each query, its largest score there, the
// sum of its weights and their product with the values. The pieces are joined in order of their
// keys, whichever threads made them.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/cpu/attention/attention.h"
#include "runtime/cpu/attention/scores.h"
#include "runtime/host/allocator.h"
#include "runtime/host/thread_pool.h"

namespace tenuto::runtime {
namespace {

// With so few rows the keys and values are the cost, and small blocks of them stay in the L1 cache.
constexpr int64_t kFewRows = 16;
constexpr int64_t kKeysForFewRows = 128, kScoreRowBytes = 2 << 10;

template <typename Real>
class Forward {
 public:
  Forward(const AttentionProblem& problem, std::byte* result)
      : problem_(problem),
        result_(reinterpret_cast<Real*>(result)),
        width_(problem.value_width),
        group_(std::gcd(problem.heads, std::gcd(SharedBy(problem.key, problem.key_group),
                                                SharedBy(problem.value, problem.value_group)))),
        rows_(group_ * problem.queries, 6, MostRows()),
        block_keys_(group_ * problem.queries <= kFewRows ? kKeysForFewRows
                                                         : kScoreRowBytes / sizeof(Real)),
        key_blocks_(CeilDivide(problem.keys, block_keys_)) {}

  void Run(int threads) const {
    threads = UsefulThreads(problem_.work(), threads);
    const int64_t tasks = problem_.heads / group_ * rows_.parts();
    const int64_t piece_elements = rows_.longest() * (width_ + 2);
    const int64_t most_keys = std::min(block_keys_, problem_.keys);
    const bool splits_keys = threads > 1 && key_blocks_ > 1 && tasks < threads * kTasksPerThread;
    const HostBlock pieces((splits_keys ? tasks * key_blocks_ : threads) * piece_elements *
                           sizeof(Real));
    const auto piece = [&](int64_t i) {
      return reinterpret_cast<Real*>(pieces.data()) + (i * piece_elements);
    };
    Carver counter;
    const ScoreBlock measured(problem_, rows_.longest(), most_keys, counter);
    const HostBlock memory(threads * counter.used());

    const auto run = [&](int64_t task, int thread) {
      Carver own(memory.data() + (thread * counter.used()));
      ScoreBlock scores(problem_, rows_.longest(), most_keys, own);
      const QueryRows queries = QueriesOf(splits_keys ? task / key_blocks_ : task);
      scores.SetQueries(queries);
      if (splits_keys)
        return ComputePiece(scores, queries.rows.size, task % key_blocks_, piece(task));
      JoinPieces(queries, [&](int64_t block) {
        ComputePiece(scores, queries.rows.size, block, piece(thread));
        return piece(thread);
      });
    };
    ParallelFor(splits_keys ? tasks * key_blocks_ : tasks, threads, run);
    for (int64_t task = 0; splits_keys && task < tasks; ++task) {
      JoinPieces(QueriesOf(task),
                 [&](int64_t block) { return piece((task * key_blocks_) + block); });
    }
  }

 private:
  static constexpr Real kLowest = std::numeric_limits<Real>::lowest();

  // Heads that the user has repeated with a view are shared just as grouped ones are.
  static int64_t SharedBy(const MatrixView& operand, int64_t group) {
    return group * operand.batch.repeats();
  }

  // It depends on the sizes alone, since a hidden value that is not finite can spoil its block.
  int64_t MostRows() const {
    constexpr int64_t kEnoughTasks = 16;
    const bool is_large = problem_.heads * problem_.queries >= kEnoughTasks * kMaxQueryRows;
    return is_large ? kMaxQueryRows : kMaxQueryRows / 2;
  }

  // The last queries go first, as causality leaves them the most work.
  QueryRows QueriesOf(int64_t task) const {
    return {task / rows_.parts() * group_, group_,
            rows_[rows_.parts() - 1 - (task % rows_.parts())]};
  }

  // A piece has the largest scores, then the sums, and then the rows of the product. A sum of 0
  // means that the row sees none of these keys.
  void ComputePiece(ScoreBlock& scores, int64_t rows, int64_t block, Real* piece) const {
    Real *const sums = piece + rows, *const product = sums + rows;
    const int64_t first = block * block_keys_;
    const int64_t keys = scores.SetKeys({first, std::min(block_keys_, problem_.keys - first)});
    if (keys == 0) {
      std::fill_n(sums, rows, 0);
      return;
    }
    std::fill_n(piece, rows, kLowest);
    scores.ComputeWeights(reinterpret_cast<std::byte*>(piece), reinterpret_cast<std::byte*>(sums));
    Multiply(*problem_.tiles, scores.weights(), scores.values(), rows, keys, width_,
             [&](const MatmulBlock& part) {
               for (int64_t row = 0; row < part.rows; ++row) {
                 std::copy_n(reinterpret_cast<const Real*>(part.data) + (row * part.row_stride),
                             part.columns, product + ((part.row + row) * width_) + part.column);
               }
             });
  }

  void JoinPieces(const QueryRows& queries, const auto& piece_of) const {
    const int64_t rows = queries.rows.size;
    Real* totals[kMaxQueryRows];
    for (int64_t row = 0; row < rows; ++row) {
      totals[row] = result_ + (((queries.head(row) * problem_.queries) + queries.position(row)) *
                               (width_ + 2));
      totals[row][width_ + 1] = 0;
    }
    for (int64_t block = 0; block < key_blocks_; ++block) {
      const Real* const piece = piece_of(block);
      for (int64_t row = 0; row < rows; ++row) {
        const Real sum = piece[rows + row];
        if (sum != 0) Join(totals[row], piece + (2 * rows) + (row * width_), piece[row], sum);
      }
    }
    for (int64_t row = 0; row < rows; ++row) Finish(totals[row]);
  }

  // `total` is a row of the result, which ends in the largest score and the sum so far.
  void Join(Real* __restrict total, const Real* __restrict product, Real largest, Real sum) const {
    Real &total_largest = total[width_], &total_sum = total[width_ + 1];
    if (total_sum == 0) {
      std::copy_n(product, width_, total);
      total_largest = largest;
      total_sum = sum;
      return;
    }
    const Real smaller = std::exp(-std::abs(largest - total_largest));
    const Real old_share = largest > total_largest ? smaller : 1;
    const Real new_share = largest > total_largest ? 1 : smaller;
    for (int64_t i = 0, width = width_; i < width; ++i)
      total[i] = (total[i] * old_share) + (product[i] * new_share);
    total_largest = std::max(total_largest, largest);
    total_sum = (total_sum * old_share) + (sum * new_share);
  }

  void Finish(Real* total) const {
    if (total[width_ + 1] == 0) {
      std::fill_n(total, width_ + 1, 0);
      total[width_ + 1] = 1;
      return;
    }
    const Real inverse = 1 / total[width_ + 1];
    for (int64_t i = 0, width = width_; i < width; ++i) total[i] *= inverse;
  }

  const AttentionProblem& problem_;
  Real* const result_;
  const int64_t width_;  // of the values
  const int64_t group_;  // the heads that share both keys and values
  const Partition rows_;
  const int64_t block_keys_, key_blocks_;
};

}  // namespace

void RunAttention(const AttentionProblem& problem, std::byte* result, int threads) {
  if (problem.heads == 0 || problem.queries == 0) return;
  if (problem.dtype == kFloat64) return Forward<double>(problem, result).Run(threads);
  Forward<float>(problem, result).Run(threads);
}

}  // namespace tenuto::runtime
