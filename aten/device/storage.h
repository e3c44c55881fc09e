#pragma once

// A tensor on the device is a shell of sizes and strides, which ATen keeps. Its storage holds one
// lazy tensor, and any layout is a view of that, so the device needs no kernel for a view.
//
// PyTorch does arithmetic on a storage's pointer, and makes new storages from the result. So an
// Address has the number of the storage in its high bits and an offset in its low ones.
//
// Everything here needs a TENUTO_OP in scope. Complex values have a last dimension of 2.

#include "aten/device/layout.h"
#include "aten/device/strided.h"
#include "tenuto/tensor.h"

namespace tenuto::aten_device {

// A view of the storage. Use it before any write to that, or clone it.
Tensor Read(const Strided& tensor);

// `value` has the target's dtype and sizes. Where elements of the target share memory, the first
// one's value counts.
void Write(const Strided& target, Tensor value);

// The present values of `value`, with the dimensions in that order, as a storage of their own.
Address NewStorage(Tensor value, const Order& order);

// The sizes as numbers. It runs what a data-dependent one needs.
Integers ShapeOf(const Tensor& value);

}  // namespace tenuto::aten_device
