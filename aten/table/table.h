#pragma once

// The one table from ATen's overloads to Tenuto's ops. torch.compile, export and the device all
// record through it. Its rows are in aten/rows.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "aten/table/value.h"
#include "tenuto/error.h"

namespace tenuto::aten_ops {

// A function of the op library, and the glue that unboxes arguments for its signature.
struct Row {
  void (*function)() = nullptr;
  void (*call)(void (*function)(), std::span<const Value> arguments, Values& results) = nullptr;
  size_t arity = 0;
};

struct Entry {
  // The arguments are the schema's, in order and with defaults filled in, but for those that
  // IsLeftOut. A factory's dtype is its result's, and never None. A list of results is spread out.
  // `default_float` is PyTorch's default dtype.
  //
  // It throws an Error for arguments that it does not take. The caller then hands the call to
  // PyTorch, which either runs it or raises its own error.
  Values Record(std::span<const Value> arguments, ScalarType default_float) const;

  std::string name;  // such as "add.Tensor", "relu" or "prims::iota"
  Row real;
  Row complex;  // for a call with any complex tensor, number or dtype
  // With no complex row: a bit for each argument that the op is linear in. The real row then runs
  // on their real and their imaginary parts.
  uint32_t linear_in = 0;
  uint16_t origin = 0;  // the index of the ir::OpKind that errors and profiles show for it
};

// Null if the table lacks it.
const Entry* FindEntry(std::string_view name);
std::vector<const Entry*> AllEntries();

// Whether an argument of this name only says where or how a result is stored, or which generator
// draws it. That is the caller's concern.
bool IsLeftOut(std::string_view argument);

}  // namespace tenuto::aten_ops
