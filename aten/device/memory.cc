#include "aten/device/memory.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "aten/device/layout.h"
#include "aten/device/storage.h"
#include "lazy/eval/contents.h"
#include "lazy/eval/foreign_arrays.h"
#include "lazy/ops/algebra/numbers.h"
#include "lazy/ops/support/common.h"
#include "runtime/devices.h"
#include "tenuto/execution.h"
#include "tenuto/ops.h"

namespace tenuto::aten_device {
namespace {

Tensor Converted(Tensor value, Element from, Element to) {
  if (from.is_complex && !to.is_complex) {
    value = to.dtype == kBool ? any(value, -1) : ComplexPart(value, 0);
  }
  value = value.to(to.dtype);
  return to.is_complex && !from.is_complex ? Paired(value, zeros_like(value)) : value;
}

// The GraphLock guards it, as that one survives a fork.
absl::flat_hash_set<const void*>& Pinned() {
  static auto& pinned = *new absl::flat_hash_set<const void*>;
  return pinned;
}

}  // namespace

void Copy(const Strided& target, const Strided& source) {
  TENUTO_OP("copy_");
  Tensor value = Converted(Read(source), source.element, target.element);
  if (!std::ranges::equal(source.sizes, target.sizes)) {
    value = broadcast_to(value, Layout(target).sizes);
  }
  Write(target, std::move(value));
}

void Upload(const Strided& target, const void* data, std::span<const int64_t> data_strides) {
  TENUTO_OP("copy_");
  // The target is permuted and not the data, so that moving a model records nothing.
  const Order order = MemoryOrder(target.sizes, data_strides);
  const Integers sizes = Permuted(target.sizes, order), strides = Permuted(target.strides, order);
  const Strided raw = {target.storage, target.offset, sizes, strides, target.element};
  const Layout layout(raw);
  const ScalarType dtype = target.element.dtype;
  runtime::BufferPtr buffer;
  {
    const lazy::GraphUnlock unlocked;
    buffer = lazy::NewBuffer(layout.numel() * ir::ByteSize(dtype), [&](std::span<std::byte> bytes) {
      std::copy_n(static_cast<const std::byte*>(data), bytes.size(), bytes.begin());
    });
  }
  Write(raw, lazy::TensorOver(std::move(buffer), dtype, IntegerSpan(layout.sizes)));
}

void Synchronize() { sync(); }

Usage MemoryUsage() {
  const runtime::Device::Usage usage = runtime::DefaultDevice().usage();
  return {usage.live_bytes, usage.peak_live_bytes, usage.cached_bytes, usage.limit};
}

void ResetPeak() { runtime::DefaultDevice().ResetPeak(); }

void ReleaseCache() { runtime::DefaultDevice().ReleaseCache(); }

void SetPinned(const void* data, bool is_pinned) {
  const lazy::GraphLock lock;
  if (is_pinned) {
    Pinned().insert(data);
  } else {
    Pinned().erase(data);
  }
}

bool IsPinned(const void* data) {
  const lazy::GraphLock lock;
  return Pinned().contains(data);
}

}  // namespace tenuto::aten_device
