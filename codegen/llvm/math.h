#pragma once

// Mathematical functions on float32 and float64 lanes. Infinities, NaN, subnormals and the sign of
// zero are all honoured.

#include <optional>
#include <span>

#include "codegen/llvm/lanes.h"
#include "ir/op_kind.h"

namespace tenuto::codegen {

// Exact, and inline on every instruction set.
Lanes Floor(Lanes x);
Lanes Ceil(Lanes x);
Lanes Trunc(Lanes x);
Lanes RoundEven(Lanes x);

// Exact.
Lanes Fmod(Lanes a, Lanes b);

// Inline polynomials for float32, and the library for float64. The tests hold the float32 error to:
Lanes Exp(Lanes x);      // 1.5 ulp
Lanes Log(Lanes x);      // 1.5 ulp
Lanes Expm1(Lanes x);    // 3 ulp
Lanes Log1p(Lanes x);    // 3 ulp
Lanes Tanh(Lanes x);     // 3 ulp
Lanes Erf(Lanes x);      // 3 ulp
Lanes Sigmoid(Lanes x);  // 3 ulp, but zero below -88.72 as in eager

// What each back end supplies.
class MathLibrary {
 public:
  // A transcendental primitive. Throws Error for one that the library lacks.
  virtual Lanes Call(ir::OpKind kind, std::span<const Lanes> operands) const = 0;
  // x 2^exponent for float32 lanes below 2, if the target has an instruction for that.
  virtual std::optional<Lanes> Scale(Lanes x, Lanes exponent) const = 0;

 protected:
  ~MathLibrary() = default;
};

inline Lanes CallLibrary(ir::OpKind kind, std::span<const Lanes> operands) {
  return operands.front().library().Call(kind, operands);
}

}  // namespace tenuto::codegen
