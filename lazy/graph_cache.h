#pragma once

// Compiled graphs, found by the key of a recorded graph and, failing that, by its canonical form.
// The caller holds the execution lock.

#include <cstdint>
#include <memory>
#include <vector>

#include "ir/graph.h"
#include "lazy/trace.h"
#include "runtime/isa.h"
#include "runtime/program.h"
#include "symint/tape.h"

namespace tenuto::lazy {

struct CompiledGraph {
  ir::Graph graph;  // canonical
  runtime::Program program;
  runtime::Isa isa;
};

// A compiled graph, and how the calls with one key supply its arguments.
struct Variant {
  std::shared_ptr<const CompiledGraph> compiled;
  // For each of the program's inputs and scalars, the call's.
  std::vector<int32_t> inputs, scalars;

  symint::Tape tape;
  std::vector<symint::Tape::Register> slots, symbols;
  struct Guard {
    ir::Check::Kind kind;
    symint::Tape::Register a, b;
  };
  std::vector<Guard> guards;

  // Gives the program's launch symbols, or false if the variant does not suit these slots.
  bool Bind(const std::vector<int64_t>& slot_values, std::vector<int64_t>& symbol_values) const;
};

// What a variant may take for granted about the calls that it serves.
struct Assumptions {
  std::vector<int32_t> slots;  // see ir::Resolve
  bool has_fixed_scalars = false;
};

// A new variant that suits the call, with `symbols` bound. It shares an equal graph's code.
Variant CompileVariant(const Call& call, const Assumptions& assumptions,
                       std::vector<int64_t>& symbols);

// The variant that suits the call, compiled if need be, with `symbols` bound.
const Variant& FindOrCompile(const Call& call, std::vector<int64_t>& symbols);

void ForgetCompiledGraphs();

}  // namespace tenuto::lazy
