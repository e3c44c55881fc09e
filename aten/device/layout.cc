#include "aten/device/layout.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <tuple>

#include "lazy/ops/support/common.h"
#include "tenuto/ops.h"

namespace tenuto::aten_device {
namespace {

int64_t Product(IntegerSpan sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

// A layout as a part of a contiguous tensor. Dimension i of that is the layout's `dims[i]`, and it
// has one more for the gap between neighbouring elements.
struct Box {
  Integers dims, room, starts;
};

std::optional<Box> BoxAround(const Layout& layout, int64_t total, const Integers& dims) {
  Box box = {.dims = dims};
  int64_t outer = total;
  for (size_t i = 0; i <= dims.size(); ++i) {
    const bool is_gap = i == dims.size();
    const int64_t inner = is_gap ? 1 : layout.strides[dims[i]];
    if (outer % inner != 0) return std::nullopt;
    const int64_t room = outer / inner, start = layout.offset / inner % room;
    if (!is_gap && start + layout.sizes[dims[i]] > room) return std::nullopt;
    box.room.push_back(room);
    box.starts.push_back(start);
    outer = inner;
  }
  return box;
}

std::optional<Box> FindBox(const Layout& layout, int64_t total) {
  if (layout.offset >= total) return std::nullopt;
  Integers dims;
  for (int64_t dim = 0; dim < std::ssize(layout.sizes); ++dim) {
    if (layout.strides[dim] > 0) dims.push_back(dim);
  }
  // A size of 1 keeps its place where it can, so that the graph is that of other sizes.
  std::ranges::sort(dims, {}, [&](int64_t dim) {
    return std::tuple(-layout.strides[dim], layout.sizes[dim] != 1, dim);
  });
  if (std::optional<Box> box = BoxAround(layout, total, dims)) return box;
  const auto ones = std::ranges::remove(dims, 1, [&](int64_t dim) { return layout.sizes[dim]; });
  dims.erase(ones.begin(), ones.end());
  return BoxAround(layout, total, dims);
}

// A reshape that is spelt in the tensor's own sizes, except where it splits a dimension. Plain
// numbers would be new symbols, and leave the kernels dividing by sizes that are in fact equal.
Tensor Regrouped(const Tensor& tensor, IntegerSpan from, IntegerSpan to) {
  Sizes sizes(to.begin(), to.end());
  // From the back, each round takes the fewest dimensions of both that have equally many elements.
  for (size_t i = from.size(), j = to.size(); i > 0 && j > 0;) {
    const size_t from_end = i--, to_end = j--;
    for (int64_t have = from[i], want = to[j]; have != want && (have < want ? i : j) > 0;) {
      have < want ? have *= from[--i] : want *= to[--j];
    }
    if (i == 0 || j == 0) i = j = 0;  // what is left of the other has the size 1
    if (to_end - j > 1) continue;
    sizes[j] = tensor.size(static_cast<int64_t>(i));
    for (size_t dim = i + 1; dim < from_end; ++dim)
      sizes[j] *= tensor.size(static_cast<int64_t>(dim));
  }
  return reshape(tensor, sizes);
}

Tensor CutBox(Tensor view, IntegerSpan shape, const Layout& layout, Box box) {
  const bool has_gap = box.room.back() != 1;
  if (!has_gap) box.room.pop_back();
  if (!std::ranges::equal(box.room, shape)) view = Regrouped(view, shape, box.room);
  if (has_gap) view = select(view, -1, box.starts.back());
  for (int64_t i = 0; i < std::ssize(box.dims); ++i) {
    const int64_t size = layout.sizes[box.dims[i]];
    if (size != box.room[i]) view = narrow(view, i, box.starts[i], size);
  }
  if (std::ranges::is_sorted(box.dims)) return view;
  Integers order = AllDims(box.dims.size());
  std::ranges::sort(order, {}, [&](int64_t i) { return box.dims[i]; });
  return permute(view, IntegerSpan(order));
}

// Adds the layout's dimensions that are not among `dims`.
Tensor Expand(Tensor view, const Layout& layout, const Integers& dims) {
  Integers sizes(layout.sizes.size(), -1);
  bool repeats = false;
  for (int64_t dim = 0; dim < std::ssize(sizes); ++dim) {
    if (std::ranges::find(dims, dim) != dims.end()) continue;
    view = unsqueeze(view, dim);
    sizes[dim] = layout.sizes[dim];
    repeats |= sizes[dim] != 1;
  }
  return repeats ? broadcast_to(view, sizes) : view;
}

}  // namespace

Layout::Layout(const Strided& tensor)
    : sizes(tensor.sizes.begin(), tensor.sizes.end()),
      strides(tensor.strides.begin(), tensor.strides.end()),
      offset(tensor.offset) {
  if (!tensor.element.is_complex) return;
  for (int64_t& stride : strides) stride *= 2;
  offset *= 2;
  sizes.push_back(2);
  strides.push_back(1);
}

int64_t Layout::numel() const { return Product(sizes); }

bool IsContiguous(IntegerSpan sizes, IntegerSpan strides) {
  int64_t dense = 1;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    if (sizes[dim] != 1 && strides[dim] != dense) return Product(sizes) == 0;
    dense *= sizes[dim];
  }
  return true;
}

Integers AllDims(size_t rank) {
  Integers dims(rank);
  std::iota(dims.begin(), dims.end(), 0);
  return dims;
}

Order MemoryOrder(IntegerSpan sizes, IntegerSpan strides) {
  if (IsContiguous(sizes, strides)) return {};
  Order order = AllDims(sizes.size());
  std::ranges::sort(order, {}, [&](int64_t dim) { return std::tuple(-strides[dim], dim); });
  return order;
}

Integers Permuted(IntegerSpan values, const Order& order) {
  Integers permuted(values.begin(), values.end());
  for (size_t i = 0; i < order.size(); ++i) permuted[i] = values[order[i]];
  return permuted;
}

Integers DenseStrides(IntegerSpan sizes, const Order& order) {
  Integers strides(sizes.size());
  int64_t stride = 1;
  for (size_t i = sizes.size(); i-- > 0;) {
    const size_t dim = order.empty() ? i : order[i];
    strides[dim] = stride;
    stride *= std::max<int64_t>(sizes[dim], 1);
  }
  return strides;
}

Tensor ViewOf(const Tensor& base, IntegerSpan shape, const Layout& layout) {
  if (layout.offset == 0 && std::ranges::equal(layout.sizes, shape) &&
      IsContiguous(layout.sizes, layout.strides)) {
    return base;
  }
  const int64_t total = Product(shape);
  if (total == 0 && layout.numel() == 0) return reshape(base, layout.sizes);
  const std::optional<Box> box = FindBox(layout, total);
  if (!box) return as_strided(base, layout.sizes, layout.strides, layout.offset);
  return Expand(CutBox(base, shape, layout, *box), layout, box->dims);
}

}  // namespace tenuto::aten_device
