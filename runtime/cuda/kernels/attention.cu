// prim::attention, with an online softmax. A block takes 64 rows through the keys, a tile at a
// time. Those rows are the queries of all the heads that share their keys and values: row r is at
// position r / group of head r % group. So a step of decoding reads the cache once.

#include "runtime/cuda/kernels/tiles.h"

namespace tenuto::runtime::cuda {
namespace {

constexpr int kKeys = AttentionKeys(sizeof(Stored));

// What a block knows of one of its rows.
struct Row {
  int64_t query, mask;  // addresses
  int64_t key_end;      // it sees the keys before this one
  Real* result;
};

class Attention {
 public:
  TENUTO_DEVICE Attention(const AttendArguments& arguments, int64_t block, Row* rows)
      : arguments_(arguments),
        problem_(arguments.problem),
        rows_(rows),
        unit_(block / arguments.splits),
        split_(block - (unit_ * arguments.splits)),
        chunk_(unit_ % arguments.chunks) {
    const int64_t tile = unit_ / arguments.chunks, all_rows = arguments.group * problem_.queries;
    // The last queries go first, as causality leaves them the most work.
    const int64_t first_row =
        (arguments.row_tiles - 1 - (tile % arguments.row_tiles)) * kAttentionRows;
    first_head_ = tile / arguments.row_tiles * arguments.group;
    row_count_ = static_cast<int>(Min<int64_t>(all_rows - first_row, kAttentionRows));
    if (Thread() < kAttentionRows)
      rows[Thread()] = Describe(first_row + Min(Thread(), row_count_ - 1));
    SyncBlock();
  }

  TENUTO_DEVICE void Run() {
    const int64_t keys = HeadAddress(problem_.key, first_head_);
    const int64_t values = HeadAddress(problem_.value, first_head_);
    const int64_t begin = split_ * arguments_.tiles_per_split * kKeys;
    const int64_t end =
        Min(begin + (arguments_.tiles_per_split * kKeys), rows_[row_count_ - 1].key_end);
    const int chunks = Max(static_cast<int>(CeilDivide(problem_.key.columns, kWidth)), 1);
    TileRow *const query_tile = SharedTiles(), *const key_tile = query_tile + kAttentionRows,
                   *const value_tile = key_tile + kKeys;
    const bool has_rows = Warp() * kWarpRows < row_count_;
    for (int64_t first = begin; first < end; first += kKeys) {
      Fragment<kKeys> scores;
#pragma nounroll
      for (int chunk = 0; chunk < chunks; ++chunk) {
        SyncBlock();
        if (first == begin || chunks > 1) {
          StartLoad<kAttentionRows>(query_tile, problem_.query, row_count_, chunk,
                                    [&](int row) { return rows_[row].query; });
        }
        StartLoad<kKeys>(key_tile, problem_.key, keys, first, end, chunk);
        if (chunk == chunks - 1) {
          StartLoad<kKeys>(value_tile, problem_.value, values, first, end, chunk_);
          FinishLoads<1>();
        } else {
          FinishLoads();
        }
        if (has_rows) AddDotProducts(scores, query_tile, key_tile);
      }
      if (has_rows) ToWeights(scores, first);
      FinishLoads();
      if (has_rows) AddWeighted(totals_, scores, value_tile);
    }
    for (Real& sum : sums_) sum = SumOverLanes<4>(sum);
    arguments_.splits == 1 ? WriteResult() : JoinSplits();
  }

 private:
  TENUTO_DEVICE Row Describe(int64_t row) const {
    const int64_t position = row / arguments_.group, head = first_head_ + (row % arguments_.group);
    return {HeadAddress(problem_.query, head) + (position * problem_.query.row_stride),
            problem_.mask_bytes == 0
                ? 0
                : HeadAddress(problem_.mask, head) + (position * problem_.mask.row_stride),
            problem_.is_causal != 0 ? Min(position + 1, problem_.keys) : problem_.keys,
            Global<Real>(arguments_.result) +
                (((head * problem_.queries) + position) * (problem_.value.columns + 2))};
  }

  // Also rescales what the earlier keys gave, to the new largest score.
  TENUTO_DEVICE void ToWeights(Fragment<kKeys>& scores, int64_t first_key) {
    const Real scale = *Global<Real>(problem_.scale);
    int visible[2];
    for (int half = 0; half < 2; ++half) {
      const int64_t left = rows_[scores.Row(half)].key_end - first_key;
      visible[half] = static_cast<int>(Max<int64_t>(Min<int64_t>(left, kKeys), 0));
    }
    scores.ForEach([&](Real& score, int half, int column) {
      score = column < visible[half] ? score * scale : kHidden;
    });
    if (problem_.mask_bytes != 0) {
      scores.ForEach([&](Real& score, int half, int column) {
        if (column >= visible[half]) return;
        score = Masked(score, problem_, rows_[scores.Row(half)].mask, first_key + column);
      });
    }
    Real largest[2] = {largest_[0], largest_[1]}, shrink[2];
    scores.ForEach([&](Real score, int half, int) { largest[half] = Max(largest[half], score); });
    for (int half = 0; half < 2; ++half) {
      largest[half] = OverLanes<4>(largest[half], [](Real a, Real b) { return Max(a, b); });
      shrink[half] = Exp(largest_[half] - largest[half]);
      largest_[half] = largest[half];
      sums_[half] *= shrink[half];
    }
    scores.ForEach([&](Real& score, int half, int) {
      score = Exp(score - largest[half]);
      sums_[half] += score;
    });
    totals_.ForEach([&](Real& total, int half, int) { total *= shrink[half]; });
  }

