#pragma once

// Mathematical functions on float32 and float64 lanes. Infinities, NaN, subnormals and the sign of
// zero are all honoured.

#include <span>

#include "codegen/llvm/math_lanes.h"
#include "ir/op_kind.h"

namespace tenuto::codegen {

// Exact, and inline on every instruction set.
Lanes Floor(Lanes x);
Lanes Ceil(Lanes x);
Lanes Trunc(Lanes x);
Lanes RoundEven(Lanes x);

// Exact.
Lanes Fmod(Lanes a, Lanes b);

// Inline polynomials for float32, and SLEEF for float64. The tests hold the float32 error to:
Lanes Exp(Lanes x);      // 1.5 ulp
Lanes Log(Lanes x);      // 1.5 ulp
Lanes Tanh(Lanes x);     // 3 ulp
Lanes Erf(Lanes x);      // 3 ulp
Lanes Sigmoid(Lanes x);  // 3 ulp, but zero below -88.72 as in eager

// A primitive that has a row in math_library.def. Throws Error for any other.
Lanes CallLibrary(ir::OpKind kind, std::span<const Lanes> operands);

}  // namespace tenuto::codegen
