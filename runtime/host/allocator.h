#pragma once

// Keeps freed memory for reuse, because the page faults on a fresh output cost as much as the
// kernel that fills it.

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "base/locks.h"
#include "runtime/host/page_heap.h"

namespace tenuto::runtime {

// Safe across threads. Small sizes are rounded up to a class, of which there are four for each
// doubling, and large ones to a page.
class Allocator {
 public:
  struct Block {
    std::byte* data;  // aligned to 64 bytes
    int64_t capacity;
  };

  struct Usage {
    int64_t live_bytes = 0;
    int64_t peak_live_bytes = 0;
    int64_t cached_bytes = 0;
  };

  // Holds at most `limit` bytes in all, of which at most `cache_limit` are freed blocks.
  Allocator(int64_t limit, int64_t cache_limit)
      : limit_(limit), cache_limit_(cache_limit), large_(limit) {}
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator() { ReleaseCache(); }

  // The one behind the host's buffers. It may use the machine's memory, and caches an eighth of
  // that, up to 1 GiB. It survives fork and is never destroyed.
  static Allocator& Global();

  // Throws OutOfMemoryError, once releasing the cache has not helped.
  Block Allocate(int64_t bytes);
  void Free(Block block);
  void ReleaseCache();
  Usage usage();
  void ResetPeak();
  int64_t limit() const { return limit_; }

 private:
  struct FreeBlock {
    FreeBlock* next;
  };

  // These need the lock.
  std::byte* Obtain(int64_t capacity);
  std::byte* Pop(int size_class);
  void ShrinkCache(int64_t bytes);
  int64_t CachedBytes() const { return small_cached_bytes_ + large_.free_bytes(); }

  const int64_t limit_;
  const int64_t cache_limit_;
  std::mutex& mutex_ = base::MutexOf(base::Lock::kAllocator);
  int64_t live_bytes_ = 0, peak_live_bytes_ = 0, small_cached_bytes_ = 0;
  std::array<FreeBlock*, 48> small_ = {};  // for each class, newest first
  PageHeap large_;
};

// A block from the global allocator, for as long as this lives.
class HostBlock {
 public:
  explicit HostBlock(int64_t bytes) : block_(Allocator::Global().Allocate(bytes)) {}
  HostBlock(const HostBlock&) = delete;
  HostBlock& operator=(const HostBlock&) = delete;
  ~HostBlock() { Allocator::Global().Free(block_); }

  std::byte* data() const { return block_.data; }

 private:
  Allocator::Block block_;
};

}  // namespace tenuto::runtime
