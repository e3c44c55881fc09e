#pragma once

// The arguments and results of an ATen op, in Tenuto's own types.

#include <complex>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "tenuto/tensor.h"

namespace tenuto::aten_ops {

// A complex tensor, as real numbers with a last dimension of 2.
struct Pairs {
  Tensor tensor;
};

struct ComplexDtype {
  ScalarType part;
};

// The first alternative is None. A bool is a Scalar, and a list of bools is one of 0 and 1. In a
// list of tensors None is an undefined one, and all are real or all complex.
using Value = std::variant<std::monostate, Tensor, Scalar, ScalarType, std::string_view,
                           std::vector<SymInt>, std::vector<double>, std::vector<Tensor>, Pairs,
                           std::complex<double>, ComplexDtype, std::vector<Pairs>>;
using Values = absl::InlinedVector<Value, 6>;

}  // namespace tenuto::aten_ops
