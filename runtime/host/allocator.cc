#include "runtime/host/allocator.h"

#include <sys/mman.h>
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
constexpr int64_t kSmallestMapping = 128 << 10;
constexpr int64_t kHugePage = 2 << 20;
constexpr int64_t kRunBytes = 16 * kHugePage;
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

std::byte* Map(int64_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return data == MAP_FAILED ? nullptr : static_cast<std::byte*>(data);
}

// A huge page must be aligned, so this maps one more and trims the ends.
std::byte* MapHugePages(int64_t bytes) {
  std::byte* mapping = Map(bytes + kHugePage);
  if (mapping == nullptr) return nullptr;
  const auto lead = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(mapping) % kHugePage);
  if (lead > 0) munmap(mapping, lead);
  munmap(mapping + lead + bytes, kHugePage - lead);
  madvise(mapping + lead, bytes, MADV_HUGEPAGE);
  return mapping + lead;
}

void ReturnToSystem(std::byte* data, int64_t capacity) {
  if (capacity >= kSmallestMapping) {
    munmap(data, capacity);
  } else {
    std::free(data);
  }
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
  const int fitting = ClassOf(bytes);
  // When sizes keep changing, a block up to twice too large beats faulting in a new one.
  const int largest = fitting + (bytes >= kSmallestMapping ? kClassesPerDoubling : 0);

  const std::scoped_lock lock(mutex_);
  int size_class = fitting;
  while (size_class <= largest && classes_[size_class].newest == nullptr) ++size_class;
  const bool cached = size_class <= largest;
  const int64_t capacity = CapacityOf(cached ? size_class : fitting);
  std::byte* data = cached ? Pop(size_class) : Obtain(capacity);
  if (data == nullptr) ThrowOutOfMemory(bytes);
  usage_.live_bytes += capacity;
  usage_.peak_live_bytes = std::max(usage_.peak_live_bytes, usage_.live_bytes);
  return {data, capacity};
}

void Allocator::Free(Block block) {
  const std::scoped_lock lock(mutex_);
  usage_.live_bytes -= block.capacity;
  if (block.capacity > cache_limit_) {
    ReturnToSystem(block.data, block.capacity);
    return;
  }
  ShrinkCache(cache_limit_ - block.capacity);
  SizeClass& size_class = classes_[ClassOf(block.capacity)];
  size_class.newest = new (block.data) FreeBlock{size_class.newest};
  size_class.last_use = ++clock_;
  usage_.cached_bytes += block.capacity;
}

void Allocator::ReleaseCache() {
  const std::scoped_lock lock(mutex_);
  ShrinkCache(0);
  ReleaseUncut();
}

Allocator::Usage Allocator::usage() {
  const std::scoped_lock lock(mutex_);
  return usage_;
}

void Allocator::ResetPeak() {
  const std::scoped_lock lock(mutex_);
  usage_.peak_live_bytes = usage_.live_bytes;
}

std::byte* Allocator::Pop(int size_class) {
  FreeBlock* block = classes_[size_class].newest;
  classes_[size_class].newest = block->next;
  usage_.cached_bytes -= CapacityOf(size_class);
  return reinterpret_cast<std::byte*>(block);
}

// Middling blocks are cut from a run of huge pages, and each is later unmapped by itself. Streaming
// through a model's weights would otherwise miss the TLB on every small page.
std::byte* Allocator::TakeFromSystem(int64_t capacity) {
  if (capacity >= kHugePage) return MapHugePages(capacity);
  if (capacity < kSmallestMapping)
    return static_cast<std::byte*>(std::aligned_alloc(kAlignment, capacity));
  if (uncut_.capacity < capacity) {
    ReleaseUncut();
    uncut_.data = MapHugePages(kRunBytes);
    if (uncut_.data == nullptr) return Map(capacity);
    uncut_.capacity = kRunBytes;
  }
  uncut_.capacity -= capacity;
  return std::exchange(uncut_.data, uncut_.data + capacity);
}

void Allocator::ReleaseUncut() {
  if (uncut_.capacity > 0) munmap(uncut_.data, uncut_.capacity);
  uncut_ = {};
}

std::byte* Allocator::Obtain(int64_t capacity) {
  const int64_t room = limit_ - usage_.live_bytes - capacity;
  ShrinkCache(std::max<int64_t>(room, 0));
  if (room < 0) return nullptr;
  if (std::byte* data = TakeFromSystem(capacity)) return data;
  ShrinkCache(0);
  return TakeFromSystem(capacity);
}

// Empties the classes that have gone unused for longest.
void Allocator::ShrinkCache(int64_t bytes) {
  while (usage_.cached_bytes > bytes) {
    const auto* stalest = std::ranges::min_element(classes_, {}, [](const SizeClass& entry) {
      return entry.newest == nullptr ? UINT64_MAX : entry.last_use;
    });
    const auto size_class = static_cast<int>(stalest - classes_.begin());
    while (stalest->newest != nullptr && usage_.cached_bytes > bytes) {
      ReturnToSystem(Pop(size_class), CapacityOf(size_class));
    }
  }
}

}  // namespace tenuto::runtime
