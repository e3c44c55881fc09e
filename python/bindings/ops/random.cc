// The random ops that take more than sizes.

#include <nanobind/nanobind.h>

#include "lazy/ops/random.h"
#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

// Unlike in C++, a bound may be a size that is not known yet.
Tensor RandInt(Size low, Size high, SymIntArrayRef size, MaybeDtype dtype) {
  TENUTO_OP("randint");
  return Integers(size, dtype.value_or(kInt64), low, high);
}

Tensor RandIntBelow(Size high, SymIntArrayRef size, MaybeDtype dtype) {
  return RandInt(0, high, size, dtype);
}

Tensor RandIntLike(In input, Size low, Size high, MaybeDtype dtype) {
  TENUTO_OP("randint_like");
  return Integers(SizesOf(input), dtype.value_or(input.dtype()), low, high);
}

Tensor RandIntLikeBelow(In input, Size high, MaybeDtype dtype) {
  return RandIntLike(input, 0, high, dtype);
}

}  // namespace

void BindRandom(Binder& bind) {
  const nb::arg_v dtype = Optional("dtype");
  bind.Function("randint", RandIntBelow, "high"_a, "size"_a, kKeywordsOnly, dtype);
  bind.Function("randint", RandInt, "low"_a, "high"_a, "size"_a, kKeywordsOnly, dtype);
  bind.Function("randint_like", RandIntLikeBelow, kInput, "high"_a, kKeywordsOnly, dtype);
  bind.Function("randint_like", RandIntLike, kInput, "low"_a, "high"_a, kKeywordsOnly, dtype);
  bind.Function("randperm", randperm, "n"_a, kKeywordsOnly, dtype);
  bind.Op<Tensor(In)>("bernoulli", bernoulli, kInput);
  bind.Op<Tensor(In, double)>("bernoulli", bernoulli, kInput, "p"_a);
  bind.Op("multinomial", multinomial, kInput, "num_samples"_a, "replacement"_a = false);
  bind.Function("normal", normal, "mean"_a, "std"_a = 1.0);
}

}  // namespace tenuto::python
