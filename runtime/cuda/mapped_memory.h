#pragma once

// Small blocks of the host's memory that kernels write to directly: counts, and faults. The host
// then reads them with no copy, and a run with no fault sends nothing.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "runtime/cuda/driver.h"

namespace tenuto::runtime::cuda {

class MappedMemory {
 public:
  struct Block {
    std::byte* on_host;
    CUdeviceptr on_device;
    CUevent event;  // for its user to mark the end of the kernels that write it
  };

  // The contents are undefined. No kernel may still be writing when the last owner lets go. The
  // context must be current.
  std::shared_ptr<Block> Take(int64_t bytes);

 private:
  std::mutex mutex_;
  std::multimap<uint64_t, Block*> idle_;  // by capacity, which is a power of two
};

}  // namespace tenuto::runtime::cuda
