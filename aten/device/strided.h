#pragma once

// A tensor of PyTorch's on the device, as ATen describes it.

#include <cstdint>
#include <span>

#include "tenuto/dtype.h"

namespace tenuto::aten_device {

// What PyTorch takes for a pointer to a storage. No memory is behind it: see storage.h.
using Address = uintptr_t;

// A complex element is two of `dtype`.
struct Element {
  ScalarType dtype = kUInt8;
  bool is_complex = false;

  bool operator==(const Element&) const = default;
};

// It borrows its sizes and strides.
struct Strided {
  Address storage = 0;  // 0 stands for None
  int64_t offset = 0;   // this and the strides count elements
  std::span<const int64_t> sizes, strides;
  Element element;
  bool is_negated = false;
  bool is_conjugated = false;
};

}  // namespace tenuto::aten_device
