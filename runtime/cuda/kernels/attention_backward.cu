// prim::attention_backward. With P for the weights and G for the result's gradient:
//
//   dV = P' G      dS = scale * P * (G V' - rowsum(G * result))      dQ = dS K      dK = dS' Q
//
// A block owns 64 rows of one of the three gradients, and computes the weights that those need
// again. So nothing is added atomically, and every run gives the same bits.

#include "runtime/cuda/kernels/tiles.h"

namespace tenuto::runtime::cuda {
namespace {

constexpr int kOthers = kAttentionBackwardRows;

// What a block knows of each query in its tile.
struct Query {
  Real largest, inverse_sum, row_dot;
};

// Without kOwnsQueries, the block's own rows are keys, and its scores are transposed.
template <bool kOwnsQueries>
class Gradient {
 public:
  TENUTO_DEVICE Gradient(const AttendBackwardArguments& arguments, const HeadMatrices& wanted,
                         int64_t block, Query* queries)
      : arguments_(arguments),
        problem_(arguments.problem),
        wanted_(wanted),
        queries_(queries),
        own_rows_(kOwnsQueries ? problem_.queries : problem_.keys) {
    const int64_t chunks = CeilDivide(wanted.columns, kWidth);
    const int64_t tiles = CeilDivide(own_rows_, kAttentionRows);
    chunk_ = block % chunks;
    first_own_ = block / chunks % tiles * kAttentionRows;
    matrix_ = block / chunks / tiles;
  }

  TENUTO_DEVICE void Run(Real* result) {
    const bool is_causal = problem_.is_causal != 0;
    const int64_t begin = !kOwnsQueries && is_causal ? first_own_ : 0;
    int64_t end = kOwnsQueries ? problem_.keys : problem_.queries;
    if (kOwnsQueries && is_causal) end = Min(end, first_own_ + kAttentionRows);
    for (int64_t head = matrix_ * wanted_.group; head < (matrix_ + 1) * wanted_.group; ++head) {
      for (int64_t first = begin; first < end; first += kOthers)
        AddTile(head, first, end, first == begin);
    }
    const int64_t columns = wanted_.columns, first_column = chunk_ * kWidth;
    result += (((matrix_ * own_rows_) + first_own_) * columns) + first_column;
    totals_.ForEach([&](Real total, int half, int column) {
      const int row = totals_.Row(half);
      if (first_own_ + row < own_rows_ && first_column + column < columns) {
        result[(row * columns) + column] = total;
      }
    });
  }

 private:
  // Two operands whose rows meet in dot products: Q and K, or G and V.
  struct Pair {
    const HeadMatrices &own, &other;
    TileRow *own_tile, *other_tile;
  };

  static TENUTO_DEVICE Pair PairOf(const HeadMatrices& by_query, const HeadMatrices& by_key,
                                   int number) {
    TileRow* const tile = SharedTiles() + (number * (kAttentionRows + kOthers));
    return {kOwnsQueries ? by_query : by_key, kOwnsQueries ? by_key : by_query, tile,
            tile + kAttentionRows};
  }

  TENUTO_DEVICE void AddTile(int64_t head, int64_t first, int64_t end, bool is_first) {
    const bool is_for_values = &wanted_ == &problem_.value;
    const Pair of_scores = PairOf(problem_.query, problem_.key, 0);
    const Pair of_changes = PairOf(arguments_.gradient, problem_.value, 1);
    const auto load_other = [&](const Pair& pair, int64_t chunk) {
      StartLoad<kOthers>(pair.other_tile, pair.other, HeadAddress(pair.other, head), first, end,
                         chunk);
    };
    const auto multiply = [&](const Pair& pair, Fragment<kOthers>& sums) {
#pragma nounroll
      for (int64_t chunk = 0; chunk * kWidth < pair.own.columns; ++chunk) {
        SyncBlock();
        if (is_first || pair.own.columns > kWidth) {
          StartLoad<kAttentionRows>(pair.own_tile, pair.own, HeadAddress(pair.own, head),
                                    first_own_, own_rows_, chunk);
        }
        load_other(pair, chunk);
        FinishLoads();
        AddDotProducts(sums, pair.own_tile, pair.other_tile);
      }
    };
    SyncBlock();
    if (is_first || !kOwnsQueries) DescribeQueries(head, kOwnsQueries ? first_own_ : first);
    SyncBlock();
    Fragment<kOthers> weights, changes;
    multiply(of_scores, weights);
    ToWeights(weights, head, first, end);
    if (!is_for_values) {
      multiply(of_changes, changes);
      ToScoreGradients(weights, changes);
    }
    const Pair last = {of_scores.own, is_for_values ? of_changes.other : of_scores.other, nullptr,
                       of_scores.other_tile};
    if (is_for_values || wanted_.columns > kWidth) {
      SyncBlock();
      load_other(last, chunk_);
      FinishLoads();
    }
    AddWeighted(totals_, weights, last.other_tile);
  }

