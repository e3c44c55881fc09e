// prim::argsort. Elements become unsigned keys in the wanted order, and equal keys go by their
// indices, so no two entries tie and any network of comparisons is stable.

#include "runtime/cuda/kernels/arguments.h"
#include "runtime/cuda/kernels/threads.h"

namespace tenuto::runtime::cuda {
namespace {

struct alignas(kSortEntryBytes) Entry {
  uint64_t key;
  int64_t index;
};

TENUTO_DEVICE bool Precedes(Entry a, Entry b) {
  return a.key < b.key || (a.key == b.key && a.index < b.index);
}

// The two zeros are equal, and so are all NaNs, which are the largest.
TENUTO_DEVICE uint64_t KeyOf(const SortTilesArguments& arguments, int64_t position) {
  const int64_t bytes = arguments.element_bytes, address = arguments.from + (position * bytes);
  uint64_t bits = 0;
  if (bytes == 1) bits = *Global<uint8_t>(address);
  if (bytes == 2) bits = *Global<uint16_t>(address);
  if (bytes == 4) bits = *Global<uint32_t>(address);
  if (bytes == 8) bits = *Global<uint64_t>(address);
  const uint64_t sign = arguments.is_signed != 0 ? uint64_t{1} << ((8 * bytes) - 1) : 0;
  if (arguments.infinity == 0) return bits ^ sign ^ arguments.flip;
  const uint64_t magnitude = bits & (sign - 1);
  const uint64_t number = (bits & sign) != 0 ? sign - magnitude : sign + magnitude;
  return (magnitude > arguments.infinity ? sign + arguments.infinity + 1 : number) ^ arguments.flip;
}

TENUTO_DEVICE int64_t RunsPerRow(const SortedRuns& runs) {
  return CeilDivide(runs.length, runs.span);
}
TENUTO_DEVICE int64_t Room(const SortedRuns& runs) { return Min(runs.span, runs.k); }
// Of the run with that number in its row. One past the end has none.
TENUTO_DEVICE int64_t Count(const SortedRuns& runs, int64_t run) {
  return Min(Room(runs), runs.length - (run * runs.span));
}

// `run` counts through all the rows.
TENUTO_DEVICE void Put(const SortedRuns& runs, int64_t run, int64_t rank, Entry entry) {
  if (rank >= Room(runs)) return;
  const int64_t place = (run * Room(runs)) + rank;
  if (runs.span >= runs.length) {
    Global<int64_t>(runs.first)[place] = entry.index;
  } else {
    Global<Entry>(runs.first)[place] = entry;
  }
}

}  // namespace

// A bitonic network in shared memory. What fills up a tile sorts last.
TENUTO_KERNEL(SortTiles, SortTilesArguments, kBlockThreads) {
  TENUTO_SHARED Entry entries[kSortTile];
  const SortedRuns& runs = arguments.to;
  const int span = static_cast<int>(runs.span), shift = __builtin_ctz(span);
  const int count = span * static_cast<int>(arguments.tiles_per_block);
  const int64_t first_tile = block * arguments.tiles_per_block, per_row = RunsPerRow(runs);
#pragma nounroll
  for (int i = Thread(); i < count; i += kBlockThreads) {
    const int64_t tile = first_tile + (i >> shift);
    const int64_t index = (tile % per_row * span) + (i & (span - 1));
    const bool exists = tile < arguments.tiles && index < runs.length;
    entries[i] = {exists ? KeyOf(arguments, (tile / per_row * runs.length) + index) : UINT64_MAX,
                  index};
  }
  SyncBlock();
  for (int size = 2; size <= span; size *= 2) {
    for (int distance = size / 2; distance > 0; distance /= 2) {
#pragma nounroll
      for (int pair = Thread(); pair < count / 2; pair += kBlockThreads) {
        const int low = (2 * pair) - (pair & (distance - 1)), high = low + distance;
        const Entry a = entries[low], b = entries[high];
        const bool rises = size == span || (low & size) == 0;
        if (Precedes(b, a) != rises) continue;
        entries[low] = b;
        entries[high] = a;
      }
      SyncBlock();
    }
  }
#pragma nounroll
  for (int i = Thread(); i < count; i += kBlockThreads) {
    const int64_t tile = first_tile + (i >> shift);
    if (tile < arguments.tiles && entries[i].index < runs.length) {
      Put(runs, tile, i & (span - 1), entries[i]);
    }
  }
}

// An entry's place is its own rank, plus how many of the other run's entries precede it.
TENUTO_KERNEL(MergeRuns, MergeRunsArguments, kBlockThreads) {
  const SortedRuns& from = arguments.from;
  const int64_t place = (block * kBlockThreads) + Thread(), per_row = RunsPerRow(from);
  const int64_t rank = place % Room(from), row = place / Room(from) / per_row;
  const int64_t run = (place / Room(from)) - (row * per_row);
  if (place >= arguments.entries || rank >= Count(from, run)) return;
  const Entry entry = Global<Entry>(from.first)[place];
  const Entry* others = Global<Entry>(from.first) + (((row * per_row) + (run ^ 1)) * Room(from));
  int64_t low = 0;
  for (int64_t high = Count(from, run ^ 1); low < high;) {
    const int64_t middle = (low + high) / 2;
    if (Precedes(others[middle], entry)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  Put(arguments.to, (row * RunsPerRow(arguments.to)) + (run / 2), rank + low, entry);
}

}  // namespace tenuto::runtime::cuda
