// The derivatives of the primitives that move or join elements. g is the result's gradient.

#include "lazy/autograd/derivatives.h"

#include <cstddef>
#include <cstdint>
#include <utility>

#include "lazy/ops/indexing.h"
#include "lazy/ops/support/common.h"

namespace tenuto::lazy {
namespace {

using ir::Combine;

Sizes Arguments(const Derivation& op) {
  Sizes arguments;
  for (size_t i = 0; i < op.arguments.size(); ++i) arguments.push_back(op.Argument(i));
  return arguments;
}

// A position that may count from the end.
SymInt FromStart(const SymInt& position, const SymInt& size) {
  return position + (size * (-position).max(ConstantSize(0)).min(ConstantSize(1)));
}

Tensor Padded(const Tensor& x, SymIntArrayRef amounts, ir::DimSpan dims) {
  const Tensor zero = Constant(0, x);
  return Record(aten::constant_pad_nd, x.dtype(), {&x, &zero}, amounts, Attrs::Dims(dims));
}

Tensor OfView(const Derivation& op, const Tensor& g) {
  const Sizes sizes = op.Sizes(0);
  const int32_t dim = op.attrs.dim_if_any().value_or(0);
  switch (op.kind) {
    case prim::require:
      return g;
    case aten::reshape:
      return Reshaped(g, sizes);
    case aten::expand:
      return SumTo(g, sizes);
    case aten::unsqueeze:
      return Squeezed(g, dim);
    case aten::squeeze:
      return Unsqueezed(g, dim);
    case aten::flip:
      return Record(aten::flip, g.dtype(), {&g}, {}, op.attrs);
    case aten::permute: {
      DimList inverse(op.attrs.dims().size());
      for (int32_t d = 0; d < g.dim(); ++d) inverse[op.attrs.dims()[d]] = d;
      return Permuted(g, inverse);
    }
    case aten::narrow: {
      const SymInt start = FromStart(op.Argument(0), sizes[dim]);
      return Padded(g, {start, sizes[dim] - start - g.size(dim)}, {dim});
    }
    case aten::select:
      return where(Positions(sizes[dim], g.dim() - dim) == FromStart(op.Argument(0), sizes[dim]),
                   Unsqueezed(g, dim), Constant(0, g));
    case aten::slice: {
      Tensor whole = zeros(sizes, g.dtype());
      Write(RecordView(aten::slice, whole, Arguments(op), op.attrs), g);
      return whole;
    }
    case aten::unfold:
      if (!sizes.empty()) return SumOfWindows(g, sizes, dim, op.Argument(1));
      [[fallthrough]];
    default: {  // the elements of as_strided may overlap in any way
      const Tensor all = Record(prim::iota, kInt64, {}, sizes);
      const Places read = {{Record(op.kind, kInt64, {&all}, Arguments(op), op.attrs)},
                           {ir::kIndexed}};
      return Reshaped(Scatter(zeros(all.numel(), g.dtype()), read, g, Combine::kSum), sizes);
    }
  }
}

Tensor IsZero(const Tensor& x) { return x == Constant(0, x); }
Tensor OneForZero(const Tensor& x) { return where(IsZero(x), Constant(1, x), x); }

// A product without one of its factors, given how many are zero and the product of the rest.
Tensor OtherFactors(const Tensor& factor, const Tensor& zeros, const Tensor& nonzero_product) {
  return where(zeros == Cast(IsZero(factor), zeros.dtype()), nonzero_product / OneForZero(factor),
               Constant(0, factor));
}

Tensor OfReduction(const Derivation& op, Tensor g) {
  const ir::ReductionAttrs reduction = op.attrs.reduction();
  const DimList dims(reduction.dims.begin(), reduction.dims.end());
  for (const int32_t d : dims) {
    if (reduction.reduced == Reduced::kDropped) g = Unsqueezed(g, d);
  }
  if (op.kind == aten::sum) return Expanded(g, op.Sizes(0));
  const Tensor x = op.Value(0);
  const auto count = [&](const Tensor& mask) {
    return Reduce(aten::sum, Cast(mask, kInt64), dims, Reduced::kKept);
  };
  if (op.kind == aten::prod) {
    return g * OtherFactors(x, count(IsZero(x)),
                            Reduce(aten::prod, OneForZero(x), dims, Reduced::kKept));
  }
  const Tensor wins = x == Reduce(op.kind, x, dims, Reduced::kKeptEvenIfEmpty);
  return g / count(wins) * wins;
}

Tensor OfScan(const Derivation& op, const Tensor& g) {
  const int64_t dim = op.attrs.dim();
  const auto sum_from_here = [&](const Tensor& x) { return flip(cumsum(flip(x, dim), dim), dim); };
  if (op.kind == aten::cumsum) return sum_from_here(g);
  // Nothing after the first zero matters.
  const Tensor x = op.Value(0);
  const Tensor zeros_so_far = cumsum(IsZero(x), dim);
  const Tensor is_first_zero = IsZero(x) & (zeros_so_far == ConstantSize(1));
  const Tensor at_zero = sum_from_here(g * cumprod(where(is_first_zero, Constant(1, x), x), dim));
  return where(IsZero(zeros_so_far), sum_from_here(g * cumprod(x, dim)) / OneForZero(x),
               where(is_first_zero, at_zero, Constant(0, x)));
}

// The gradient of a transposed operand is computed transposed, so that nothing has to be turned.
Gradients OfMatmul(const Derivation& op, const Tensor& g) {
  const auto turned = [](const Tensor& x) { return Transposed(x, -2, -1); };
  const auto gradient = [&](size_t i, const Tensor& left, const Tensor& right) -> Tensor {
    if (!op.Wants(i)) return {};
    const Derivation& source = *op.operands[i].source;
    const bool is_turned =
        source.kind == aten::permute && source.attrs.dims().back() == g.dim() - 2;
    Tensor product = is_turned ? matmul(turned(right), turned(left)) : matmul(left, right);
    if (g.dim() > 2) {
      Sizes sizes = op.Sizes(i);
      if (is_turned) std::swap(sizes.back(), sizes.end()[-2]);
      product = SumTo(product, sizes);
    }
    return is_turned ? turned(product) : product;
  };
  return {gradient(0, g, turned(op.Value(1))), gradient(1, turned(op.Value(0)), g)};
}

Places PlacesOf(const Derivation& op) {
  const bool gathers = op.kind == prim::gather;
  const ir::IndexingAttrs indexing = gathers ? op.attrs.gather() : op.attrs.scatter();
  Places places = {{}, {indexing.axes.begin(), indexing.axes.end()}, indexing.wraps};
  for (size_t i = gathers ? 1 : 2; i < op.operands.size(); ++i)
    places.indices.push_back(op.Value(i));
  return places;
}

Gradients OfScatter(const Derivation& op, const Tensor& g) {
  const Places places = PlacesOf(op);
  const Combine combine = op.attrs.scatter().combine;
  const auto read = [&](const Tensor& x) { return Gather(x, places); };
  if (combine == Combine::kSum) return {g, read(g)};
  if (combine == Combine::kReplace) {
    return {Scatter(g, places, zeros(op.Sizes(1), g.dtype()), combine), read(g)};
  }
  const Tensor x = op.Value(0), values = op.Value(1);
  const auto count = [&](const Tensor& among_x, const Tensor& among_values) {
    return Scatter(Cast(among_x, kInt64), places, Cast(among_values, kInt64), Combine::kSum);
  };
  if (combine == Combine::kProd) {
    const Tensor zeros = count(IsZero(x), IsZero(values));
    const Tensor rest = g * Scatter(OneForZero(x), places, OneForZero(values), combine);
    return {OtherFactors(x, zeros, rest), OtherFactors(values, read(zeros), read(rest))};
  }
  const Tensor best = Scatter(x, places, values, combine);
  const Tensor x_wins = x == best, value_wins = values == read(best);
  const Tensor share = g / count(x_wins, value_wins);
  return {share * x_wins, read(share) * value_wins};
}

Gradients OfCat(const Derivation& op, const Tensor& g) {
  Gradients pieces;
  SymInt start = ConstantSize(0);
  for (size_t i = 0; i < op.operands.size(); ++i) {
    const SymInt length = op.Sizes(i)[op.attrs.dim()];
    pieces.push_back(Record(aten::narrow, g.dtype(), {&g}, {start, length}, op.attrs));
    start += length;
  }
  return pieces;
}

}  // namespace

Tensor AddGradientOfGather(const Derivation& op, const Tensor& gradient, const Tensor& total) {
  return Scatter(total, PlacesOf(op), gradient, Combine::kSum);
}

Gradients Differentiate(const Derivation& op, const Tensor& gradient) {
  if (op.kind.is(ir::OpClass::kElementwise)) return DifferentiateElementwise(op, gradient);
  if (op.kind.is(ir::OpClass::kView)) return {OfView(op, gradient)};
  if (op.kind.is(ir::OpClass::kReduction)) return {OfReduction(op, gradient)};
  if (op.kind.is(ir::OpClass::kScan)) return {OfScan(op, gradient)};
  switch (op.kind) {
    case aten::matmul:
      return OfMatmul(op, gradient);
    case aten::cat:
      return OfCat(op, gradient);
    case prim::sum_to:
      return {Expanded(gradient, op.Sizes(0))};
    case prim::gather:
      return {AddGradientOfGather(op, gradient, zeros(op.Sizes(0), gradient.dtype()))};
    case prim::scatter:
      return OfScatter(op, gradient);
    case aten::constant_pad_nd: {
      Sizes amounts = Arguments(op);
      for (SymInt& amount : amounts) amount = -amount;
      return {Padded(gradient, amounts, op.attrs.dims())};
    }
    default:
      Fail(op.kind.name(), " has no derivative");
  }
}

}  // namespace tenuto::lazy
