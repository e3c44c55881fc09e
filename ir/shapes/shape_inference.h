#pragma once

// Shape inference. One set of rules serves recording, where sizes are plain numbers, and
// compilation, where they are symbols. A ShapeContext holds the difference.

#include <cstdint>
#include <span>
#include <string_view>

#include "ir/graph.h"

namespace tenuto::ir {

using Operands = std::span<const Type* const>;

// This base class throws for a demand that is certain to fail, and lets any other pass.
class ShapeContext {
 public:
  explicit ShapeContext(OpKind origin) : origin_(origin) {}
  virtual ~ShapeContext() = default;

  // `message` is as in Check.
  virtual void Require(Check::Kind kind, const Expr& a, const Expr& b, std::string_view message);
  // Requires a == b, and gives the better known of the two.
  Expr Unify(const Expr& a, const Expr& b, std::string_view message);
  // The size that a and b broadcast to.
  virtual Expr Broadcast(const Expr& a, const Expr& b);
  // Requires that `from` expands to `to`. Gives the step through it: 1, or 0 where it repeats.
  virtual Expr ExpansionStep(const Expr& from, const Expr& to);
  // A short name for a complicated size, which is at least 0 wherever the op is valid.
  virtual Expr Abbreviate(const Expr& size) { return size; }
  // A symbol for a size that only running can tell.
  virtual Expr NewCount();

  // Requires that an integer is at least 0, and gives it as a dimension.
  Expr Dimension(const Expr& size);

  OpKind origin() const { return origin_; }

 protected:
  static constexpr std::string_view kBroadcastFailure =
      "the sizes $0 and $1 must match, or one of them must be 1";
  static constexpr std::string_view kExpansionFailure = "a size of $0 cannot expand to $1";

  OpKind origin_;
};

// Fills in `result.dims`, or for a size node `result.size`, and makes the op's demands. The number,
// ranks and dtypes of the operands, and the attributes must be valid: see verifier.h. The kinds
// that carry their own type (input, integer, size_value, view) leave `result` as it is.
void InferShape(OpKind kind, Operands operands, const Attrs& attrs, ShapeContext& context,
                Type& result);

// For a view with dimensions `dims`: where it reads its operand, in terms of Axes(dims).
Dims ViewIndex(OpKind kind, Operands operands, const Attrs& attrs, const Dims& dims,
               ShapeContext& context);
// The same for an operand that broadcasts to `dims`.
Dims BroadcastIndex(const Dims& operand, const Dims& dims, ShapeContext& context);

// The part of one dimension that an aten::narrow, aten::slice or aten::select keeps.
struct Window {
  Expr start, length, step;
};
Window WindowOf(OpKind kind, Operands operands, int dim, ShapeContext& context);

// Throws if dimensions that are all constants exceed kMaxRank or kMaxElements.
void RequireWithinLimits(const Dims& dims, OpKind origin);

}  // namespace tenuto::ir
