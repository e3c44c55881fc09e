#include "runtime/host/allocator.h"

#include <sys/sysinfo.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <new>
#include <string>
#include <utility>

#include "runtime/host/cgroups.h"
#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

constexpr int64_t kAlignment = 64;
constexpr int64_t kLargestSmall = 32 << 10;
// Small blocks cannot serve other sizes, so few are kept.
constexpr int64_t kMostSmallCached = 16 << 20;
constexpr int kClassesPerDoubling = 4;

// In units of the alignment, the classes are 1 to 8, then 10, 12, 14, 16, then 20, 24 and so on.
int ClassOf(int64_t bytes) {
  const uint64_t last_unit = std::max<int64_t>(bytes - 1, 0) / kAlignment;
  const int shift = std::max(static_cast<int>(std::bit_width(last_unit)) - 3, 0);
  return (shift * kClassesPerDoubling) + static_cast<int>(last_unit >> shift);
}

int64_t CapacityOf(int size_class) {
  const int shift = std::max((size_class / kClassesPerDoubling) - 1, 0);
  return (kAlignment * (size_class - (shift * kClassesPerDoubling) + 1)) << shift;
}

// Linux grants more than it has and later kills the process, so the allocator must refuse first.
int64_t MachineMemory() {
  struct sysinfo info = {};
  sysinfo(&info);
  const auto installed = static_cast<int64_t>((info.totalram + info.totalswap) * info.mem_unit);
  return std::min(installed, ReadCgroupLimits().memory_bytes.value_or(installed));
}

[[noreturn]] void ThrowOutOfMemory(int64_t bytes) {
  throw OutOfMemoryError("out of memory: cannot allocate " + std::to_string(bytes) + " bytes");
}

}  // namespace

Allocator& Allocator::Global() {
  static Allocator* const global = [] {
    const int64_t memory = MachineMemory();
    return new Allocator(memory, std::min<int64_t>(memory / 8, 1 << 30));
  }();
  return *global;
}

Allocator::Block Allocator::Allocate(int64_t bytes) {
  if (bytes < 0 || bytes > limit_) ThrowOutOfMemory(bytes);
  const int64_t capacity = bytes <= kLargestSmall
                               ? CapacityOf(ClassOf(bytes))
                               : (bytes + PageHeap::kPage - 1) / PageHeap::kPage * PageHeap::kPage;
  const std::scoped_lock lock(mutex_);
  if (capacity > limit_ - live_bytes_) ThrowOutOfMemory(bytes);
  std::byte* data = Obtain(capacity);
  if (data == nullptr) {
    ShrinkCache(0);
    data = Obtain(capacity);
  }
  if (data == nullptr) ThrowOutOfMemory(bytes);
  live_bytes_ += capacity;
  peak_live_bytes_ = std::max(peak_live_bytes_, live_bytes_);
  if (CachedBytes() > limit_ - live_bytes_) ShrinkCache(limit_ - live_bytes_);
  return {data, capacity};
}

void Allocator::Free(Block block) {
  const std::scoped_lock lock(mutex_);
  live_bytes_ -= block.capacity;
  if (block.capacity > kLargestSmall) {
    large_.Give(block.data, block.capacity);
  } else if (small_cached_bytes_ < kMostSmallCached) {
    FreeBlock*& newest = small_[ClassOf(block.capacity)];
    newest = new (block.data) FreeBlock{newest};
    small_cached_bytes_ += block.capacity;
  } else {
    std::free(block.data);
  }
  if (CachedBytes() > cache_limit_) ShrinkCache(cache_limit_);
}

void Allocator::ReleaseCache() {
  const std::scoped_lock lock(mutex_);
  ShrinkCache(0);
}

Allocator::Usage Allocator::usage() {
  const std::scoped_lock lock(mutex_);
  return {live_bytes_, peak_live_bytes_, CachedBytes()};
}

void Allocator::ResetPeak() {
  const std::scoped_lock lock(mutex_);
  peak_live_bytes_ = live_bytes_;
}

std::byte* Allocator::Obtain(int64_t capacity) {
  if (capacity > kLargestSmall) return large_.Take(capacity);
  if (small_[ClassOf(capacity)] != nullptr) return Pop(ClassOf(capacity));
  return static_cast<std::byte*>(std::aligned_alloc(kAlignment, capacity));
}

std::byte* Allocator::Pop(int size_class) {
  small_cached_bytes_ -= CapacityOf(size_class);
  return reinterpret_cast<std::byte*>(std::exchange(small_[size_class], small_[size_class]->next));
}

void Allocator::ShrinkCache(int64_t bytes) {
  large_.Trim(std::max<int64_t>(bytes - small_cached_bytes_, 0));
  for (int size_class = 0; CachedBytes() > bytes; ++size_class) {
    while (small_[size_class] != nullptr && CachedBytes() > bytes) std::free(Pop(size_class));
  }
}

}  // namespace tenuto::runtime
