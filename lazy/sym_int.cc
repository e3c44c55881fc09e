#include "tenuto/sym_int.h"

#include <algorithm>
#include <cstdint>
#include <ostream>
#include <string>
#include <utility>

#include "ir/shapes/shape_inference.h"
#include "lazy/eval/materialize.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/graph_lock.h"
#include "lazy/tensor/op_scope.h"
#include "symint/compare.h"

namespace tenuto {
namespace {

using lazy::Access;
using lazy::NodeRef;

// A running total must not keep all its terms. Arithmetic deeper than the first limit stands for
// its value alone; at the second, an unknown value is computed.
constexpr int kMaxKnownDepth = 8;
constexpr int kMaxUnknownDepth = 256;

NodeRef Operand(const SymInt& size) {
  NodeRef node = Access::ToNode(size);
  if (node->depth >= kMaxUnknownDepth) ResolveShape(node);
  if (node->depth < kMaxKnownDepth || !node->has_known_shape()) return node;
  return lazy::NewInteger(prim::integer, node->type.size.constant());
}

SymInt Arithmetic(ir::OpKind kind, const SymInt& a, const SymInt& b) {
  const lazy::OpScope scope(kind, lazy::OpScope::Role::kAsks);
  const ir::OpKind origin = lazy::OpScope::Current();
  if (Access::NodeIn(a) == nullptr && Access::NodeIn(b) == nullptr) {
    const ir::Type left = {.size = Access::ToExpr(a)}, right = {.size = Access::ToExpr(b)};
    const ir::Type* const operands[] = {&left, &right};
    ir::ShapeContext context(origin);
    ir::Type result;
    ir::InferShape(kind, operands, {}, context, result);
    return result.size.constant();
  }
  const NodeRef left = Operand(a), right = Operand(b);
  lazy::Node* const operands[] = {left.get(), right.get()};
  NodeRef node = lazy::NewNode(kind, origin, kInt64, operands);
  node->depth = static_cast<int16_t>(1 + std::max(left->depth, right->depth));
  return Access::Wrap(std::move(node));
}

ir::Expr Freshest(const SymInt& size) {
  const lazy::GraphLock lock;
  if (lazy::Node* node = Access::NodeIn(size)) RefreshShape(NodeRef(node));
  return Access::ToExpr(size);
}

}  // namespace

SymInt SymInt::Add(const SymInt& a, const SymInt& b) { return Arithmetic(aten::size_add, a, b); }
SymInt SymInt::Subtract(const SymInt& a, const SymInt& b) {
  return Arithmetic(aten::size_sub, a, b);
}
SymInt SymInt::Multiply(const SymInt& a, const SymInt& b) {
  return Arithmetic(aten::size_mul, a, b);
}
SymInt SymInt::Divide(const SymInt& a, const SymInt& b) { return Arithmetic(aten::size_div, a, b); }
SymInt SymInt::Modulo(const SymInt& a, const SymInt& b) { return Arithmetic(aten::size_mod, a, b); }
SymInt SymInt::min(const SymInt& other) const { return Arithmetic(aten::size_min, *this, other); }
SymInt SymInt::max(const SymInt& other) const { return Arithmetic(aten::size_max, *this, other); }

bool SymInt::Equal(const SymInt& a, const SymInt& b) {
  if (a.node_ == nullptr && b.node_ == nullptr) return a.value_ == b.value_;
  const lazy::GraphLock lock;
  const symint::Truth truth = symint::Equal(Access::ToExpr(a), Access::ToExpr(b));
  if (truth != symint::Truth::kUnknown) return truth == symint::Truth::kTrue;
  return static_cast<int64_t>(a) == static_cast<int64_t>(b);
}

bool SymInt::Less(const SymInt& a, const SymInt& b) {
  if (a.node_ == nullptr && b.node_ == nullptr) return a.value_ < b.value_;
  const lazy::GraphLock lock;
  const symint::Truth truth = symint::Less(Access::ToExpr(a), Access::ToExpr(b));
  if (truth != symint::Truth::kUnknown) return truth == symint::Truth::kTrue;
  return static_cast<int64_t>(a) < static_cast<int64_t>(b);
}

bool SymInt::is_symbolic() const { return !Freshest(*this).is_constant(); }

int64_t SymInt::Evaluate() const {
  TENUTO_QUERY("size");
  ResolveShape(NodeRef(node_));
  return node_->type.size.constant();
}

void SymInt::Retain() const {
  const lazy::GraphLock lock;
  ++node_->references;
}

void SymInt::Release() const noexcept {
  const lazy::GraphLock lock;
  if (--node_->references == 0) Destroy(node_);
}

// Declared only as a friend, which the header's visibility does not reach.
[[gnu::visibility("default")]] std::ostream& operator<<(std::ostream& out, const SymInt& size) {
  return out << Freshest(size).ToString();
}

}  // namespace tenuto
