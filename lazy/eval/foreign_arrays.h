#pragma once

// Arrays that cross to and from other libraries with no copy.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "ir/dtype.h"
#include "runtime/buffer.h"
#include "tenuto/tensor.h"

namespace tenuto::lazy {

struct ForeignArray {
  void* first;  // the element at index 0
  ir::DType dtype;
  std::vector<int64_t> sizes, strides;  // strides count elements, and may be zero or negative
  std::shared_ptr<void> owner;          // keeps the memory alive; may be released on any thread
  bool is_read_only = false;
  Device device = kCPU;  // whose memory it is
};

// from_blob for any device's memory, with no strides for a contiguous array. It needs a TENUTO_OP.
Tensor FromBlob(runtime::Device& device, void* data, IntArrayRef sizes,
                std::optional<IntArrayRef> given_strides, std::function<void(void*)> deleter,
                ScalarType dtype);

// As from_blob, but the strides may be negative, and writing to a read-only array throws.
Tensor FromForeign(ForeignArray array);

// A contiguous tensor whose present value is the buffer, which Tenuto only writes if it owns it. It
// is on `device`, or else on the default one, wherever the buffer is.
Tensor TensorOver(runtime::BufferPtr buffer, ir::DType dtype, IntArrayRef sizes,
                  runtime::Device* device = nullptr);

// Where the tensor's storage is shared, or else the tensor's device.
Device MemoryDeviceOf(const Tensor& tensor);
// Computes the tensor and shares its storage from that device's memory, for as long as the result's
// owner is held.
ForeignArray ToForeign(const Tensor& tensor, Device device = kCPU);

// Computes the tensor, and gives the same bytes as a vector of `dtype` in a storage of its own. It
// leaves out the bytes of a last, partial element.
Tensor Reinterpreted(const Tensor& tensor, ir::DType dtype);

}  // namespace tenuto::lazy
