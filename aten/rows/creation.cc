// Tensors made from sizes and numbers.

#include "aten/table/rows.h"
#include "lazy/ops/support/common.h"

namespace tenuto::aten_ops {
namespace {

// The value may be a tensor, as a float that differs from call to call is.
Tensor Full(SymIntArrayRef sizes, Any value, ScalarType dtype) {
  if (!value.is_tensor()) return full(sizes, value.scalar(), dtype);
  return tenuto::clone(value.tensor().to(dtype).expand(sizes));
}

}  // namespace

void AddCreation(Rows& rows) {
  rows.Add("zeros", zeros);
  rows.Add("ones", ones);
  rows.Add("empty.memory_format", empty);
  rows.Add("zeros_like", zeros_like);
  rows.Add("ones_like", ones_like);
  rows.Add("empty_like", empty_like);
  rows.Add<Tensor(Size, MaybeDtype)>("eye", eye);
  rows.Add<Tensor(Size, Size, MaybeDtype)>("eye.m", eye);
  rows.Add("linspace", linspace);
  rows.Add<Tensor(Number, MaybeDtype)>("arange", arange);
  rows.Add<Tensor(Number, Number, MaybeDtype)>("arange.start", arange);
  rows.Add<Tensor(Number, Number, Number, MaybeDtype)>("arange.start_step", arange);
  rows.Add("prims::iota", [](Size length, Size start, Size step, ScalarType dtype) {
    return (arange(length) * step + start).to(dtype);
  });

  rows.Add("full", Full);
  rows.Add("scalar_tensor", [](Any value, ScalarType dtype) { return Full({}, value, dtype); });
  rows.Add("full_like",
           [](In x, Any value, ScalarType dtype) { return Full(SizesOf(x), value, dtype); });
  rows.Add("fill.Scalar", [](In x, Any value) { return Full(SizesOf(x), value, x.dtype()); });
  rows.Add("fill.Tensor", [](In x, Any value) {
    RequireEagerTakes(!value.is_tensor() || value.tensor().dim() == 0);
    return Full(SizesOf(x), value, x.dtype());
  });
  rows.Add("zero", [](In x) { return zeros_like(x); });

  rows.Add("new_full", [](Unused, SymIntArrayRef sizes, Any value, ScalarType dtype) {
    return Full(sizes, value, dtype);
  });
  rows.Add("new_zeros",
           [](Unused, SymIntArrayRef sizes, ScalarType dtype) { return zeros(sizes, dtype); });
  rows.Add("new_ones",
           [](Unused, SymIntArrayRef sizes, ScalarType dtype) { return ones(sizes, dtype); });
  rows.Add("new_empty",
           [](Unused, SymIntArrayRef sizes, ScalarType dtype) { return empty(sizes, dtype); });
  rows.Add("new_empty_strided", [](Unused, SymIntArrayRef sizes, Unused, ScalarType dtype) {
    return empty(sizes, dtype);
  });
  rows.Add("empty_strided empty_permuted",
           [](SymIntArrayRef sizes, Unused, ScalarType dtype) { return empty(sizes, dtype); });
}

}  // namespace tenuto::aten_ops
