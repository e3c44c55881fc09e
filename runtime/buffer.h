#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tenuto::runtime {

// Memory from the allocator, aligned to 64 bytes. Even an empty buffer has an address.
class Buffer {
 public:
  // The contents are undefined. Throws OutOfMemoryError with the size and no op's name.
  explicit Buffer(int64_t bytes);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  const std::byte* data() const { return data_; }
  // Drops the packed copies, which a write would make stale.
  std::byte* mutable_data();
  int64_t size() const { return size_; }

 private:
  std::byte* data_;
  int64_t size_;
};

using BufferPtr = std::shared_ptr<Buffer>;

}  // namespace tenuto::runtime
