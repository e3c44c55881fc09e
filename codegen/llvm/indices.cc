#include "codegen/llvm/indices.h"

#include <algorithm>
#include <optional>

#include "codegen/llvm/control_flow.h"
#include "llvm/IR/PatternMatch.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {

using symint::AtomKind;
using symint::Expr;

llvm::Value* Offsets::AsVector(llvm::IRBuilder<>& builder, int lanes) const {
  if (each != nullptr) return each;
  llvm::Value* start = Splat(builder, lanes, first);
  if (stride == nullptr) return start;
  llvm::Value* steps = builder.CreateStepVector(start->getType());
  return builder.CreateAdd(start, builder.CreateMul(steps, Splat(builder, lanes, stride)));
}

void IndexEmitter::Bind(const Expr& symbol, llvm::Value* value) {
  (value->getType()->isVectorTy() ? vectors_ : scalars_)[symbol] = value;
}

void IndexEmitter::BindLanes(const Expr& variable, llvm::Value* first, int lanes) {
  lanes_ = lanes;
  lane_variable_ = variable;
  scalars_[variable] = first;
}

bool IndexEmitter::IsBound(const Expr& e) const {
  bool is_bound = true;
  ForEachAtom(e, [&](const Expr& atom) {
    is_bound &= !atom.is_symbol() || scalars_.contains(atom) || vectors_.contains(atom);
  });
  return is_bound;
}

// Whether it has a symbol that is only known lane by lane.
bool IndexEmitter::IsIrregular(const Expr& e) const {
  bool is_irregular = false;
  ForEachAtom(
      e, [&](const Expr& atom) { is_irregular |= atom.is_symbol() && !scalars_.contains(atom); });
  return is_irregular;
}

void IndexEmitter::Hoist(const Expr& e) {
  const auto can_emit = [&](const Expr& part) { return !IsIrregular(part); };
  ForEachAtom(e, [&](const Expr& atom) {
    if (can_emit(atom)) Scalar(atom);
  });
  Expr invariant;
  for (const symint::Term& term : e.terms()) {
    if (std::ranges::all_of(term.factors, can_emit)) {
      invariant = invariant + (term.coefficient * Product(term.factors));
    }
  }
  Scalar(invariant);
  if (invariant != 0) hoisted_[e] = invariant;
}

// In a loop of just one vector, a term such as i / 2 is a constant in each lane.
std::optional<Offsets> IndexEmitter::AsPattern(const Expr& e) {
  if (lane_variable_.lhs() != lanes_ || IsIrregular(e)) return std::nullopt;
  const Expr first = Substitute(e, {{lane_variable_, 0}});
  llvm::SmallVector<int64_t, 0> pattern;
  llvm::SmallVector<llvm::Constant*> constants;
  for (int lane = 0; lane < lanes_; ++lane) {
    const Expr offset = Substitute(e, {{lane_variable_, lane}}) - first;
    if (!offset.is_constant()) return std::nullopt;
    constants.push_back(builder_->getInt64(pattern.emplace_back(offset.constant())));
  }
  llvm::Value* start = Scalar(first);
  return Offsets{.first = start,
                 .each = builder_->CreateAdd(Splat(*builder_, lanes_, start),
                                             llvm::ConstantVector::get(constants)),
                 .pattern = std::move(pattern)};
}

Offsets IndexEmitter::Evaluate(const Expr& e) {
  const std::optional<Expr> stride =
      lane_variable_.is_constant() ? 0 : Coefficient(e, lane_variable_);
  if (std::optional<Offsets> pattern = stride ? std::nullopt : AsPattern(e)) return *pattern;
  if (!stride || IsIrregular(e)) return {.each = Emit(e, /*in_lanes=*/true)};
  return {.first = Scalar(e), .stride = *stride == 0 ? nullptr : Scalar(*stride)};
}

llvm::Value* IndexEmitter::Emit(const Expr& e, bool in_lanes) {
  llvm::IRBuilder<>& builder = *builder_;
  if (!in_lanes && e.is_constant()) return builder.getInt64(e.constant());
  auto& known = in_lanes ? vectors_ : scalars_;
  if (auto found = known.find(e); found != known.end()) return found->second;

  llvm::Value* result = nullptr;
  const auto add = [&](llvm::Value* part) {
    result = result != nullptr ? builder.CreateAdd(result, part) : part;
  };
  if (in_lanes && !IsIrregular(e) &&
      (lane_variable_.is_constant() || Coefficient(e, lane_variable_))) {
    result = Evaluate(e).AsVector(builder, lanes_);
  } else if (e.is_atom()) {
    result = EmitAtom(e, in_lanes);
  } else if (auto part = hoisted_.find(e); part != hoisted_.end() && part->second != e) {
    const Expr invariant = part->second;
    add(Emit(invariant, in_lanes));
    add(Emit(e - invariant, in_lanes));
  } else {
    for (const symint::Term& term : e.terms()) {
      llvm::Value* product = term.coefficient == 1 ? nullptr : Emit(term.coefficient, in_lanes);
      for (const Expr& factor : term.factors) {
        llvm::Value* value = Emit(factor, in_lanes);
        product = product != nullptr ? builder.CreateMul(product, value) : value;
      }
      add(product);
    }
    if (e.constant() != 0) add(Emit(e.constant(), in_lanes));
  }
  return known[e] = result;
}

llvm::Value* IndexEmitter::EmitAtom(const Expr& atom, bool in_lanes) {
  llvm::IRBuilder<>& builder = *builder_;
  llvm::Value* a = Emit(atom.lhs(), in_lanes);
  llvm::Value* b = Emit(atom.rhs(), in_lanes);
  if (atom.is(AtomKind::kMin)) return builder.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
  if (atom.is(AtomKind::kMax)) return builder.CreateBinaryIntrinsic(llvm::Intrinsic::smax, a, b);
  if (atom.is(AtomKind::kFloorDiv)) return EmitFloorDiv(a, b);
  return builder.CreateSub(a,
                           builder.CreateMul(Emit(FloorDiv(atom.lhs(), atom.rhs()), in_lanes), b));
}

// A divisor is a dimension. It is 0 only where a predicate keeps the result from being used.
llvm::Value* IndexEmitter::EmitFloorDiv(llvm::Value* a, llvm::Value* b) {
  llvm::IRBuilder<>& builder = *builder_;
  llvm::Type* type = a->getType();
  if (const llvm::APInt* power; llvm::PatternMatch::match(b, llvm::PatternMatch::m_Power2(power)))
    return builder.CreateAShr(a, power->logBase2());
  b = builder.CreateBinaryIntrinsic(llvm::Intrinsic::smax, b, llvm::ConstantInt::get(type, 1));
  // Flipping the bits of a negative number before and after turns truncation into rounding down.
  llvm::Value* sign = builder.CreateAShr(a, 63);
  a = builder.CreateXor(a, sign);
  if (!type->isVectorTy()) return builder.CreateXor(builder.CreateUDiv(a, b), sign);
  // Lanes have no integer division, but a double divides every position exactly.
  llvm::Type* real = type->getWithNewType(builder.getDoubleTy());
  llvm::Value* quotient =
      builder.CreateFDiv(builder.CreateSIToFP(a, real), builder.CreateSIToFP(b, real));
  return builder.CreateXor(builder.CreateFreeze(builder.CreateFPToSI(quotient, type)), sign);
}

}  // namespace tenuto::codegen