  TENUTO_DEVICE int Columns() const {
    return static_cast<int>(Min<int64_t>(problem_.value.columns - (chunk_ * kWidth), kWidth));
  }

  // A row that sees no key is zeros, and then a 1.
  TENUTO_DEVICE void WriteEnd(int row, Real largest, Real sum) const {
    Real* const end = rows_[row].result + problem_.value.columns;
    end[0] = sum == 0 ? 0 : largest;
    end[1] = sum == 0 ? 1 : sum;
  }

  TENUTO_DEVICE void WriteResult() {
    Real inverse[2], *result[2];
    int columns[2];
    for (int half = 0; half < 2; ++half) {
      const int row = totals_.Row(half);
      inverse[half] = 1 / sums_[half];
      result[half] = rows_[row].result + (chunk_ * kWidth);
      columns[half] = row < row_count_ ? Columns() : 0;
      if (row < row_count_ && chunk_ == 0 && Lane() % 4 == 0)
        WriteEnd(row, largest_[half], sums_[half]);
    }
    totals_.ForEach([&](Real total, int half, int column) {
      if (column < columns[half])
        result[half][column] = sums_[half] == 0 ? 0 : total * inverse[half];
    });
  }

  // Each block leaves its totals, largest scores and sums. The last joins them in the keys' order.
  TENUTO_DEVICE void JoinSplits() {
    using Piece = Real[kAttentionRows][kWidth + 2];
    const int splits = static_cast<int>(arguments_.splits);
    Piece* const pieces = Global<Piece>(arguments_.partials) + (unit_ * splits);
    Piece& own = pieces[split_];
    totals_.ForEach([&](Real total, int half, int column) {
      if (totals_.Row(half) < row_count_) own[totals_.Row(half)][column] = total;
    });
    for (int half = 0; half < 2 && Lane() % 4 == 0; ++half) {
      own[totals_.Row(half)][kWidth] = largest_[half];
      own[totals_.Row(half)][kWidth + 1] = sums_[half];
    }
    if (!IsLastBlock(Global<unsigned>(arguments_.tickets) + unit_, splits)) return;

    // A warp takes a row. Each lane has one split's share, and then some of the columns.
    const volatile Piece* const all = pieces;
#pragma nounroll
    for (int row = Warp(); row < row_count_; row += kAttentionThreads / kWarp) {
      const Real own_largest = Lane() < splits ? all[Lane()][row][kWidth] : kLowest;
      const Real own_sum = Lane() < splits ? all[Lane()][row][kWidth + 1] : 0;
      const Real largest = OverLanes(own_largest, [](Real a, Real b) { return Max(a, b); });
      const Real share = Exp(own_largest - largest), sum = SumOverLanes(share * own_sum);
      Real totals[kWidth / kWarp] = {};
      // Several splits at a time, so that their loads wait together.
      constexpr int kAtOnce = 8;
#pragma nounroll
      for (int first = 0; first < splits; first += kAtOnce) {
#pragma unroll
        for (int split = first; split < first + kAtOnce; ++split) {
          const Real weight = FromLane(share, split);
          for (int i = 0; i < kWidth / kWarp; ++i) {
            const Real total = all[Min(split, splits - 1)][row][(i * kWarp) + Lane()];
            totals[i] = split < splits ? Fma(weight, total, totals[i]) : totals[i];
          }
        }
      }
      for (int i = 0; i < kWidth / kWarp; ++i) {
        const int column = (i * kWarp) + Lane();
        if (column < Columns())
          rows_[row].result[(chunk_ * kWidth) + column] = sum == 0 ? 0 : totals[i] / sum;
      }
      if (chunk_ == 0 && Lane() == 0) WriteEnd(row, largest, sum);
    }
  }

  const AttendArguments& arguments_;
  const AttentionProblem& problem_;
  const Row* rows_;
  int64_t unit_, split_, chunk_, first_head_;
  int row_count_;
  // For the thread's two rows. Each of their four lanes has a part of the sums until the end.
  Real largest_[2] = {kLowest, kLowest}, sums_[2] = {};
  Fragment<kWidth> totals_;
};

}  // namespace

TENUTO_KERNEL(Attend, AttendArguments, kAttentionThreads) {
  TENUTO_SHARED Row rows[kAttentionRows];
  Attention(arguments, block, rows).Run();
}

}  // namespace tenuto::runtime::cuda
