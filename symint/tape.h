#pragma once

#include <cstdint>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "symint/expr.h"

namespace tenuto::symint {

// Expressions compiled to straight-line integer code, for use at every launch. Equal
// subexpressions are computed once.
//
//   Tape tape;
//   Register n = tape.Input(Expr::Size(0)), half = tape.Add(FloorDiv(Expr::Size(0), 2));
//   std::vector<int64_t> values(tape.size());
//   values[n] = 7;
//   tape.Run(values, 0, tape.size());   // values[half] == 3
class Tape {
 public:
  // Instruction r writes register r, and reads only earlier ones.
  using Register = int32_t;
  enum class Op : uint8_t { kInput, kConstant, kAdd, kSub, kMul, kFloorDiv, kMod, kMin, kMax };
  // The operands are registers, except that a constant's value is `a`.
  struct Instruction {
    Op op;
    int64_t a, b;
  };

  Tape() = default;
  // A stored tape, which is only to be run.
  explicit Tape(std::vector<Instruction> code) : code_(std::move(code)) {}
  const std::vector<Instruction>& code() const { return code_; }

  // A register for a symbol, which the caller fills in and Run leaves alone.
  Register Input(const Expr& symbol);
  // Makes `symbol` another name for a register.
  void Bind(const Expr& symbol, Register value);
  // The register that will hold `e`. Its symbols must be inputs or bound.
  Register Add(const Expr& e);
  Register size() const { return static_cast<Register>(code_.size()); }

  // Computes the registers from `begin` up to `end`. Returns false if one overflowed. Division
  // and modulo by zero give 0: where that is an error, a separate check says so.
  [[nodiscard]] bool Run(std::span<int64_t> registers, Register begin, Register end) const;

 private:
  Register Emit(Op op, int64_t a, int64_t b = 0);
  Register EmitAtom(const Expr& atom);
  Register EmitSum(const Expr& sum);

  std::vector<Instruction> code_;
  absl::flat_hash_map<Expr, Register> expressions_;
  absl::flat_hash_map<std::tuple<Op, int64_t, int64_t>, Register> instructions_;
};

}  // namespace tenuto::symint
