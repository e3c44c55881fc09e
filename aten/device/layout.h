#pragma once

// Sizes and strides, and the views that give them.

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/container/inlined_vector.h"
#include "aten/device/strided.h"
#include "tenuto/tensor.h"

namespace tenuto::aten_device {

using Integers = absl::InlinedVector<int64_t, 6>;
using IntegerSpan = std::span<const int64_t>;
// Dimensions, from the outermost in memory to the innermost. Empty stands for row-major.
using Order = Integers;

// Of real numbers: a complex tensor gets a last dimension of 2.
struct Layout {
  explicit Layout(const Strided& tensor);

  int64_t numel() const;

  Integers sizes, strides;
  int64_t offset;
};

bool IsContiguous(IntegerSpan sizes, IntegerSpan strides);
// 0, 1, ... rank - 1.
Integers AllDims(size_t rank);
Order MemoryOrder(IntegerSpan sizes, IntegerSpan strides);
Integers Permuted(IntegerSpan values, const Order& order);
Integers DenseStrides(IntegerSpan sizes, const Order& order);

// The view with that layout of a contiguous tensor of the given shape.
//
// Strides that are known only at launch would hide from the compiler which loops are contiguous. So
// where it can, which is nearly always, this cuts a box from the reshaped tensor, and then permutes
// and expands it.
Tensor ViewOf(const Tensor& base, IntegerSpan shape, const Layout& layout);

}  // namespace tenuto::aten_device
