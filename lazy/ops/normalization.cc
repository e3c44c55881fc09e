// Softmax and layer norm. A half type is widened to float32 and rounded once, at the end.

#include <cstdint>
#include <optional>
#include <string_view>

#include "lazy/ops/common.h"

namespace tenuto {
namespace {

// With the largest value taken off, so that exp cannot overflow.
Tensor Shifted(const Tensor& self, const DimList& dims, DType dtype) {
  RequireDtype(dtype, ir::kFloats);
  const Tensor x = Widen(Cast(self, dtype));
  return x - Reduce(aten::amax, x, dims, Reduced::kKeptEvenIfEmpty);
}

Tensor RequireEndsWith(Tensor tensor, SymIntArrayRef shape, std::string_view what) {
  RequireMinRank(tensor, std::ssize(shape), what);
  const int64_t leading = tensor.dim() - std::ssize(shape);
  for (int64_t d = 0; d < std::ssize(shape); ++d) {
    tensor = RequireSize(tensor, leading + d, shape[d], what);
  }
  return tensor;
}

// A weight or a bias, which may be float32 beside an input of a half type.
Tensor Parameter(const Tensor& parameter, const Tensor& input, SymIntArrayRef shape,
                 std::string_view what) {
  if (parameter.dtype() != ir::ComputeType(input.dtype())) RequireSameDtype(input, parameter);
  RequireRank(parameter, std::ssize(shape), what);
  return Widen(RequireEndsWith(parameter, shape, what));
}

}  // namespace

Tensor softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  TENUTO_OP("softmax");
  const DType type = dtype.value_or(self.dtype());
  const DimList dims = WrapDims(dim, self.dim());
  const Tensor weights = exp(Shifted(self, dims, type));
  return Cast(weights / Reduce(aten::sum, weights, dims, Reduced::kKept), type);
}

Tensor log_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  TENUTO_OP("log_softmax");
  const DType type = dtype.value_or(self.dtype());
  const DimList dims = WrapDims(dim, self.dim());
  const Tensor shifted = Shifted(self, dims, type);
  return Cast(shifted - log(Reduce(aten::sum, exp(shifted), dims, Reduced::kKept)), type);
}

Tensor layer_norm(const Tensor& input, SymIntArrayRef normalized_shape, const Tensor& weight,
                  const Tensor& bias, double eps) {
  TENUTO_OP("layer_norm");
  RequireDtype(input.dtype(), ir::kFloats);
  if (normalized_shape.empty()) Fail("normalized_shape must not be empty");
  const Tensor x = Widen(RequireEndsWith(input, normalized_shape, "the input"));
  const DimList dims = DimRange(x.dim() - std::ssize(normalized_shape), x.dim());
  const Tensor count = ScalarTensor(CountOf(x, dims), x.dtype());
  const Tensor centered = x - (Reduce(aten::sum, x, dims, Reduced::kKept) / count);
  const Tensor variance = Reduce(aten::sum, square(centered), dims, Reduced::kKept) / count;
  Tensor result = centered * rsqrt(variance + eps);
  if (weight.defined()) result = result * Parameter(weight, input, normalized_shape, "the weight");
  if (bias.defined()) result = result + Parameter(bias, input, normalized_shape, "the bias");
  return Cast(result, input.dtype());
}

}  // namespace tenuto
