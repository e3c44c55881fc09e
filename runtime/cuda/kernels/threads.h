#pragma once

// What the kernels need of CUDA, straight from Clang's builtins.

#include <cstdint>

#include "runtime/cuda/kernel_abi.h"

#define TENUTO_DEVICE __attribute__((device, always_inline)) inline
#define TENUTO_SHARED static __attribute__((shared))

// Defines a kernel, whose body gets its `arguments` and the number of one `block` of work.
#define TENUTO_KERNEL(name, Arguments, threads)                                                 \
  TENUTO_DEVICE void name##Block(const Arguments& arguments, int64_t block);                    \
  extern "C" __attribute__((global, launch_bounds(threads, 1))) void name(const int64_t* table, \
                                                                          Arguments direct) {   \
    const Arguments& arguments = Staged(table, direct);                                         \
    for (int64_t block = __nvvm_read_ptx_sreg_ctaid_x(); block < arguments.blocks;              \
         block += __nvvm_read_ptx_sreg_nctaid_x()) {                                            \
      name##Block(arguments, block);                                                            \
      SyncBlock();                                                                              \
    }                                                                                           \
  }                                                                                             \
  TENUTO_DEVICE void name##Block(const Arguments& arguments, int64_t block)

namespace tenuto::runtime::cuda {

inline constexpr unsigned kWholeWarp = ~0U;

TENUTO_DEVICE int Thread() { return __nvvm_read_ptx_sreg_tid_x(); }
TENUTO_DEVICE int Lane() { return Thread() % kWarp; }
TENUTO_DEVICE int Warp() { return Thread() / kWarp; }
TENUTO_DEVICE void SyncBlock() { __syncthreads(); }

template <typename T>
TENUTO_DEVICE T Min(T a, T b) {
  return b < a ? b : a;
}
template <typename T>
TENUTO_DEVICE T Max(T a, T b) {
  return b > a ? b : a;
}
TENUTO_DEVICE int64_t CeilDivide(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Going through the global address space lets the compiler use that space's own instructions.
template <typename T>
TENUTO_DEVICE T* Global(int64_t address) {
  using InGlobalSpace = __attribute__((address_space(1))) T*;
  return (T*)reinterpret_cast<InGlobalSpace>(address);  // NOLINT: no named cast does this
}

// The kernel's words, from wherever they are, in shared memory.
template <typename Arguments>
TENUTO_DEVICE const Arguments& Staged(const int64_t* table, const Arguments& direct) {
  constexpr int kCount = sizeof(Arguments) / sizeof(int64_t);
  TENUTO_SHARED Arguments staged;
  for (int i = Thread(); i < kCount; i += __nvvm_read_ptx_sreg_ntid_x()) {
    reinterpret_cast<int64_t*>(&staged)[i] =
        table != nullptr ? __nvvm_ldg_l(table + i) : reinterpret_cast<const int64_t*>(&direct)[i];
  }
  SyncBlock();
  return staged;
}

// What another lane has for a value of 4 or 8 bytes. The whole warp must call it.
template <typename T>
TENUTO_DEVICE T FromLane(T value, int lane) {
  struct Words {
    int each[sizeof(T) / sizeof(int)];
  };
  auto words = __builtin_bit_cast(Words, value);
  for (int& word : words.each) word = __nvvm_shfl_sync_idx_i32(kWholeWarp, word, lane, kWarp - 1);
  return __builtin_bit_cast(T, words);
}

// Over each run of kLanes lanes, all of which get the same result.
template <int kLanes = kWarp, typename T>
TENUTO_DEVICE T OverLanes(T value, auto combine) {
  for (int distance = 1; distance < kLanes; distance *= 2) {
    value = combine(value, FromLane(value, Lane() ^ distance));
  }
  return value;
}
template <int kLanes = kWarp, typename T>
TENUTO_DEVICE T SumOverLanes(T value) {
  return OverLanes<kLanes>(value, [](T a, T b) { return a + b; });
}

// The same over a block of kBlockThreads.
template <typename T>
TENUTO_DEVICE T OverBlock(T value, auto combine) {
  constexpr int kWarps = kBlockThreads / kWarp;
  TENUTO_SHARED T of_warps[kWarps];
  value = OverLanes(value, combine);
  if (Lane() == 0) of_warps[Warp()] = value;
  SyncBlock();
  value = OverLanes<kWarps>(of_warps[Lane() % kWarps], combine);
  SyncBlock();
  return value;
}
template <typename T>
TENUTO_DEVICE T SumOverBlock(T value) {
  return OverBlock(value, [](T a, T b) { return a + b; });
}

// Whether this is the last of `count` blocks to get here. If so, it sees what the others wrote
// before, through volatile reads, and the ticket is zero again.
TENUTO_DEVICE bool IsLastBlock(unsigned* ticket, int64_t count) {
  __nvvm_membar_gl();
  SyncBlock();
  const bool is_last = Thread() == 0 && __nvvm_atom_inc_gen_ui(ticket, count - 1) == count - 1;
  const bool result = __nvvm_bar0_or(is_last ? 1 : 0) != 0;
  __nvvm_membar_gl();
  return result;
}

}  // namespace tenuto::runtime::cuda
