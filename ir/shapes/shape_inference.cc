#include "ir/shapes/shape_inference.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/shapes/view_shapes.h"
#include "symint/compare.h"
#include "symint/expr.h"
#include "symint/rewrite.h"
#include "tenuto/error.h"

namespace tenuto::ir {
namespace {

using Kind = Check::Kind;

Expr SizeArithmetic(OpKind kind, const Expr& a, const Expr& b, ShapeContext& context) {
  if (kind == aten::size_div || kind == aten::size_mod) {
    context.Require(Kind::kNonZero, b, 0, "a size is divided by zero");
    Expr result = kind == aten::size_div ? FloorDiv(a, b) : Mod(a, b);
    if (result.is_constant() || symint::IsNonNegative(b)) return result;
    // Index arithmetic takes every divisor in sight to be positive.
    return context.Abbreviate(Max(result, 0)) - context.Abbreviate(Max(-result, 0));
  }
  switch (kind) {
    case aten::size_add:
      return a + b;
    case aten::size_sub:
      return a - b;
    case aten::size_mul:
      return a * b;
    case aten::size_min:
      return Min(a, b);
    default:
      return Max(a, b);
  }
}

// Broadcasts `dims` with `other`, aligned at the end. Returns whether `dims` changed.
bool BroadcastInto(Dims& dims, std::span<const Expr> other, ShapeContext& context) {
  bool changed = other.size() > dims.size();
  if (changed) dims.insert(dims.begin(), other.begin(), other.end() - std::ssize(dims));
  const size_t added = dims.size() - other.size();
  for (size_t d = 0; d < other.size(); ++d) {
    if (dims[added + d] == other[d]) continue;
    dims[added + d] = context.Broadcast(dims[added + d], other[d]);
    changed = true;
  }
  return changed;
}

void InferElementwise(Operands operands, ShapeContext& context, Dims& dims) {
  dims = operands[0]->dims;
  for (const Type* operand : operands.subspan(1)) {
    if (BroadcastInto(dims, operand->dims, context)) RequireWithinLimits(dims, context.origin());
  }
}

Dims ReducedDims(OpKind kind, const Dims& from, const Attrs& attrs, ShapeContext& context) {
  const auto [fate, reduced] = attrs.reduction();
  const bool needs_an_element =
      (kind == aten::amax || kind == aten::amin) && fate != Reduced::kKeptEvenIfEmpty;
  Dims dims;
  for (int d = 0; d < std::ssize(from); ++d) {
    if (std::ranges::find(reduced, d) == reduced.end()) {
      dims.push_back(from[d]);
      continue;
    }
    if (needs_an_element) {
      context.Require(Kind::kAtMost, 1, from[d], "cannot reduce over a dimension of size 0");
    }
    if (fate != Reduced::kDropped) dims.emplace_back(1);
  }
  return dims;
}

Dims MatmulDims(const Dims& a, const Dims& b, ShapeContext& context) {
  const size_t batch = a.size() - 2;
  context.Require(Kind::kEqual, a[batch + 1], b[batch],
                  "the shapes cannot be multiplied: $0 columns meet $1 rows");
  Dims dims(a.begin(), a.end() - 2);
  BroadcastInto(dims, std::span(b).first(batch), context);
  dims.push_back(a[batch]);
  dims.push_back(b[batch + 1]);
  return dims;
}

Dims AttentionDims(OpKind kind, Operands operands, const Attrs& attrs, ShapeContext& context) {
  const Dims &query = operands[kQuery]->dims, &key = operands[kKey]->dims,
             &value = operands[kValue]->dims;
  context.Require(Kind::kEqual, query.back(), key.back(),
                  "the query has a width of $0, and the key of $1");
  context.Require(Kind::kEqual, key.end()[-2], value.end()[-2], "$0 keys meet $1 values");
  const size_t batch = query.size() - (attrs.attention().is_grouped ? 3 : 2);
  Dims dims(query.begin(), query.begin() + batch);
  for (const Dims* other : {&key, &value}) {
    BroadcastInto(dims, std::span(*other).first(batch), context);
    if (!attrs.attention().is_grouped) continue;
    const Expr &heads = query[batch], &own = (*other)[batch];
    context.Require(Kind::kAtMost, heads, FloorDiv(heads, Max(own, 1)) * own,
                    "the heads of the key and the value must divide the query's, which are $0");
  }
  const Expr batches = symint::Product(dims);
  dims.insert(dims.end(), query.begin() + batch, query.end() - 1);
  const auto require_fits = [&](size_t operand, const Expr& last, bool may_broadcast) {
    for (size_t d = 0; d <= dims.size(); ++d) {
      const Expr &own = operands[operand]->dims[d], &needed = d < dims.size() ? dims[d] : last;
      if (may_broadcast) {
        context.ExpansionStep(own, needed);
      } else {
        context.Require(Kind::kEqual, own, needed, "a size is $0 where the result's is $1");
      }
    }
  };
  if (operands.size() > MaskOperand(kind)) require_fits(MaskOperand(kind), key.end()[-2], true);
  if (kind == prim::attention) {
    dims.push_back(context.Abbreviate(value.back() + 2));
    return dims;
  }
  require_fits(kForwardResult, value.back() + 2, false);
  require_fits(kGradient, value.back(), false);
  Expr elements = 0;
  for (const Dims* each : {&query, &key, &value})
    elements = elements + symint::Product(std::span(*each).subspan(batch));
  return {context.Abbreviate(batches * elements)};
}

Dims CallDims(Operands operands, ShapeContext& context) {
  Dims dims(operands[0]->dims.begin(), operands[0]->dims.end() - kCallMatrixDims);
  for (const Type* other : operands.subspan(1, operands.size() - 2)) {
    for (size_t d = 0; d < dims.size(); ++d) {
      dims[d] = context.Unify(dims[d], other->dims[d], "a batch of $0 meets one of $1");
    }
  }
  dims.push_back(context.Dimension(operands.back()->size));
  return dims;
}

Dims CatDims(Operands operands, int dim, ShapeContext& context) {
  Dims dims = operands[0]->dims;
  for (const Type* piece : operands.subspan(1)) {
    for (int d = 0; d < piece->rank(); ++d) {
      dims[d] = d == dim ? dims[d] + piece->dims[d]
                         : context.Unify(dims[d], piece->dims[d],
                                         "sizes must match except in the joined dimension, "
                                         "but $0 meets $1");
    }
  }
  dims[dim] = context.Abbreviate(dims[dim]);
  return dims;
}

Dims PaddedDims(Operands operands, std::span<const int32_t> padded, ShapeContext& context) {
  Dims dims = operands[0]->dims;
  for (size_t i = 0; i < padded.size(); ++i) {
    Expr& size = dims[padded[i]];
    const Expr added = operands[2 + (2 * i)]->size + operands[3 + (2 * i)]->size;
    size = context.Dimension(size + added);
    // The maximum gets a symbol of its own. A product of such sums would have very many terms.
    if (padded.size() > 1 && !added.is_constant() && !size.is_symbol())
      size = context.Abbreviate(Max(size, 0));
  }
  return dims;
}

// The shape that the indices of a gather or a scatter share.
Dims IndexedDims(const Dims& source, Operands alike, std::span<const int32_t> axes,
                 ShapeContext& context) {
  Dims dims = alike[0]->dims;
  for (const Type* other : alike.subspan(1)) {
    for (size_t d = 0; d < dims.size(); ++d) {
      dims[d] = context.Unify(dims[d], other->dims[d], "the index has size $1 where $0 is needed");
    }
  }
  for (size_t d = 0; d < axes.size(); ++d) {
    if (axes[d] == kIndexed) continue;
    context.Require(Kind::kAtMost, dims[axes[d]], source[d],
                    "the index has size $0 where the tensor has only $1");
  }
  return dims;
}

void InferReinterpreted(const Type& from, ShapeContext& context, Type& result) {
  const int old_bytes = ByteSize(from.dtype), new_bytes = ByteSize(result.dtype);
  result.dims = from.dims;
  if (old_bytes == new_bytes) return;
  const Expr& last = from.dims.back();
  if (old_bytes > new_bytes) {
    result.dims.back() = context.Abbreviate(last * (old_bytes / new_bytes));
    return RequireWithinLimits(result.dims, context.origin());
  }
  const int pieces = new_bytes / old_bytes;
  result.dims.back() = context.Abbreviate(FloorDiv(last, pieces));
  context.Require(Kind::kEqual, result.dims.back() * pieces, last,
                  "the last size, $1, does not make whole elements of the new dtype");
}

void InferOther(OpKind kind, Operands operands, const Attrs& attrs, ShapeContext& context,
                Dims& dims) {
  const Dims& first = operands[0]->dims;
  switch (kind) {
    case aten::matmul:
      dims = MatmulDims(first, operands[1]->dims, context);
      break;
    case prim::attention:
    case prim::attention_backward:
      dims = AttentionDims(kind, operands, attrs, context);
      break;
    case aten::cat:
      dims = CatDims(operands, attrs.dim(), context);
      break;
    case aten::constant_pad_nd:
      dims = PaddedDims(operands, attrs.dims(), context);
      break;
    case prim::gather:
      dims = IndexedDims(first, operands.subspan(1), attrs.gather().axes, context);
      break;
    case prim::scatter:
      IndexedDims(first, operands.subspan(1), attrs.scatter().axes, context);
      dims = first;
      break;
    case prim::assign: {
      const Dims& to = operands[1]->dims;
      const Dims& from = operands[2]->dims;
      for (size_t d = 0; d < from.size(); ++d) {
        context.ExpansionStep(from[d], to[to.size() - from.size() + d]);
      }
      dims = first;
      break;
    }
    case prim::sum_to:
      dims.clear();
      for (size_t d = 0; d < first.size(); ++d) {
        dims.push_back(context.Dimension(operands[1 + d]->size));
        context.ExpansionStep(dims[d], first[d]);
      }
      break;
    case prim::call:
      dims = CallDims(operands, context);
      break;
    case prim::search:
      dims = operands[1]->dims;
      for (size_t d = 0; d + 1 < first.size(); ++d) {
        dims[d] =
            context.Unify(first[d], dims[d], "the leading sizes must match, but are $0 and $1");
      }
      break;
    case prim::argsort:
      dims = first;
      dims.back() = context.Dimension(operands[1]->size);
      context.Require(Kind::kAtMost, dims.back(), first.back(), "k is $0, but the size is only $1");
      break;
    default:  // aten::nonzero and prim::count
      dims = {context.NewCount(), std::ssize(first)};
  }
  RequireWithinLimits(dims, context.origin());
}

void InferUnguarded(OpKind kind, Operands operands, const Attrs& attrs, ShapeContext& context,
                    Type& result) {
  switch (kind.info().op_class) {
    case OpClass::kElementwise:
      return InferElementwise(operands, context, result.dims);
    case OpClass::kView:
      return InferViewShape(kind, operands, attrs, context, result.dims);
    case OpClass::kSize:
      if (kind == aten::size) {
        result.size = operands[0]->dims[attrs.dim()];
      } else if (!operands.empty()) {
        result.size = SizeArithmetic(kind, operands[0]->size, operands[1]->size, context);
      }
      return;
    case OpClass::kLeaf:
      if (kind == prim::input) return;
      result.dims.clear();
      if (kind != prim::iota) return;
      for (const Type* size : operands) result.dims.push_back(context.Dimension(size->size));
      return RequireWithinLimits(result.dims, context.origin());
    case OpClass::kReduction:
      result.dims = ReducedDims(kind, operands[0]->dims, attrs, context);
      return;
    case OpClass::kScan:
      result.dims = operands[0]->dims;
      return;
    case OpClass::kOther:
      if (kind == prim::reinterpret) return InferReinterpreted(*operands[0], context, result);
      return InferOther(kind, operands, attrs, context, result.dims);
  }
}

}  // namespace

void ShapeContext::Require(Check::Kind kind, const Expr& a, const Expr& b,
                           std::string_view message) {
  if (!a.is_constant() || !b.is_constant() || Holds(kind, a.constant(), b.constant())) return;
  ThrowFailedCheck({kind, a, b, origin_, std::string(message)}, a.constant(), b.constant());
}

Expr ShapeContext::Unify(const Expr& a, const Expr& b, std::string_view message) {
  if (a == b) return a;
  Require(Kind::kEqual, a, b, message);
  return ContainsKind(a, symint::AtomKind::kCount) ? b : a;
}

Expr ShapeContext::Broadcast(const Expr& a, const Expr& b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  Require(Kind::kBroadcasts, a, b, kBroadcastFailure);
  if (a.is_constant()) return a;
  return b.is_constant() ? b : NewCount();
}

Expr ShapeContext::ExpansionStep(const Expr& from, const Expr& to) {
  if (from == to) return 1;
  if (from == 1) return 0;
  Require(Kind::kExpands, from, to, kExpansionFailure);
  return Abbreviate(Min(Max(from - 1, 0), 1));
}

Expr ShapeContext::NewCount() {
  static std::atomic<int64_t> next_id = 0;
  return Expr::Count(next_id++);
}

Expr ShapeContext::Dimension(const Expr& size) {
  Require(Kind::kAtMost, 0, size, "the size $1 is negative");
  return Abbreviate(size);
}

void RequireWithinLimits(const Dims& dims, OpKind origin) {
  if (dims.size() > kMaxRank) {
    throw Error(absl::StrCat(origin.short_name(), ": a tensor has at most ", kMaxRank,
                             " dimensions, not ", dims.size()));
  }
  // An empty dimension does not excuse the others, whose product is a stride.
  int64_t elements = 1;
  for (const Expr& size : dims) {
    if (!size.is_constant() || size == 0) continue;
    if (__builtin_mul_overflow(elements, size.constant(), &elements) || elements > kMaxElements) {
      throw Error(absl::StrCat(origin.short_name(), ": the size [", absl::StrJoin(dims, ", "),
                               "] overflows the limit of 2^53 elements"));
    }
  }
}

void InferShape(OpKind kind, Operands operands, const Attrs& attrs, ShapeContext& context,
                Type& result) {
  try {
    InferUnguarded(kind, operands, attrs, context, result);
  } catch (const Error& error) {
    // The simplifier, which throws on overflow, does not know the op.
    const std::string prefix = absl::StrCat(context.origin().short_name(), ": ");
    if (std::string_view(error.what()).starts_with(prefix)) throw;
    throw Error(prefix + error.what());
  }
}

}  // namespace tenuto::ir
