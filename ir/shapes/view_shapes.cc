// Every view: its shape, and where it reads.

#include "ir/shapes/view_shapes.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "symint/compare.h"
#include "symint/expr.h"
#include "symint/rewrite.h"

namespace tenuto::ir {
namespace {

using Kind = Check::Kind;

// A position that may count from the end.
Expr Wrap(const Expr& position, const Expr& size) {
  if (symint::IsNonNegative(position)) return position;
  return position - (size * Max(Min(position, 0), -1));
}

void InferReshape(Operands operands, const Attrs& attrs, ShapeContext& context, Dims& dims) {
  for (const Type* size : operands.subspan(1)) dims.push_back(context.Dimension(size->size));
  RequireWithinLimits(dims, context.origin());
  const Expr given = symint::Product(dims);
  const Expr numel = operands[0]->numel();
  if (!attrs.dim_if_any()) {
    context.Require(Kind::kEqual, given, numel,
                    "a shape of $0 elements is invalid for an input of size $1");
    return;
  }
  context.Require(Kind::kAtMost, 1, given, "the size -1 is ambiguous next to a size of 0");
  const Expr inferred = context.Abbreviate(FloorDiv(numel, given, symint::Divisors::kPositive));
  context.Require(Kind::kEqual, inferred * given, numel,
                  "the shape is invalid for an input of size $1");
  dims.insert(dims.begin() + attrs.dim(), inferred);
}

void InferExpand(Operands operands, ShapeContext& context, Dims& dims) {
  for (const Type* size : operands.subspan(1)) dims.push_back(context.Dimension(size->size));
  const Dims& from = operands[0]->dims;
  const size_t added = dims.size() - from.size();
  for (size_t d = 0; d < from.size(); ++d) context.ExpansionStep(from[d], dims[added + d]);
}

void InferUnfold(Operands operands, int dim, ShapeContext& context, Dims& dims) {
  dims = operands[0]->dims;
  const Expr size = context.Dimension(operands[1]->size);
  const Expr& step = operands[2]->size;
  context.Require(Kind::kAtMost, size, dims[dim], "a window of $0 is longer than the size $1");
  context.Require(Kind::kAtMost, 1, step, "the step must be positive, but is $1");
  dims[dim] = context.Abbreviate(FloorDiv(dims[dim] - size, step, symint::Divisors::kPositive) + 1);
  dims.push_back(size);
}

void InferAsStrided(Operands operands, ShapeContext& context, Dims& dims) {
  const size_t rank = (operands.size() - 2) / 2;
  for (size_t d = 0; d < rank; ++d) dims.push_back(context.Dimension(operands[1 + d]->size));
  RequireWithinLimits(dims, context.origin());
  Expr last = operands.back()->size;
  context.Require(Kind::kAtMost, 0, last, "the storage offset $1 is negative");
  for (size_t d = 0; d < rank; ++d) {
    const Expr& stride = operands[1 + rank + d]->size;
    context.Require(Kind::kAtMost, 0, stride, "the stride $1 is negative");
    last = last + ((dims[d] - 1) * stride);
  }
  context.Require(Kind::kAtMost, (last + 1) * Min(symint::Product(dims), 1), operands[0]->numel(),
                  "the view spans $0 elements, but the storage has $1");
}

}  // namespace

Window WindowOf(OpKind kind, Operands operands, int dim, ShapeContext& context) {
  const Expr& size = operands[0]->dims[dim];
  const Expr& position = operands[1]->size;
  if (kind == aten::select) {
    context.Require(Kind::kInRange, position, size, "index $0 is out of range for size $1");
    return {context.Abbreviate(Wrap(position, size)), 1, 1};
  }
  if (kind == aten::narrow) {
    context.Require(Kind::kAtMost, position, size, "the start $0 is past the size $1");
    context.Require(Kind::kAtMost, -size, position, "the start $1 is before $0");
    const Expr start = context.Abbreviate(Wrap(position, size));
    const Expr length = context.Dimension(operands[2]->size);
    context.Require(Kind::kAtMost, length, size - start,
                    "the length $0 exceeds the $1 elements that follow the start");
    return {start, length, 1};
  }
  const auto clamp = [&](const Expr& bound) {
    return context.Abbreviate(Min(Max(Wrap(bound, size), 0), size));
  };
  const Expr& step = operands[3]->size;
  context.Require(Kind::kAtMost, 1, step, "the step must be positive, but is $1");
  const Expr start = clamp(position);
  const Expr steps = -FloorDiv(start - clamp(operands[2]->size), step, symint::Divisors::kPositive);
  return {start, context.Abbreviate(Max(steps, 0)), step};
}

void InferViewShape(OpKind kind, Operands operands, const Attrs& attrs, ShapeContext& context,
                    Dims& dims) {
  if (kind == prim::view) return;
  const Dims& from = operands[0]->dims;
  dims.clear();
  switch (kind) {
    case aten::reshape:
      InferReshape(operands, attrs, context, dims);
      break;
    case aten::expand:
      InferExpand(operands, context, dims);
      break;
    case aten::unfold:
      InferUnfold(operands, attrs.dim(), context, dims);
      break;
    case aten::as_strided:
      InferAsStrided(operands, context, dims);
      break;
    case aten::permute:
      for (const int32_t d : attrs.dims()) dims.push_back(from[d]);
      return;
    case aten::unsqueeze:
      dims = from;
      dims.insert(dims.begin() + attrs.dim(), 1);
      break;
    case aten::squeeze:
      context.Require(Kind::kEqual, from[attrs.dim()], 1, "the dimension has size $0, not 1");
      dims = from;
      dims.erase(dims.begin() + attrs.dim());
      return;
    case aten::select:
      WindowOf(kind, operands, attrs.dim(), context);
      dims = from;
      dims.erase(dims.begin() + attrs.dim());
      return;
    case aten::narrow:
    case aten::slice:
      dims = from;
      dims[attrs.dim()] = WindowOf(kind, operands, attrs.dim(), context).length;
      return;
    case prim::require:
      context.Require(Kind::kAtMost, operands[1]->size, operands[2]->size,
                      "a size is not what the op needs: $0 exceeds $1");
      [[fallthrough]];
    default:
      dims = from;
      return;
  }
  RequireWithinLimits(dims, context.origin());
}

Dims BroadcastIndex(const Dims& operand, const Dims& dims, ShapeContext& context) {
  const Dims axes = Axes(dims);
  const size_t added = dims.size() - operand.size();
  Dims index;
  for (size_t d = 0; d < operand.size(); ++d) {
    index.push_back(axes[added + d] * context.ExpansionStep(operand[d], dims[added + d]));
  }
  return index;
}

Dims ViewIndex(OpKind kind, Operands operands, const Attrs& attrs, const Dims& dims,
               ShapeContext& context) {
  const Dims& from = operands[0]->dims;
  const Dims axes = Axes(dims);
  const auto at_position = [&](const Expr& position) {
    const auto index = symint::Delinearize(position, from);
    return Dims(index.begin(), index.end());
  };
  Dims index = axes;
  switch (kind) {
    case aten::reshape:
      return at_position(symint::Linearize(axes, dims));
    case aten::as_strided: {
      Expr position = operands.back()->size;
      for (size_t d = 0; d < axes.size(); ++d) {
        position = position + (axes[d] * operands[1 + axes.size() + d]->size);
      }
      return at_position(position);
    }
    case aten::expand:
      return BroadcastIndex(from, dims, context);
    case aten::permute:
      for (size_t d = 0; d < axes.size(); ++d) index[attrs.dims()[d]] = axes[d];
      break;
    case aten::unsqueeze:
      index.erase(index.begin() + attrs.dim());
      break;
    case aten::squeeze:
      index.insert(index.begin() + attrs.dim(), 0);
      break;
    case aten::select:
      index.insert(index.begin() + attrs.dim(),
                   WindowOf(kind, operands, attrs.dim(), context).start);
      break;
    case aten::narrow:
    case aten::slice: {
      const Window window = WindowOf(kind, operands, attrs.dim(), context);
      index[attrs.dim()] = window.start + (axes[attrs.dim()] * window.step);
      break;
    }
    case aten::flip:
      for (const int32_t d : attrs.dims()) index[d] = dims[d] - 1 - axes[d];
      break;
    case aten::unfold:
      index.pop_back();
      index[attrs.dim()] = (axes[attrs.dim()] * operands[2]->size) + axes.back();
      break;
    default:
      break;
  }
  return index;
}

}  // namespace tenuto::ir
