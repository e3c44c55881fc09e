// Views as strides and an offset, as eager has them. Compiled code uses index maps instead.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "ir/interpreter/interpreter.h"
#include "ir/interpreter/ops.h"

namespace tenuto::ir::interpreter {
namespace {

Array CopyStrided(const Array& source, const Sizes& sizes, const Sizes& strides, int64_t offset) {
  Array result = MakeArray(source.dtype, sizes);
  Sizes index(sizes.size());
  for (int64_t i = 0, count = CountElements(sizes); i < count; ++i, Advance(index, sizes)) {
    int64_t position = offset;
    for (size_t d = 0; d < index.size(); ++d) position += index[d] * strides[d];
    Set(result, i, Get(source, position));
  }
  return result;
}

int64_t FromEnd(int64_t position, int64_t size) {
  return position < 0 ? position + size : position;
}

// A step that is never taken may be too large to multiply.
int64_t Stepped(int64_t stride, int64_t step, int64_t count) {
  return count > 1 ? stride * step : 0;
}

}  // namespace

int64_t CountElements(std::span<const int64_t> sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) count *= size;
  return count;
}

Sizes RowMajorStrides(std::span<const int64_t> sizes) {
  Sizes strides(sizes.size());
  for (size_t d = 0; d < sizes.size(); ++d) strides[d] = CountElements(sizes.subspan(d + 1));
  return strides;
}

void Advance(std::span<int64_t> index, std::span<const int64_t> sizes) {
  for (size_t d = index.size(); d-- > 0;) {
    if (++index[d] < sizes[d]) return;
    index[d] = 0;
  }
}

Array MakeArray(DType dtype, Sizes sizes) {
  Array array = {dtype, std::move(sizes)};
  array.data.resize(CountElements(array.sizes) * ByteSize(dtype));
  return array;
}

Array Broadcast(const Array& array, const Sizes& sizes) {
  if (array.sizes == sizes) return array;
  Sizes strides = RowMajorStrides(array.sizes);
  for (size_t d = 0; d < strides.size(); ++d) {
    if (array.sizes[d] == 1) strides[d] = 0;
  }
  strides.insert(strides.begin(), sizes.size() - strides.size(), 0);
  return CopyStrided(array, sizes, strides, 0);
}

Array RunView(const Call& call) {
  const Array& source = *call.tensors[0];
  const Attrs& attrs = call.node.attrs;
  const Sizes& arguments = call.size_operands;
  const Sizes& sizes = call.result_sizes;
  const Sizes source_strides = RowMajorStrides(source.sizes);
  const int dim = attrs.dim_if_any().value_or(0);
  Sizes strides = source_strides;
  int64_t offset = 0;
  switch (call.node.kind) {
    case aten::expand:
      return Broadcast(source, sizes);
    case aten::permute:
      for (size_t d = 0; d < attrs.dims().size(); ++d) strides[d] = source_strides[attrs.dims()[d]];
      break;
    case aten::narrow:
      offset = FromEnd(arguments[0], source.sizes[dim]) * strides[dim];
      break;
    case aten::slice:
      offset = std::clamp<int64_t>(FromEnd(arguments[0], source.sizes[dim]), 0, source.sizes[dim]) *
               strides[dim];
      strides[dim] = Stepped(strides[dim], arguments[2], sizes[dim]);
      break;
    case aten::select:
      offset = FromEnd(arguments[0], source.sizes[dim]) * strides[dim];
      strides.erase(strides.begin() + dim);
      break;
    case aten::flip:
      for (const int32_t d : attrs.dims()) {
        offset += (sizes[d] - 1) * strides[d];
        strides[d] = -strides[d];
      }
      break;
    case aten::unfold:
      strides.push_back(source_strides[dim]);
      strides[dim] = Stepped(strides[dim], arguments[1], sizes[dim]);
      break;
    case aten::as_strided:
      strides.assign(arguments.begin() + std::ssize(sizes), arguments.end() - 1);
      offset = arguments.back();
      break;
    default:  // The rest keep the elements in their order.
      return {source.dtype, sizes, source.data};
  }
  return CopyStrided(source, sizes, strides, offset);
}

}  // namespace tenuto::ir::interpreter
