#pragma once

// Allocating the device's storages, and moving data to, from and between them.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "aten/device/strided.h"

#pragma GCC visibility push(default)
namespace tenuto::aten_device {

// It takes no memory until a value is computed for it, and reads as zeros until it is written.
Address Allocate(int64_t bytes);
void Free(Address storage) noexcept;
// Tells which tensor a new storage is for. Writes to parts of it then need no reshape.
void Reserve(const Strided& tensor);

// The source broadcasts to the target, and is cast to its dtype.
void Copy(const Strided& target, const Strided& source);
void CopyBytes(Address target, Address source, int64_t bytes);

// `data` has the bits of the target's elements, with no gaps, at those strides.
void Upload(const Strided& target, const void* data, std::span<const int64_t> data_strides);
// Computes a storage, and shows some of its present bytes, which must not be written.
std::shared_ptr<const std::byte> Download(Address storage, int64_t first, int64_t count);

// Computes every storage, and waits.
void Synchronize();

// Of all that Tenuto holds in this process.
struct Usage {
  int64_t live_bytes, peak_live_bytes, cached_bytes, limit;
};
Usage MemoryUsage();
void ResetPeak();
void ReleaseCache();

// Any memory of the host's is as good as pinned, but PyTorch asks which it has pinned.
void SetPinned(const void* data, bool is_pinned);
bool IsPinned(const void* data);

}  // namespace tenuto::aten_device
#pragma GCC visibility pop
