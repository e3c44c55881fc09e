#include "tenuto/data.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ir/shapes/shape_inference.h"
#include "lazy/eval/contents.h"
#include "lazy/eval/foreign_arrays.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/layout.h"
#include "lazy/tensor/record.h"
#include "lazy/tensor/shared_memory.h"
#include "lazy/tensor/views.h"
#include "runtime/devices.h"

namespace tenuto {
namespace {

using detail::Literal;
using lazy::Access;
using lazy::Fail;

ScalarType DefaultDtype(ScalarType type) {
  if (type == kFloat64) return kFloat32;
  return ir::IsInteger(type) ? kInt64 : type;
}

// The rank limit bounds the recursion.
void Flatten(const Literal& literal, const ir::Dims& dims, size_t depth,
             std::vector<const Scalar*>& values) {
  if (literal.is_list != (depth < dims.size()) ||
      (literal.is_list && dims[depth] != std::ssize(literal.elements))) {
    Fail("the lists at depth ", depth, " differ in length");
  }
  if (!literal.is_list) values.push_back(&literal.value);
  for (const Literal& element : literal.elements) Flatten(element, dims, depth + 1, values);
}

ir::Dims CheckedDims(IntArrayRef sizes) {
  ir::ShapeContext context(lazy::OpScope::Current());
  ir::Dims dims;
  for (const int64_t size : sizes) dims.push_back(context.Dimension(size));
  ir::RequireWithinLimits(dims, context.origin());
  return dims;
}

Tensor ShareBlob(runtime::Device& device, void* data, ir::Dims dims,
                 std::function<void(void*)> deleter, ScalarType dtype) {
  if (data == nullptr && symint::Product(dims) != 0) Fail("the pointer is null");
  std::shared_ptr<void> owner;
  if (deleter) owner.reset(data, std::move(deleter));
  return lazy::NewSharedBase(device, data, dtype, std::move(dims), std::move(owner));
}

}  // namespace

Tensor detail::FromArray(const void* data, int64_t count, ScalarType type,
                         std::optional<ScalarType> dtype) {
  TENUTO_OP("tensor");
  const ScalarType to = dtype.value_or(DefaultDtype(type));
  runtime::BufferPtr buffer =
      lazy::NewBuffer(count * ir::ByteSize(to), [&](std::span<std::byte> bytes) {
        if (type == to && count > 0) std::memcpy(bytes.data(), data, bytes.size());
        for (int64_t i = 0; type != to && i < count; ++i) {
          ir::StoreElement(bytes.data(), i, to, ir::Cast(ir::LoadElement(data, i, type), type, to));
        }
      });
  return Access::NewBase(lazy::NewInput(std::move(buffer), to, {count}));
}

Tensor tensor(const Literal& data, std::optional<ScalarType> dtype) {
  TENUTO_OP("tensor");
  ir::Dims dims;
  for (const Literal* list = &data; list->is_list; list = list->elements.data()) {
    dims.emplace_back(std::ssize(list->elements));
    if (list->elements.empty()) break;
  }
  ir::RequireWithinLimits(dims, lazy::OpScope::Current());
  std::vector<const Scalar*> values;
  Flatten(data, dims, 0, values);

  ScalarType widest = values.empty() ? kFloat32 : kBool;
  for (const Scalar* value : values) widest = ir::PromoteTypes(widest, value->type());
  const ScalarType to = dtype.value_or(DefaultDtype(widest));
  const auto fill = [&](std::span<std::byte> bytes) {
    for (int64_t i = 0; const Scalar* value : values) {
      ir::StoreElement(bytes.data(), i++, to,
                       value->isFloatingPoint() ? ir::FromDouble(value->toDouble(), to)
                                                : ir::FromInt(value->toLong(), to));
    }
  };
  runtime::BufferPtr buffer = lazy::NewBuffer(std::ssize(values) * ir::ByteSize(to), fill);
  return Access::NewBase(lazy::NewInput(std::move(buffer), to, std::move(dims)));
}

Tensor from_blob(void* data, IntArrayRef sizes, ScalarType dtype) {
  return from_blob(data, sizes, std::function<void(void*)>(), dtype);
}

Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, ScalarType dtype) {
  return from_blob(data, sizes, strides, nullptr, dtype);
}

Tensor from_blob(void* data, IntArrayRef sizes, std::function<void(void*)> deleter,
                 ScalarType dtype) {
  TENUTO_OP("from_blob");
  return ShareBlob(runtime::Host(), data, CheckedDims(sizes), std::move(deleter), dtype);
}

Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides,
                 std::function<void(void*)> deleter, ScalarType dtype) {
  TENUTO_OP("from_blob");
  return lazy::FromBlob(runtime::Host(), data, sizes, strides, std::move(deleter), dtype);
}

Tensor lazy::FromBlob(runtime::Device& device, void* data, IntArrayRef sizes,
                      std::optional<IntArrayRef> given_strides, std::function<void(void*)> deleter,
                      ScalarType dtype) {
  if (!given_strides) return ShareBlob(device, data, CheckedDims(sizes), std::move(deleter), dtype);
  const IntArrayRef strides = *given_strides;
  if (strides.size() != sizes.size())
    Fail(sizes.size(), " sizes came with ", strides.size(), " strides");
  lazy::Layout layout = {.dims = CheckedDims(sizes)};
  for (const int64_t stride : strides) {
    if (stride < 0) Fail("the stride ", stride, " is negative");
    const int64_t size = sizes[layout.strides.size()];
    if (size > 1 && stride > ir::kMaxElements / size) Fail("the stride ", stride, " overflows");
    layout.strides.emplace_back(stride);
  }
  // Strides that only reorder a dense array are part of the program, which gives better loops.
  std::vector<int64_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t d) { return strides[d]; });
  lazy::Layout stored;
  std::vector<int32_t> inverse(sizes.size());
  for (const int64_t d : order) {
    inverse[d] = static_cast<int32_t>(stored.dims.size());
    stored.dims.push_back(layout.dims[d]);
    stored.strides.push_back(layout.strides[d]);
  }
  if (stored.strides == lazy::ContiguousStrides(stored.dims)) {
    const Tensor dense = ShareBlob(device, data, stored.dims, std::move(deleter), dtype);
    return std::ranges::is_sorted(order)
               ? dense
               : lazy::RecordView(aten::permute, dense, {}, ir::Attrs::Dims(inverse));
  }
  std::vector<int64_t> view = sizes.vec();
  view.insert(view.end(), strides.begin(), strides.end());
  view.push_back(0);
  return lazy::RecordView(
      aten::as_strided,
      ShareBlob(device, data, CheckedDims(layout.span()), std::move(deleter), dtype), view);
}

}  // namespace tenuto
