#pragma once

// What a GPU's runtime and its kernels expect of each other.
//
// A kernel's arguments are 64-bit words. It takes two parameters: a pointer to the words in the
// GPU's memory, and the words themselves for when that is null. A graph uses the pointer, so that
// one copy to its table gives all of its kernels new sizes and addresses.
//
// The first word counts the blocks of work. A kernel strides over those with whatever grid it has,
// so the grid never changes a result, and a graph's grids suit every size.

#include <cstdint>

namespace tenuto::runtime::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kBlockThreads = 256;
inline constexpr int kMaxBlockThreads = 512;

// The parameters of a kernel may have 4 KiB. One with more words than this always uses the pointer.
inline constexpr int kMaxDirectWords = 480;

// After the first word, each part of a GridStep has these words, and then its call's buffers,
// sizes, scalars and faults.
struct PartWords {
  int64_t first_block, blocks;
  int64_t team_log2;    // a team is the threads of a block that share a row's loops
  int64_t splits;       // the blocks that share them
  int64_t cache_slots;  // how many of a thread's iterations have room in shared memory
  // With several splits: their results, and for each set of rows a count of the blocks that are
  // done. The last one combines the results, and leaves the count at zero again.
  int64_t partials, tickets;
};
inline constexpr int kPartWords = sizeof(PartWords) / sizeof(int64_t);

// The static shared memory of a generated kernel, through which the warps of a team meet.
inline constexpr int kExchangeBytes = kMaxBlockThreads * sizeof(int64_t);

}  // namespace tenuto::runtime::cuda
