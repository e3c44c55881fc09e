#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/functional/function_ref.h"
#include "runtime/device.h"

namespace tenuto::runtime {

class HostBlock;

// Memory on one device. Even an empty buffer has an address.
class Buffer {
 public:
  // The contents are undefined. Throws OutOfMemoryError with the size and no op's name.
  Buffer(Device& device, int64_t bytes, int64_t spare_bytes = 0);
  // Someone else's memory, which `owner` keeps alive. `is_fixed` is the promise that no one writes
  // to it, and only then may it get packed copies.
  struct Loan {
    Address address;
    int64_t bytes;
    std::shared_ptr<void> owner;
    bool is_fixed = false;
  };
  Buffer(Device& device, Loan memory);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  Device& device() const { return device_; }
  Address address() const { return address_; }
  int64_t size() const { return size_; }
  int64_t capacity() const { return is_borrowed() ? size_ : capacity_; }
  bool is_borrowed() const { return capacity_ < 0; }
  // What keeps a loan alive, or memory from the caller's allocator.
  const std::shared_ptr<void>& owner() const { return owner_; }
  bool may_pack() const { return may_pack_; }

  // Call it before each write. It drops the copies below, which the write would make stale.
  Address PrepareWrite();
  // Takes in more of the block that the device gave, or returns false if that has too little.
  bool Grow(int64_t bytes);
  // Frees the memory early, once nothing will read it again. It must not be borrowed.
  void Discard();

  // The contents, for the host to read until the next write. On any device but the host, the first
  // call copies them out, or for a loan every call. Safe across threads.
  const std::byte* HostView() const {
    return device_.is_host() ? HostPointer(address_) : CopyForHost();
  }
  // For a buffer on the host, such as one that is shared with the user. Throws Error for any other.
  std::byte* HostMemory();

  // Says how a packed copy is laid out and which elements it holds.
  using Layout = std::array<int64_t, 7>;
  static constexpr int kMaxLayouts = 4;

  // A rearranged copy of the contents in the host's memory, which `pack` writes and which lasts
  // until the next write. A copy only repays itself after some uses, so the first `patience`
  // requests for a layout, at least one, get null. So does any past kMaxLayouts or with no memory
  // left. Safe across threads.
  const std::byte* PackedCopy(const Layout& layout, int64_t bytes,
                              absl::FunctionRef<void(std::byte*)> pack, int patience = 1) const;

 private:
  struct Packing;

  const std::byte* CopyForHost() const;
  void DropCopies();

  Device& device_;
  Address address_;
  int64_t size_;
  int64_t capacity_;
  std::shared_ptr<void> owner_;
  bool may_pack_ = true;
  mutable std::atomic<HostBlock*> host_copy_ = nullptr;
  mutable std::atomic<Packing*> packings_ = nullptr;  // a list, newest first
};

using BufferPtr = std::shared_ptr<Buffer>;

// New buffers on a device. `fill` writes all the bytes, in the host's memory.
BufferPtr Filled(Device& device, int64_t bytes, absl::FunctionRef<void(std::span<std::byte>)> fill);
BufferPtr CopyOf(Device& device, const void* data, int64_t bytes);
BufferPtr CopyOf(Device& device, const Buffer& source);

bool Overlap(const Buffer& a, const Buffer& b);
bool HaveSameBytes(const Buffer& a, const Buffer& b);

}  // namespace tenuto::runtime
