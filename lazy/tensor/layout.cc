#include "lazy/tensor/layout.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "ir/shapes/shape_inference.h"
#include "lazy/eval/materialize.h"
#include "lazy/tensor/op_scope.h"
#include "lazy/tensor/open_views.h"

namespace tenuto::lazy {
namespace {

using ir::Dims;
using ir::Expr;

// The stride for a new dimension of size 1, in front of dimension `next`.
Expr StrideBefore(const Dims& dims, const Dims& strides, size_t next) {
  return next < dims.size() ? dims[next] * strides[next] : 1;
}

Dims ExpandedStrides(const Layout& from, const Dims& dims) {
  const size_t added = dims.size() - from.dims.size();
  Dims strides(dims.size());
  for (size_t d = dims.size(); d-- > 0;) {
    if (d >= added) {
      if (from.dims[d - added] != 1 || dims[d] == 1) strides[d] = from.strides[d - added];
    } else if (dims[d] == 1 && !from.dims.empty()) {
      strides[d] = StrideBefore(dims, strides, d + 1);
    }
  }
  return strides;
}

void Apply(const ViewStep& step, ir::DType dtype, Layout& layout) {
  const ir::Type from = {.dtype = dtype, .dims = layout.dims};
  absl::InlinedVector<const ir::Type*, 8> operands = {&from};
  for (const NodeRef& size : step.sizes) operands.push_back(&size->type);
  ir::ShapeContext context(step.origin);
  ir::Type to = {.dtype = step.dtype.value_or(dtype)};
  ir::InferShape(step.kind, operands, step.attrs, context, to);

  Dims& strides = layout.strides;
  const int32_t dim = step.attrs.dim_if_any().value_or(0);
  switch (step.kind) {
    case aten::reshape:
      // It was recorded as a view because there are such strides.
      strides = ReshapedStrides(layout, to.dims).value_or(ContiguousStrides(to.dims));
      break;
    case aten::expand:
      strides = ExpandedStrides(layout, to.dims);
      break;
    case aten::permute: {
      const Dims before = strides;
      for (size_t d = 0; d < before.size(); ++d) strides[d] = before[step.attrs.dims()[d]];
      break;
    }
    case aten::unsqueeze:
      strides.insert(strides.begin() + dim, StrideBefore(from.dims, strides, dim));
      break;
    case aten::squeeze:
      strides.erase(strides.begin() + dim);
      break;
    case aten::narrow:
    case aten::slice:
    case aten::select: {
      const ir::Window window = ir::WindowOf(step.kind, operands, dim, context);
      layout.offset = layout.offset + (window.start * strides[dim]);
      strides[dim] = strides[dim] * Min(window.step, Max(from.dims[dim], 1));
      if (step.kind == aten::select) strides.erase(strides.begin() + dim);
      break;
    }
    case aten::flip:  // of an imported array
      for (const int32_t d : step.attrs.dims()) {
        layout.offset = layout.offset + ((from.dims[d] - 1) * strides[d]);
        strides[d] = -strides[d];
      }
      break;
    case aten::unfold:
      strides.push_back(strides[dim]);
      strides[dim] = strides[dim] * step.sizes[1]->type.size;
      break;
    case prim::reinterpret: {
      const int old_bytes = ir::ByteSize(from.dtype), new_bytes = ir::ByteSize(to.dtype);
      if (old_bytes == new_bytes) break;
      for (Expr& stride : strides) stride = FloorDiv(stride * old_bytes, new_bytes);
      strides.back() = 1;
      layout.offset = FloorDiv(layout.offset * old_bytes, new_bytes);
      break;
    }
    case aten::as_strided:
      strides.clear();
      for (int d = 0; d < to.rank(); ++d) strides.push_back(step.sizes[to.rank() + d]->type.size);
      layout.offset = step.sizes.back()->type.size;
      break;
    default:
      break;
  }
  layout.dims = std::move(to.dims);
}

// Views nest only so deep: see views.cc.
Layout LayoutOf(TensorImpl& tensor, void (*prepare)(const NodeRef&)) {
  if (tensor.parent() == nullptr) {
    const NodeRef value(tensor.value());
    prepare(value);
    return {value->type.dims, ContiguousStrides(value->type.dims)};
  }
  Layout layout = LayoutOf(*tensor.parent(), prepare);
  for (const NodeRef& size : tensor.step().sizes) prepare(size);
  Apply(tensor.step(), tensor.parent()->dtype(), layout);
  return layout;
}

}  // namespace

bool Layout::is_contiguous() const {
  if (symint::Product(dims) == 0) return true;
  Expr expected = 1;
  for (size_t d = dims.size(); d-- > 0;) {
    if (dims[d] != 1 && strides[d] != expected) return false;
    expected = expected * dims[d];
  }
  return true;
}

int64_t Layout::lowest() const {
  Expr position = offset;
  for (size_t d = 0; d < dims.size(); ++d) position = position + Min((dims[d] - 1) * strides[d], 0);
  return position.constant();
}

int64_t Layout::span() const {
  Expr last = 0;
  for (size_t d = 0; d < dims.size(); ++d) {
    if (dims[d] == 0) return 0;
    last = last + ((dims[d] - 1) * Max(strides[d], -strides[d]));
  }
  return last.constant() + 1;
}

Dims ContiguousStrides(const Dims& dims) {
  Dims strides(dims.size());
  Expr stride = 1;
  for (size_t d = dims.size(); d-- > 0;) {
    strides[d] = stride;
    if (dims[d] != 0) stride = stride * dims[d];
  }
  return strides;
}

Layout Broadcast(const Layout& layout, const Dims& dims) {
  ir::ShapeContext context(OpScope::Current());
  const size_t added = dims.size() - layout.dims.size();
  for (size_t d = added; d < dims.size(); ++d)
    context.ExpansionStep(layout.dims[d - added], dims[d]);
  return {dims, ExpandedStrides(layout, dims), layout.offset};
}

Layout SymbolicLayout(TensorImpl& tensor) {
  CloseViewsUpTo(tensor);
  return LayoutOf(tensor, RefreshStaleShape);
}

Layout ResolvedLayout(TensorImpl& tensor) {
  CloseViewsUpTo(tensor);
  return LayoutOf(tensor, ResolveShape);
}

// Each run of old dimensions that is evenly spaced must hold a whole run of new ones.
std::optional<Dims> ReshapedStrides(const Layout& layout, const Dims& dims) {
  if (layout.dims.empty() || symint::Product(layout.dims) == 0) return ContiguousStrides(dims);
  Dims strides(dims.size());
  size_t unplaced = dims.size();
  Expr spacing = layout.strides.back(), run = 1;
  for (size_t d = layout.dims.size(); d-- > 0;) {
    run = run * layout.dims[d];
    if (d > 0 && (layout.dims[d - 1] == 1 || layout.strides[d - 1] == run * spacing)) continue;
    Expr placed = 1;
    while (unplaced > 0 && (placed != run || dims[unplaced - 1] == 1)) {
      strides[--unplaced] = placed * spacing;
      placed = placed * dims[unplaced];
    }
    if (placed != run) return std::nullopt;
    if (d > 0) spacing = layout.strides[d - 1];
    run = 1;
  }
  if (unplaced > 0) return std::nullopt;
  return strides;
}

}  // namespace tenuto::lazy
