#include "codegen/gpu/lanes.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using symint::AtomKind;

Expr Spread(const Expr& e, const Expr& variable, int lanes) {
  if (!Contains(e, variable)) return e;
  return Substitute(e, {{variable, (lanes * Variable(variable.id())) + LaneVariable(lanes)}},
                    symint::Divisors::kPositive);
}

}  // namespace

void SpreadOverLanes(Stage& stage, const Expr& variable, int lanes) {
  const Expr lane = LaneVariable(lanes);
  for (Value& value : stage.values) {
    value.expr = Spread(value.expr, variable, lanes);
    if (value.op != Value::Op::kInBounds) continue;
    // A quotient has its dividend's sign. Where all the lanes agree on that, it has no lane.
    const Expr quotient = FloorDiv(value.expr, lanes);
    if (Contains(value.expr, lane) && !Contains(quotient, lane)) value.expr = quotient;
  }
  for (Statement& statement : stage.statements) {
    statement.address = Spread(statement.address, variable, lanes);
  }
}

bool IsContiguousAlong(const Expr& address, const Expr& variable) {
  return Coefficient(Spread(address, variable, kMostLanes), LaneVariable(kMostLanes)) == Expr(1);
}

Alignment AlignmentOf(const Expr& address, DType dtype, int lanes) {
  const Expr lane = LaneVariable(lanes);
  if (lanes == 1 || Coefficient(address, lane) != Expr(1)) return {};
  const Expr first = address - lane;
  Alignment alignment = {
      std::gcd(first.constant(), std::min(lanes, kWidestAccess / ir::ByteSize(dtype)))};
  for (const symint::Term& term : first.terms()) {
    Expr size = term.coefficient;
    for (const Expr& factor : term.factors) {
      if (!ContainsKind(factor, AtomKind::kIndex)) size = size * factor;
    }
    if (size.is_constant()) {
      alignment.elements = std::gcd(alignment.elements, size.constant());
    } else {
      alignment.sizes.push_back(std::move(size));
    }
  }
  return alignment;
}

}  // namespace tenuto::codegen
