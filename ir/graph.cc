#include "ir/graph.h"

#include <cstdint>
#include <span>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tenuto/error.h"

namespace tenuto::ir {

Dims Axes(std::span<const Expr> dims) {
  Dims axes;
  for (const Expr& extent : dims) axes.push_back(Expr::Index(std::ssize(axes), extent));
  return axes;
}

bool Holds(Check::Kind kind, int64_t a, int64_t b) {
  switch (kind) {
    case Check::Kind::kEqual:
      return a == b;
    case Check::Kind::kAtMost:
      return a <= b;
    case Check::Kind::kBroadcasts:
      return a == b || a == 1 || b == 1;
    case Check::Kind::kExpands:
      return a == b || a == 1;
    case Check::Kind::kInRange:
      return b > 0 && -b <= a && a < b;
    case Check::Kind::kNonZero:
      return a != 0;
  }
  return false;
}

std::string FailureText(const Check& check, int64_t a, int64_t b) {
  return absl::StrCat(
      check.origin.short_name(), ": ",
      absl::StrReplaceAll(check.message, {{"$0", absl::StrCat(a)}, {"$1", absl::StrCat(b)}}));
}

void ThrowFailedCheck(const Check& check, int64_t a, int64_t b) {
  const std::string message = FailureText(check, a, b);
  if (check.kind == Check::Kind::kInRange) throw IndexError(message);
  if (check.kind == Check::Kind::kNonZero) throw ZeroDivisionError(message);
  throw Error(message);
}

void ForEachExpr(const Node& node, absl::FunctionRef<void(const Expr&)> visit) {
  for (const Expr& e : node.type.dims) visit(e);
  for (const Expr& e : node.index) visit(e);
  visit(node.type.size);
}

void ForEachExpr(const Graph& graph, absl::FunctionRef<void(const Expr&)> visit) {
  for (const Node& node : graph.nodes) ForEachExpr(node, visit);
  for (const Definition& definition : graph.definitions) visit(definition.value);
  for (const Check& check : graph.checks) {
    visit(check.a);
    visit(check.b);
  }
}

bool CanFail(OpKind kind, DType dtype) {
  return kind == prim::gather || kind == prim::scatter || (kind.has(kDivides) && !IsFloat(dtype));
}

}  // namespace tenuto::ir
