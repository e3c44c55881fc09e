#pragma once

// What one run of a program reads, and how two runs differ.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/interpreter/interpreter.h"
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
  // A write fails at once if the sizes that it needs are known by then, and must leave its target
  // as it was. Otherwise the target takes the error. Writes are numbered from 0 as they come.
  std::set<int> failed_writes;
  // Whether each result is a view. As in eager, a reshape copies at some sizes only, and that makes
  // a different program.
  std::map<ValueId, bool> aliasing;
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

// The writes in `left_out` are not made, and count as failed.
Outcome Run(const Program& program, const Setting& setting, Reader read,
            const std::set<int>& left_out = {});

// Whether approximate readings may differ by their roundings.
enum class Match : uint8_t { kBits, kRoundings };
std::optional<std::string> Difference(const Outcome& got, const Outcome& wanted, Match match,
                                      const Outcome& also_right = {});

}  // namespace tenuto::fuzz
