// Chooses, from the sizes, how a generated kernel's work is shared among threads and blocks.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/cuda/steps/steps.h"

namespace tenuto::runtime::cuda {
namespace {

using Layout = GridStep::Layout;

// With work to spare, a thread takes this many items, over which it spreads its first steps.
constexpr int64_t kItemsPerThread = 4;
// Where a thread's rows share loads, such as of a bias, it gets that many sooner.
constexpr int64_t kFewestBlocksWithReuse = 32;
// A kernel numbers its threads in 32 bits.
constexpr int64_t kMostBlocks = int64_t{1} << 21;
// Eight 16-byte accesses fill a line of the cache.
constexpr int64_t kNeighbours = 8;
// Blocks share a row only if each thread is left with this many iterations.
constexpr int64_t kLeastIterationsPerSplit = 8;

int64_t PowerAbove(int64_t n) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(n, 1))));
}

class Shape {
 public:
  Shape(const GridStep::Part& part, const Run& run)
      : part_(part),
        gpu_(run.gpu()),
        rows_(run.Size(part.is_wanted) * run.Size(part.lines) * run.Size(part.columns)),
        items_(part.layout == Layout::kRows || rows_ == 0
                   ? rows_
                   : run.Size(part.lines) * CeilDivide(run.Size(part.columns), part.lanes)),
        iterations_(part.layout == Layout::kRows ? CeilDivide(run.Size(part.length), part.lanes)
                                                 : run.Size(part.length)) {}

  int64_t rows() const { return rows_; }

  // A long row that is kept in shared memory leaves room for few blocks, so they had best be large.
  bool WantsLargeBlocks() const {
    return part_.cached_bytes > 0 && iterations_ > int64_t{8} * kBlockThreads;
  }

  PartWords Choose(int64_t threads) const {
    if (rows_ == 0) return {};
    const int64_t team = Team(threads), item_blocks = CeilDivide(items_, threads / team);
    PartWords words = {.team_log2 = std::countr_zero<uint64_t>(team), .splits = 1};
    if (part_.split_results > 0 && item_blocks < 2 * gpu_.multiprocessors()) {
      words.splits = std::clamp<int64_t>(iterations_ / (team * kLeastIterationsPerSplit), 1,
                                         gpu_.resident_threads() / threads / item_blocks);
    }
    const int64_t fewest =
        part_.reuses_loads ? kFewestBlocksWithReuse : gpu_.resident_threads() / threads;
    const bool is_short = CeilDivide(iterations_, team) <= 2 * kItemsPerThread;
    const int64_t spread = is_short || part_.cached_bytes > 0 ? kItemsPerThread : 1;
    words.blocks = words.splits > 1 ? item_blocks * words.splits
                                    : std::clamp(CeilDivide(item_blocks, spread),
                                                 std::min(item_blocks, fewest), kMostBlocks);
    if (part_.cached_bytes > 0) {
      words.cache_slots = std::min(CeilDivide(iterations_, team),
                                   MostCacheBytes(gpu_) / (threads * part_.cached_bytes));
    }
    return words;
  }

 private:
  int64_t Team(int64_t threads) const {
    if (part_.layout == Layout::kElements || part_.is_serial) return 1;
    int64_t team = 1, most = 0;
    if (part_.layout == Layout::kRows) {
      most = std::min(PowerAbove(iterations_), threads);
      // A warp needs no barrier, but a larger team leaves each thread less to keep.
      team = std::max(PowerAbove(iterations_ / kItemsPerThread), kNeighbours);
      team = std::min({team, most, part_.cached_bytes > 0 ? most : kWarp});
    } else {
      most = std::min(PowerAbove(iterations_ / kItemsPerThread),
                      threads / std::min(PowerAbove(items_), kNeighbours));
    }
    while (team < most && items_ * team < gpu_.resident_threads() / 4) team *= 2;
    return team;
  }

  const GridStep::Part& part_;
  const Gpu& gpu_;
  int64_t rows_;
  int64_t items_;       // that a team takes at once: a row, or some neighbouring rows
  int64_t iterations_;  // of one item, if one thread took it
};

}  // namespace

// Two blocks with this much fit a multiprocessor of the larger cards.
int64_t MostCacheBytes(const Gpu& gpu) {
  return std::min<int64_t>(gpu.shared_bytes() - kExchangeBytes, 104 << 10);
}

void Add(const GridStep& step, CUfunction function, Run& run) {
  const bool is_large = step.parts.size() == 1 && Shape(step.parts[0], run).WantsLargeBlocks();
  const int64_t threads = is_large ? kMaxBlockThreads : kBlockThreads;
  std::vector<int64_t>& words = run.words();
  const size_t first_word = words.size();
  words.push_back(0);
  int64_t blocks = 0, shared_bytes = 0, tickets = 0;
  for (const GridStep::Part& part : step.parts) {
    const Shape shape(part, run);
    PartWords own = shape.Choose(threads);
    own.first_block = blocks;
    blocks += own.blocks;
    shared_bytes = std::max(shared_bytes, own.cache_slots * threads * part.cached_bytes);
    if (own.splits > 1) {
      // Where memory is misaligned, threads take one row at a time, and so need more tickets.
      const int64_t needed = CeilDivide(shape.rows(), threads >> own.team_log2);
      if (tickets + needed > kTickets) own.splits = 1;
      own.tickets = static_cast<int64_t>(run.stream().tickets + (tickets * sizeof(uint32_t)));
      tickets += needed;
      own.partials =
          run.Scratch(shape.rows() * own.splits * part.split_results * int64_t{sizeof(int64_t)});
    }
    words.insert(words.end(), {own.first_block, own.blocks, own.team_log2, own.splits,
                               own.cache_slots, own.partials, own.tickets});
    for (const BufferId id : part.call.buffers) words.push_back(run.AddressOf(id));
    for (const Register size : part.call.sizes) words.push_back(run.Size(size));
    for (const int32_t i : part.call.scalars) {
      words.push_back(static_cast<int64_t>(run.frame().arguments->scalars[i]));
    }
    for (const int32_t site : part.call.faults) words.push_back(run.AddressOfFault(site));
  }
  if (blocks == 0) return words.resize(first_word);
  words[first_word] = blocks;
  run.Add(function, threads, shared_bytes, first_word);
}

}  // namespace tenuto::runtime::cuda
