#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"

namespace tenuto::runtime {

// Memory from the allocator, aligned to 64 bytes. Even an empty buffer has an address.
class Buffer {
 public:
  // The contents are undefined. Throws OutOfMemoryError with the size and no op's name.
  explicit Buffer(int64_t bytes);
  // Someone else's memory, aligned to its elements, which `owner` keeps alive. It gets packed
  // copies only with `is_fixed`, the promise that no one writes to it.
  struct Borrow {
    void* data;
    int64_t bytes;
    std::shared_ptr<void> owner;
    bool is_fixed = false;
  };
  explicit Buffer(Borrow memory);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  const std::byte* data() const { return data_; }
  // Drops the packed copies, which a write would make stale.
  std::byte* mutable_data();
  int64_t size() const { return size_; }
  bool is_borrowed() const { return capacity_ < 0; }
  bool may_pack() const { return may_pack_; }
  // Takes in more of the block that the allocator gave, or returns false if that has too little.
  bool Grow(int64_t bytes);

  // Says how a packed copy is laid out and which elements it holds.
  using Layout = std::array<int64_t, 7>;
  static constexpr int kMaxLayouts = 4;

  // A rearranged copy of the contents, which `pack` writes and which lasts until the next
  // `mutable_data`. A copy only repays itself after some uses, so the first `patience` requests for
  // a layout, at least one, get null. So does any past kMaxLayouts or with no memory left. Safe
  // across threads.
  const std::byte* PackedCopy(const Layout& layout, int64_t bytes,
                              absl::FunctionRef<void(std::byte*)> pack, int patience = 1) const;

 private:
  struct Packing;

  void DropPackings();

  std::byte* data_;
  int64_t size_;
  int64_t capacity_;
  std::shared_ptr<void> owner_;
  bool may_pack_ = true;
  mutable std::atomic<Packing*> packings_ = nullptr;  // a list, newest first
};

using BufferPtr = std::shared_ptr<Buffer>;

BufferPtr CopyOf(const std::byte* data, int64_t bytes);

}  // namespace tenuto::runtime
