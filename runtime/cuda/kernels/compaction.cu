// nonzero. One kernel counts each chunk of the mask. Once the host has made room, the other writes
// each chunk's coordinates after those of the chunks before it.

#include "runtime/cuda/kernels/arguments.h"
#include "runtime/cuda/kernels/threads.h"

namespace tenuto::runtime::cuda {
namespace {

// A bit for each of the kVectorBytes elements from `position` on.
TENUTO_DEVICE unsigned TrueBits(const MaskChunks& chunks, int64_t position) {
  using Vector = unsigned __attribute__((ext_vector_type(4)));
  const int64_t address = chunks.mask + position, left = chunks.length - position;
  unsigned bits = 0;
  if (left >= kVectorBytes && address % kVectorBytes == 0) {
    const Vector words = *Global<Vector>(address);
    for (int i = 0; i < kVectorBytes; ++i) {
      bits |= ((words[i / 4] >> (8 * (i % 4)) & 0xff) != 0 ? 1U : 0U) << i;
    }
    return bits;
  }
#pragma nounroll
  for (int i = 0; i < Min<int64_t>(left, kVectorBytes); ++i) {
    bits |= (Global<char>(address)[i] != 0 ? 1U : 0U) << i;
  }
  return bits;
}

TENUTO_DEVICE void ForEachTile(const MaskChunks& chunks, int64_t block, auto visit) {
  const int64_t end = Min((block + 1) * chunks.chunk, chunks.length);
#pragma nounroll
  for (int64_t tile = block * chunks.chunk; tile < end; tile += kMaskTile) {
    const int64_t position = tile + (int64_t{Thread()} * kVectorBytes);
    visit(position, TrueBits(chunks, position));
  }
}

struct Places {
  int before, all;
};

// The sum of the counts of the threads before this one, and of the whole block.
TENUTO_DEVICE Places PlacesInBlock(int count) {
  TENUTO_SHARED int of_warps[kBlockThreads / kWarp];
  int so_far = count;
  for (int distance = 1; distance < kWarp; distance *= 2) {
    const int earlier = FromLane(so_far, Max(Lane() - distance, 0));
    if (Lane() >= distance) so_far += earlier;
  }
  if (Lane() == kWarp - 1) of_warps[Warp()] = so_far;
  SyncBlock();
  Places places = {so_far - count, 0};
  for (int warp = 0; warp < kBlockThreads / kWarp; ++warp) {
    places.all += of_warps[warp];
    if (warp < Warp()) places.before += of_warps[warp];
  }
  SyncBlock();
  return places;
}

}  // namespace

TENUTO_KERNEL(Count, CountArguments, kBlockThreads) {
  int64_t count = 0;
  ForEachTile(arguments.chunks, block,
              [&](int64_t, unsigned bits) { count += __builtin_popcount(bits); });
  count = SumOverBlock(count);
  if (Thread() != 0) return;
  Global<int64_t>(arguments.chunks.counts)[block] = count;
  Global<int64_t>(arguments.counts_for_host)[block] = count;
}

TENUTO_KERNEL(Nonzero, NonzeroArguments, kBlockThreads) {
  int64_t written = 0;
#pragma nounroll
  for (int i = Thread(); i < block; i += kBlockThreads) {
    written += Global<int64_t>(arguments.chunks.counts)[i];
  }
  written = SumOverBlock(written);
  ForEachTile(arguments.chunks, block, [&](int64_t first, unsigned bits) {
    const Places places = PlacesInBlock(__builtin_popcount(bits));
    int64_t* row = Global<int64_t>(arguments.result) + ((written + places.before) * arguments.rank);
    written += places.all;
    for (; bits != 0; bits &= bits - 1, row += arguments.rank) {
      uint64_t position = first + __builtin_ctz(bits);
#pragma nounroll
      for (int64_t d = arguments.rank - 1; d > 0; --d) {
        row[d] = static_cast<int64_t>(position % arguments.sizes[d]);
        position /= arguments.sizes[d];
      }
      row[0] = static_cast<int64_t>(position);
    }
  });
}

}  // namespace tenuto::runtime::cuda
