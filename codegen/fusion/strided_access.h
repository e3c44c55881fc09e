#pragma once

// An address as strides, which is how a matmul reads its operands.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "ir/graph.h"

namespace tenuto::codegen {

// A batch of matrices over a buffer. See runtime::Axis for the digits.
struct StridedAccess {
  struct Digit {
    ir::Expr size, stride;
  };
  enum : uint8_t { kBatch, kRows, kColumns };

  ir::NodeId buffer;
  ir::Expr offset;
  std::array<std::vector<Digit>, 3> axes;

  bool is_split() const { return axes[kRows].size() > 1 || axes[kColumns].size() > 1; }
};

// Which dimensions may be split into digits.
enum class Splitting : uint8_t { kNone, kBatch, kAll };

// `address` is in terms of ir::Axes(dims). With dims [4*s0, 8], i0 / s0 + 32*(i0 % s0) + 4*i1 has
// the digits 4 and s0 for its rows, with strides 1 and 32.
std::optional<StridedAccess> AsStrides(ir::NodeId buffer, ir::Expr address, const ir::Dims& dims,
                                       Splitting splitting);

}  // namespace tenuto::codegen
