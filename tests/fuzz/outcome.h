#pragma once

// What one run of a program reads, and how two runs differ.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/interpreter.h"
#include "tests/fuzz/program.h"

namespace tenuto::fuzz {

struct Reading {
  ValueId id;
  bool is_approximate;
  ir::Array array;
  std::string error;
  // The failed op's result is only measured, or is overwritten, so it need not be computed.
  bool error_is_optional = false;
};

struct Outcome {
  std::vector<Reading> readings;
  bool met_error = false;
  // Whether each result is a view. As in eager, a reshape copies at some sizes only, and that makes
  // a different program.
  std::vector<bool> aliasing;
  // Whether each result's shape was known at once. So is the broadcast of a pending count with one
  // that has been read, unless that is 1, which also makes a different program.
  std::vector<bool> known_shapes;
};

// All but lazy::Read leave everything pending, so they see each tensor's whole history.
using Reader = ir::Array (*)(const Tensor&);

// Which tensors take an op's error, and whether a reshape copies, depend on the counts that are
// known by then. The plain interpreter leaves all of them unknown, and this runs them as a read
// would.
ir::Array InterpretAfterCounts(const Tensor& tensor);

Outcome Run(const Program& program, const Setting& setting, Reader read);

// Whether approximate readings may differ by their roundings.
enum class Match : uint8_t { kBits, kRoundings };
std::optional<std::string> Difference(const Outcome& got, const Outcome& wanted, Match match,
                                      const Outcome& also_right = {});

}  // namespace tenuto::fuzz
