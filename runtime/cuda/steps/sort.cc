// Blocks sort tiles, and each later pass merges pairs of runs. A run keeps only its first k.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "runtime/cuda/kernels/arguments.h"
#include "runtime/cuda/kernels/code.h"
#include "runtime/cuda/steps/steps.h"

namespace tenuto::runtime::cuda {
namespace {

Builtin TileKernel() { return {gpu_code::kSort, "SortTiles"}; }
Builtin MergeKernel() { return {gpu_code::kSort, "MergeRuns"}; }

}  // namespace

void Add(const SortStep& step, Run& run) {
  const int64_t rows = run.Size(step.rows), length = run.Size(step.length), k = run.Size(step.k);
  if (rows == 0 || k == 0) return;
  const ir::DType dtype = run.frame().Plan(step.from).dtype;
  const auto entries = [&](int64_t span) {
    return rows * CeilDivide(length, span) * std::min(span, k);
  };
  int64_t most_entries = 0;
  for (int64_t span = kSortTile; span < length; span *= 2) {
    most_entries = std::max(most_entries, entries(span));
  }
  const auto scratch = [&](int64_t least_length) {
    return length > least_length ? run.Scratch(most_entries * kSortEntryBytes) : 0;
  };
  int64_t sorted = scratch(kSortTile), spare = scratch(2 * kSortTile);
  const auto runs = [&](int64_t span, int64_t address) -> SortedRuns {
    return {span >= length ? run.AddressOf(step.to) : address, span, length, k};
  };

  const auto tile = static_cast<int64_t>(std::bit_ceil<uint64_t>(std::min(length, kSortTile)));
  const int64_t tiles = rows * CeilDivide(length, tile);
  const int64_t tiles_per_block = std::max<int64_t>(int64_t{2} * kBlockThreads / tile, 1);
  const ir::Bits infinity =
      ir::IsFloat(dtype) ? ir::FromDouble(std::numeric_limits<double>::infinity(), dtype) : 0;
  run.Add(TileKernel(), SortTilesArguments{.blocks = CeilDivide(tiles, tiles_per_block),
                                           .from = run.AddressOf(step.from),
                                           .element_bytes = ir::ByteSize(dtype),
                                           .is_signed = ir::IsUnsigned(dtype) ? 0 : 1,
                                           .infinity = infinity,
                                           .flip = step.descending ? UINT64_MAX : 0,
                                           .tiles = tiles,
                                           .tiles_per_block = tiles_per_block,
                                           .to = runs(tile, sorted)});
  for (int64_t span = kSortTile; span < length; span *= 2, std::swap(sorted, spare)) {
    run.Add(MergeKernel(), MergeRunsArguments{BlocksFor(entries(span)), entries(span),
                                              runs(span, sorted), runs(2 * span, spare)});
  }
}

std::vector<Builtin> KernelsOf(const SortStep& /*step*/, const Program& /*program*/) {
  return {TileKernel(), MergeKernel()};
}

}  // namespace tenuto::runtime::cuda
