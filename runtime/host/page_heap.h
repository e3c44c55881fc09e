#pragma once

// Memory for large blocks. Freed neighbours join and a free range may be split, so the pages that
// one tensor has faulted in serve tensors of any other size.

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace tenuto::runtime {

// Sizes are multiples of kPage. It takes no lock.
class PageHeap {
 public:
  static constexpr int64_t kPage = 4096;

  // It reserves addresses for `span` bytes at a time, which costs no memory.
  explicit PageHeap(int64_t span) : span_(span) {}

  // Null if the system refuses.
  std::byte* Take(int64_t bytes);
  void Give(std::byte* data, int64_t bytes);
  // Returns free pages to the system, the highest first, until at most that many bytes are left.
  void Trim(int64_t bytes);
  int64_t free_bytes() const { return free_bytes_; }

 private:
  using Range = std::map<std::byte*, int64_t>::iterator;

  void Insert(std::byte* data, int64_t bytes);
  void Erase(Range range);
  bool Reserve(int64_t bytes);
  void ReleaseUnused();

  const int64_t span_;
  std::map<std::byte*, int64_t> free_;
  std::set<std::pair<int64_t, std::byte*>> by_size_;
  int64_t free_bytes_ = 0;
  // Of the latest reservation: where its blocks end, where its writable part does, and its end.
  std::byte *top_ = nullptr, *writable_end_ = nullptr, *end_ = nullptr;
};

}  // namespace tenuto::runtime
