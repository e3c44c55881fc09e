#pragma once

// The graph IR. It has two forms.
//
// A recorded graph is what the ops made, with the sizes of one call. Broadcasting is implicit, and
// a data-dependent size is a symbol such as u0.
//
// A canonical graph (see resolve.h and canonicalize.h) has symbolic sizes. Each size operand is a
// prim::size_value, each view a prim::view, and each operand of an elementwise op or a matmul has
// the node's dimensions, or none at all. No kind has the trait kAlias.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "ir/attributes.h"
#include "ir/dtype.h"
#include "ir/op_kind.h"
#include "symint/expr.h"

namespace tenuto::ir {

using symint::Expr;
using NodeId = int32_t;
using Dims = absl::InlinedVector<Expr, 4>;

inline constexpr int kMaxRank = 16;
// Keeps every position exact in a double, and every byte count within int64.
inline constexpr int64_t kMaxElements = int64_t{1} << 53;

// What a node gives: a tensor, or a size.
struct Type {
  bool is_size = false;
  DType dtype = kInt64;
  Dims dims;
  Expr size;  // the value of a size

  int rank() const { return static_cast<int>(dims.size()); }
  Expr numel() const { return symint::Product(dims); }
  bool operator==(const Type&) const = default;
};

struct Node {
  OpKind kind;
  // The user's op that recorded it, for messages. A canonical node has one only if it can fail.
  OpKind origin;
  Type type;
  absl::InlinedVector<NodeId, 3> operands;
  Attrs attrs;
  // The value of a prim::constant, and in a recorded graph of a prim::scalar.
  Bits bits = 0;
  // Of a prim::view: for each dimension of the operand, an expression in Axes(type.dims).
  Dims index;

  bool operator==(const Node&) const = default;
};

// The loop variables i0, i1... of a tensor with these dimensions.
Dims Axes(std::span<const Expr> dims);

// A symbol that stands for an expression, which keeps the dimensions that use it small.
struct Definition {
  Expr symbol;
  Expr value;
  bool operator==(const Definition&) const = default;
};

// A demand on data-dependent sizes, which can only be tested while the graph runs.
struct Check {
  enum class Kind : uint8_t {
    kEqual,       // a == b
    kAtMost,      // a <= b
    kBroadcasts,  // a == b, or either is 1
    kExpands,     // a == b, or a is 1
    kInRange,     // -b <= a < b; fails with IndexError
    kNonZero,     // a != 0; fails with ZeroDivisionError
  };

  Kind kind;
  Expr a, b;
  OpKind origin;
  // The cause. "$0" and "$1" stand for the values of a and b.
  std::string message;

  bool operator==(const Check&) const = default;
};

bool Holds(Check::Kind kind, int64_t a, int64_t b);
std::string FailureText(const Check& check, int64_t a, int64_t b);
[[noreturn]] void ThrowFailedCheck(const Check& check, int64_t a, int64_t b);

struct Graph {
  // Each after its operands, and after the node behind each count that it mentions.
  std::vector<Node> nodes;
  std::vector<NodeId> outputs;
  // Of counts (u0...), each in terms of launch symbols, nonzero counts and earlier definitions.
  std::vector<Definition> definitions;
  std::vector<Check> checks;

  NodeId Add(Node node) {
    nodes.push_back(std::move(node));
    return size() - 1;
  }
  NodeId size() const { return static_cast<NodeId>(nodes.size()); }
  const Node& operator[](NodeId id) const { return nodes[id]; }
  bool operator==(const Graph&) const = default;
};

void ForEachExpr(const Node& node, absl::FunctionRef<void(const Expr&)> visit);
void ForEachExpr(const Graph& graph, absl::FunctionRef<void(const Expr&)> visit);

// The elementwise primitive behind a Combine, and none for kReplace.
constexpr OpKind CombiningOp(Combine combine) {
  constexpr OpKind kOps[] = {{}, aten::add, aten::mul, aten::maximum, aten::minimum};
  return kOps[static_cast<int>(combine)];
}

constexpr bool IsAttention(OpKind kind) {
  return kind == prim::attention || kind == prim::attention_backward;
}

// The places of attention's operands. The forward pass has its mask in the place of the result.
enum AttentionOperand : uint8_t { kQuery, kKey, kValue, kScale, kForwardResult, kGradient };
constexpr size_t MaskOperand(OpKind attention) {
  return attention == prim::attention ? kScale + 1 : kGradient + 1;
}

// Whether running the node can fail on its data: a bad index, or an integer division by zero.
bool CanFail(OpKind kind, DType dtype);

}  // namespace tenuto::ir
