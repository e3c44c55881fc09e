#include "runtime/host/page_heap.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>

namespace tenuto::runtime {
namespace {

// Streaming through a model's weights would miss the TLB on every small page.
constexpr int64_t kHugePage = 2 << 20;

std::byte* ToHugePage(std::byte* address) {
  return address + (-reinterpret_cast<uintptr_t>(address) % kHugePage);
}

bool AreAddressesRationed() {
  rlimit limit = {};
  return getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

}  // namespace

std::byte* PageHeap::Take(int64_t bytes) {
  if (const auto fit = by_size_.lower_bound({bytes, nullptr}); fit != by_size_.end()) {
    const auto [size, data] = *fit;
    Erase(free_.find(data));
    if (size > bytes) Insert(data + bytes, size - bytes);
    return data;
  }
  // The block may start in a free range that ends at the top.
  const auto above = free_.lower_bound(top_);
  const Range last = above == free_.begin() ? free_.end() : std::prev(above);
  std::byte* data = last != free_.end() && last->first + last->second == top_ ? last->first : top_;
  if (end_ - data < bytes) {
    if (!Reserve(bytes)) return nullptr;
    data = top_;
  }
  if (std::byte* const end = ToHugePage(data + bytes); end > writable_end_) {
    if (mprotect(writable_end_, end - writable_end_, PROT_READ | PROT_WRITE) != 0) return nullptr;
    writable_end_ = end;
  }
  if (data != top_) Erase(last);
  top_ = data + bytes;
  return data;
}

void PageHeap::Give(std::byte* data, int64_t bytes) {
  if (const Range next = free_.find(data + bytes); next != free_.end()) {
    bytes += next->second;
    Erase(next);
  }
  if (const Range next = free_.lower_bound(data); next != free_.begin()) {
    if (const Range before = std::prev(next); before->first + before->second == data) {
      data = before->first;
      bytes += before->second;
      Erase(before);
    }
  }
  Insert(data, bytes);
}

void PageHeap::Trim(int64_t bytes) {
  while (free_bytes_ > bytes) {
    const auto [data, size] = *free_.rbegin();
    const int64_t kept = std::max<int64_t>(size - (free_bytes_ - bytes), 0) / kPage * kPage;
    Erase(std::prev(free_.end()));
    if (kept > 0) Insert(data, kept);
    // Pages at the top keep their addresses, so that the range below can grow into them again.
    if (data + size == top_ && bytes > 0) {
      madvise(data + kept, size - kept, MADV_DONTNEED);
      top_ = data + kept;
    } else {
      munmap(data + kept, size - kept);
    }
  }
  if (bytes == 0) ReleaseUnused();
}

void PageHeap::Insert(std::byte* data, int64_t bytes) {
  free_.emplace(data, bytes);
  by_size_.emplace(bytes, data);
  free_bytes_ += bytes;
}

void PageHeap::Erase(Range range) {
  free_bytes_ -= range->second;
  by_size_.erase({range->second, range->first});
  free_.erase(range);
}

bool PageHeap::Reserve(int64_t bytes) {
  ReleaseUnused();
  const int64_t least = std::max(bytes, AreAddressesRationed() ? 16 * kHugePage : span_);
  const int64_t size = (least + kHugePage - 1) / kHugePage * kHugePage;
  // A huge page must be aligned, so this maps one more and trims the ends.
  void* const mapped =
      mmap(nullptr, size + kHugePage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return false;
  auto* const mapping = static_cast<std::byte*>(mapped);
  top_ = writable_end_ = ToHugePage(mapping);
  end_ = top_ + size;
  if (top_ > mapping) munmap(mapping, top_ - mapping);
  munmap(end_, kHugePage - (top_ - mapping));
  madvise(top_, size, MADV_HUGEPAGE);
  return true;
}

void PageHeap::ReleaseUnused() {
  if (end_ > top_) munmap(top_, end_ - top_);
  top_ = writable_end_ = end_ = nullptr;
}

}  // namespace tenuto::runtime
