#include "runtime/buffer.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include "absl/functional/function_ref.h"
#include "runtime/allocator.h"
#include "tenuto/error.h"

namespace tenuto::runtime {

struct Buffer::Packing {
  Layout layout;
  Packing* next;
  std::atomic<int> requests = 1;
  std::atomic<bool> claimed = false;  // by the one thread that makes the copy
  std::atomic<const std::byte*> finished = nullptr;
  std::unique_ptr<Buffer> copy;
};

Buffer::Buffer(int64_t bytes) : size_(bytes) {
  const Allocator::Block block = Allocator::Global().Allocate(bytes);
  data_ = block.data;
  capacity_ = block.capacity;
}

Buffer::Buffer(Borrow memory)
    : data_(static_cast<std::byte*>(memory.data)),
      size_(memory.bytes),
      capacity_(-1),
      owner_(std::move(memory.owner)),
      may_pack_(memory.is_fixed) {}

Buffer::~Buffer() {
  DropPackings();
  if (!is_borrowed()) Allocator::Global().Free({data_, capacity_});
}

std::byte* Buffer::mutable_data() {
  DropPackings();
  return data_;
}

bool Buffer::Grow(int64_t bytes) {
  if (bytes > std::max(size_, capacity_)) return false;
  size_ = std::max(size_, bytes);
  return true;
}

const std::byte* Buffer::PackedCopy(const Layout& layout, int64_t bytes,
                                    absl::FunctionRef<void(std::byte*)> pack, int patience) const {
  if (!may_pack_) return nullptr;
  Packing* newest = packings_.load();
  Packing* packing = newest;
  int others = 0;
  for (; packing != nullptr && packing->layout != layout; packing = packing->next) ++others;
  if (packing == nullptr) {
    if (others == kMaxLayouts) return nullptr;
    packing = new Packing{layout, newest};
    if (!packings_.compare_exchange_strong(newest, packing)) delete packing;
    return nullptr;
  }
  if (packing->claimed.load()) return packing->finished.load();
  if (packing->requests++ < patience || packing->claimed.exchange(true)) return nullptr;
  try {
    packing->copy = std::make_unique<Buffer>(bytes);
  } catch (const OutOfMemoryError&) {
    return nullptr;
  }
  pack(packing->copy->data_);
  packing->finished.store(packing->copy->data_);
  return packing->copy->data_;
}

void Buffer::DropPackings() {
  if (packings_.load() == nullptr) return;
  Packing* packing = packings_.exchange(nullptr);
  while (packing != nullptr) delete std::exchange(packing, packing->next);
}

BufferPtr CopyOf(const std::byte* data, int64_t bytes) {
  auto copy = std::make_shared<Buffer>(bytes);
  if (bytes > 0) std::memcpy(copy->mutable_data(), data, bytes);
  return copy;
}

}  // namespace tenuto::runtime
