#include "runtime/cuda/mapped_memory.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

namespace tenuto::runtime::cuda {

std::shared_ptr<MappedMemory::Block> MappedMemory::Take(int64_t bytes) {
  constexpr uint64_t kLeast = 4096;
  const uint64_t capacity = std::bit_ceil(std::max<uint64_t>(bytes, kLeast));
  const auto give_back = [this, capacity](Block* block) {
    if (IsForkedChild()) return;
    const std::scoped_lock lock(mutex_);
    idle_.emplace(capacity, block);
  };
  std::unique_lock lock(mutex_);
  const auto known = idle_.extract(capacity);
  lock.unlock();
  if (known) return {known.mapped(), give_back};
  void* memory = nullptr;
  TENUTO_CUDA(cuMemHostAlloc, &memory, capacity, CU_MEMHOSTALLOC_DEVICEMAP);
  Block block = {static_cast<std::byte*>(memory)};
  TENUTO_CUDA(cuMemHostGetDevicePointer, &block.on_device, memory, 0);
  TENUTO_CUDA(cuEventCreate, &block.event, CU_EVENT_DISABLE_TIMING);
  return {new Block(block), give_back};
}

}  // namespace tenuto::runtime::cuda
