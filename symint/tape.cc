#include "symint/tape.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "symint/arithmetic.h"
#include "symint/expr.h"
#include "symint/interned.h"
#include "symint/polynomial.h"
#include "tenuto/error.h"

namespace tenuto::symint {

Tape::Register Tape::Input(const Expr& symbol) {
  const auto [entry, is_new] = expressions_.try_emplace(symbol, size());
  if (is_new) code_.push_back({Op::kInput, 0, 0});
  return entry->second;
}

void Tape::Bind(const Expr& symbol, Register value) { expressions_[symbol] = value; }

Tape::Register Tape::Add(const Expr& e) {
  if (e.is_constant()) return Emit(Op::kConstant, e.constant());
  if (const auto found = expressions_.find(e); found != expressions_.end()) return found->second;
  const Register result = e.is_atom() ? EmitAtom(e) : EmitSum(e);
  expressions_.emplace(e, result);
  return result;
}

Tape::Register Tape::Emit(Op op, int64_t a, int64_t b) {
  const auto [entry, is_new] = instructions_.try_emplace({op, a, b}, size());
  if (is_new) code_.push_back({op, a, b});
  return entry->second;
}

Tape::Register Tape::EmitAtom(const Expr& atom) {
  if (atom.is_symbol()) throw Error("size arithmetic: " + atom.ToString() + " has no value");
  const Register lhs = Add(atom.lhs());
  const Register rhs = Add(atom.rhs());
  if (atom.is(AtomKind::kFloorDiv)) return Emit(Op::kFloorDiv, lhs, rhs);
  if (atom.is(AtomKind::kMod)) return Emit(Op::kMod, lhs, rhs);
  return Emit(atom.is(AtomKind::kMin) ? Op::kMin : Op::kMax, lhs, rhs);
}

Tape::Register Tape::EmitSum(const Expr& sum) {
  std::optional<Register> total;
  for (const Monomial& term : Interned::Of(sum).sum.terms()) {
    Register product = Add(term.factors.front());
    for (const Expr& factor : std::span(term.factors).subspan(1)) {
      product = Emit(Op::kMul, product, Add(factor));
    }
    if (total && term.coefficient == -1) {
      total = Emit(Op::kSub, *total, product);
      continue;
    }
    if (term.coefficient != 1) product = Emit(Op::kMul, product, Add(term.coefficient));
    total = total ? Emit(Op::kAdd, *total, product) : product;
  }
  return sum.constant() == 0 ? total.value() : Emit(Op::kAdd, total.value(), Add(sum.constant()));
}

bool Tape::Run(std::span<int64_t> registers, Register begin, Register end) const {
  bool overflowed = false;
  for (Register r = begin; r < end; ++r) {
    const Instruction& instruction = code_[r];
    int64_t& result = registers[r];
    if (instruction.op == Op::kInput) continue;
    if (instruction.op == Op::kConstant) {
      result = instruction.a;
      continue;
    }
    const int64_t a = registers[instruction.a];
    const int64_t b = registers[instruction.b];
    switch (instruction.op) {
      case Op::kAdd:
        overflowed |= __builtin_add_overflow(a, b, &result);
        break;
      case Op::kSub:
        overflowed |= __builtin_sub_overflow(a, b, &result);
        break;
      case Op::kMul:
        overflowed |= __builtin_mul_overflow(a, b, &result);
        break;
      case Op::kFloorDiv:
        if (b == -1) {
          overflowed |= __builtin_mul_overflow(a, b, &result);
        } else {
          result = b == 0 ? 0 : FlooredQuotient(a, b);
        }
        break;
      case Op::kMod:
        result = b == 0 ? 0 : FlooredRemainder(a, b);
        break;
      case Op::kMin:
        result = std::min(a, b);
        break;
      default:
        result = std::max(a, b);
    }
  }
  return !overflowed;
}

}  // namespace tenuto::symint
