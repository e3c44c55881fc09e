#pragma once

// How the numbers of one call become the arguments of a program: see ir::Resolved.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/program.h"
#include "symint/tape.h"

namespace tenuto::runtime {

struct Binding {
  // The program's input i is the call's input `inputs[i]`, and likewise for scalars.
  std::vector<int32_t> inputs, scalars;

  symint::Tape tape;
  std::vector<Register> slots, symbols;
  std::vector<SizeCheck> guards;

  // Gives the program's launch symbols, or false if the program does not suit these slots.
  bool Bind(const std::vector<int64_t>& slot_values, std::vector<int64_t>& symbol_values) const;
  // Why Bind gives false, as "op: cause". `whole` stands for the op where no one op is at fault.
  std::string Objection(const std::vector<int64_t>& slot_values, std::string_view whole) const;
};

}  // namespace tenuto::runtime