  TENUTO_DEVICE void DescribeQueries(int64_t head, int64_t first) const {
    if (Thread() >= kAttentionRows) return;
    const int64_t row = (head * problem_.queries) + Min(first + Thread(), problem_.queries - 1);
    const Real* end = Global<Real>(arguments_.forward_result) +
                      (row * (problem_.value.columns + 2)) + problem_.value.columns;
    queries_[Thread()] = {end[0], 1 / end[1], Global<Real>(arguments_.row_dots)[row]};
  }

  TENUTO_DEVICE const Query& QueryAt(int half, int column) const {
    return queries_[kOwnsQueries ? totals_.Row(half) : column];
  }

  TENUTO_DEVICE void ToWeights(Fragment<kOthers>& scores, int64_t head, int64_t first,
                               int64_t end) const {
    const Real scale = *Global<Real>(problem_.scale);
    const int64_t mask = problem_.mask_bytes != 0 ? HeadAddress(problem_.mask, head) : 0;
    scores.ForEach([&](Real& score, int half, int column) {
      const int64_t own = first_own_ + scores.Row(half), other = first + column;
      const int64_t query = kOwnsQueries ? own : other, key = kOwnsQueries ? other : own;
      const bool is_seen =
          own < own_rows_ && other < end && (problem_.is_causal == 0 || key <= query);
      score = is_seen ? score * scale : kHidden;
      if (is_seen && problem_.mask_bytes != 0) {
        score = Masked(score, problem_, mask + (query * problem_.mask.row_stride), key);
      }
      const Query& known = QueryAt(half, column);
      score = score == kHidden ? 0 : Exp(score - known.largest) * known.inverse_sum;
    });
  }

  TENUTO_DEVICE void ToScoreGradients(Fragment<kOthers>& weights,
                                      Fragment<kOthers>& changes) const {
    const Real scale = *Global<Real>(problem_.scale);
    changes.ForEach([&](Real& change, int half, int column) {
      change = scale * (change - QueryAt(half, column).row_dot);
    });
    for (int i = 0; i < kOthers / 2; ++i) {
      Real& weight = weights.numbers[i / 4][i % 4];
      weight = weight == 0 ? 0 : weight * changes.numbers[i / 4][i % 4];
    }
  }

  const AttendBackwardArguments& arguments_;
  const AttentionProblem& problem_;
  const HeadMatrices& wanted_;  // the operand whose gradient this is
  Query* queries_;
  int64_t own_rows_, first_own_, chunk_, matrix_;
  Fragment<kWidth> totals_;
};

}  // namespace

// rowsum(G * result), a warp for each row.
TENUTO_KERNEL(RowDots, AttendBackwardArguments, kBlockThreads) {
  const AttentionProblem& problem = arguments.problem;
  const HeadMatrices& gradient = arguments.gradient;
  const int64_t row = (block * (kBlockThreads / kWarp)) + Warp();
  if (row >= problem.heads * problem.queries) return;
  const int64_t given =
      HeadAddress(gradient, row / problem.queries) + (row % problem.queries * gradient.row_stride);
  const Real* result = Global<Real>(arguments.forward_result) + (row * (gradient.columns + 2));
  Real sum = 0;
#pragma nounroll
  for (int64_t first = 0; first < gradient.columns; first += kWarp) {
    const int64_t i = first + Lane();
    const bool exists = i < gradient.columns;
    const Real a =
        exists ? Element::Widen(*Global<Stored>(given + (i * gradient.column_stride))) : 0;
    const Real b = exists ? result[i] : 0;
    if constexpr (sizeof(Stored) == 2) {
      sum += SumOverLanes(a * b);
    } else {
      // In the order of G V', so that a query which sees one key gets a gradient of exactly 0.
      for (int lane = 0; lane < kWarp; ++lane) sum = Fma(FromLane(a, lane), FromLane(b, lane), sum);
    }
  }
  if (Lane() == 0) Global<Real>(arguments.row_dots)[row] = sum;
}

TENUTO_KERNEL(AttendBackward, AttendBackwardArguments, kAttentionThreads) {
  TENUTO_SHARED Query queries[kAttentionRows];
  const AttentionProblem& problem = arguments.problem;
  Real* result = Global<Real>(arguments.result);
  if (block < arguments.query_blocks) {
    return Gradient<true>(arguments, problem.query, block, queries).Run(result);
  }
  block -= arguments.query_blocks;
  result += problem.heads * problem.queries * problem.query.columns;
  const bool is_for_values = block >= arguments.key_blocks;
  if (is_for_values) {
    block -= arguments.key_blocks;
    result += problem.heads / problem.key.group * problem.keys * problem.key.columns;
  }
  Gradient<false>(arguments, is_for_values ? problem.value : problem.key, block, queries)
      .Run(result);
}

}  // namespace tenuto::runtime::cuda
