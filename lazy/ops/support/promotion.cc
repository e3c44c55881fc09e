#include "lazy/ops/support/promotion.h"

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>

namespace tenuto {
inline namespace ops {
namespace {

constinit thread_local DType default_float = kFloat32;

bool Fits(double value, DType dtype) {
  if (ir::IsFloat(dtype)) return !std::isfinite(value) || std::abs(value) <= LargestFinite(dtype);
  if (dtype == kUInt8) return value >= 0 && value < 256;
  const double limit = std::ldexp(1, (8 * ir::ByteSize(dtype)) - 1);
  return value >= -limit && value < limit;
}

}  // namespace

DType DefaultFloat() { return default_float; }
void SetDefaultFloat(DType dtype) { default_float = dtype; }

double LargestFinite(DType dtype) {
  if (ir::IsHalf(dtype)) return dtype == kFloat16 ? 65504 : 0x1.fep127;
  return dtype == kFloat32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

DType ResultType(std::initializer_list<const Operand*> operands) {
  ir::Promotion promotion;
  bool has_float_tensor = false;
  for (const Operand* operand : operands) {
    if (operand == nullptr) continue;
    auto rank = ir::Promotion::kScalar;
    if (operand->is_tensor()) {
      rank = operand->tensor().dim() == 0 ? ir::Promotion::kZeroDim : ir::Promotion::kDimensioned;
    }
    promotion.Add(rank, DtypeOf(*operand));
    has_float_tensor |= operand->is_tensor() && operand->tensor().is_floating_point();
  }
  const DType dtype = promotion.Result();
  return ir::IsFloat(dtype) && !has_float_tensor ? DefaultFloat() : dtype;
}

std::optional<int64_t> KnownInteger(const Scalar& value) {
  return value.isFloatingPoint() ? std::nullopt : KnownValue(lazy::AsSymInt(value));
}

void RequireFits(const Scalar& value, DType dtype) {
  if (dtype == kBool || dtype == kFloat64) return;
  if (value.isFloatingPoint()) {
    if (Fits(value.toDouble(), dtype)) return;
    Fail(value.toDouble(), " cannot be converted to ", ir::Name(dtype), " without overflow");
  }
  const std::optional<int64_t> integer = KnownInteger(value);
  if (!integer || dtype == kInt64) return;
  const auto real = static_cast<double>(*integer);
  if (Fits(dtype == kUInt8 ? std::abs(real) : real, dtype)) return;
  Fail(*integer, " cannot be converted to ", ir::Name(dtype), " without overflow");
}

Tensor ConvertChecked(const Operand& operand, DType dtype) {
  if (operand.is_tensor()) return Cast(operand.tensor(), dtype);
  RequireFits(operand.scalar(), dtype);
  return ScalarTensor(operand.scalar(), dtype);
}

Tensor FillValue(const Operand& value, DType dtype) {
  if (value.is_tensor()) RequireRank(value.tensor(), 0, "the value");
  return ConvertChecked(value, dtype);
}

}  // namespace ops
}  // namespace tenuto
