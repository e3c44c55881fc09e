#pragma once

// Keeps freed memory for reuse, because the page faults on a fresh output cost as much as the
// kernel that fills it.

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "base/locks.h"

namespace tenuto::runtime {

// Safe across threads. Sizes are rounded up to a class, of which there are four for each doubling.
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
  Allocator(int64_t limit, int64_t cache_limit) : limit_(limit), cache_limit_(cache_limit) {}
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
  struct SizeClass {
    FreeBlock* newest = nullptr;
    uint64_t last_use = 0;
  };

  // These need the lock.
  std::byte* Pop(int size_class);
  std::byte* Obtain(int64_t capacity);
  std::byte* TakeFromSystem(int64_t capacity);
  void ShrinkCache(int64_t bytes);
  void ReleaseUncut();

  const int64_t limit_;
  const int64_t cache_limit_;
  std::mutex& mutex_ = base::MutexOf(base::Lock::kAllocator);
  Usage usage_;
  Block uncut_ = {};  // what is left of the latest run of huge pages
  uint64_t clock_ = 0;
  std::array<SizeClass, 256> classes_;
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
