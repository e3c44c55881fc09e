#pragma once

// A GPU's thread takes a few neighbouring elements at once, its lanes, so that it can move 16 bytes
// with one instruction. Here a loop's variable i becomes lanes * i + lane. The simplifier then
// takes the lane out of most divisions, as in the blocks of a quantised weight:
//
//   34*(i / 32) + i % 32 + 2   becomes   34*(i / 4) + 8*(i % 4) + lane + 2

#include <cstdint>
#include <vector>

#include "codegen/kernel/kernel.h"

namespace tenuto::codegen {

inline constexpr int kMostLanes = 8;
inline constexpr int kWidestAccess = 16;

inline Expr LaneVariable(int lanes) { return Expr::Index(kFirstGivenId - 1, lanes); }

// Extents stay as they are.
void SpreadOverLanes(Stage& stage, const Expr& variable, int lanes);

// Whether neighbouring iterations mostly touch neighbouring elements.
bool IsContiguousAlong(const Expr& address, const Expr& variable);

// An access whose lanes are contiguous may move `elements` at once, provided that its buffer is
// aligned for that and each of `sizes` is a multiple of it.
struct Alignment {
  int64_t elements = 1;
  std::vector<Expr> sizes;
};
Alignment AlignmentOf(const Expr& address, DType dtype, int lanes);

}  // namespace tenuto::codegen
