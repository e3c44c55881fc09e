// Tensors made from sizes and numbers alone.

#include <cmath>
#include <cstdint>
#include <optional>

#include "lazy/ops/support/common.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto {
namespace {

// The arguments of arange. Those left out are null, and record nothing.
struct Range {
  const Scalar* start;
  const Scalar& end;
  const Scalar* step;

  bool IsReal() const {
    return end.isFloatingPoint() || (start != nullptr && start->isFloatingPoint()) ||
           (step != nullptr && step->isFloatingPoint());
  }
};

template <typename Number>
void CheckDirection(Number distance, Number step) {
  if (step == 0) Fail("the step must not be zero");
  if (step > 0 ? distance < 0 : distance > 0) Fail("the step leads away from the end");
}

SymInt IntegerCount(const Range& range) {
  SymInt distance = lazy::AsSymInt(range.end);
  if (range.start != nullptr) distance -= lazy::AsSymInt(*range.start);
  const std::optional<int64_t> step = range.step == nullptr ? 1 : KnownInteger(*range.step);
  if (step) CheckDirection(KnownValue(distance).value_or(0), *step);
  return range.step == nullptr ? distance : -(-distance / lazy::AsSymInt(*range.step));
}

bool IsKnown(const Scalar* number) {
  return number == nullptr || number->isFloatingPoint() || KnownInteger(*number);
}

// Computed in the graph, since a bound or the step is a size that is not known yet.
SymInt DeferredRealCount(const Range& range) {
  Tensor steps = ScalarTensor(range.end, kFloat64);
  if (range.start != nullptr) steps = steps - *range.start;
  if (range.step != nullptr) steps = steps / *range.step;
  return lazy::SizeFromTensor(Cast(ceil(steps), kInt64), /*may_be_negative=*/true);
}

SymInt RealCount(const Range& range) {
  if (!IsKnown(range.start) || !IsKnown(&range.end) || !IsKnown(range.step)) {
    return DeferredRealCount(range);
  }
  const double distance =
      range.end.toDouble() - (range.start == nullptr ? 0 : range.start->toDouble());
  const double step = range.step == nullptr ? 1 : range.step->toDouble();
  if (!std::isfinite(distance) || std::isnan(step)) Fail("the range must be finite");
  CheckDirection(distance, step);
  const double count = std::ceil(distance / step);
  if (count > ir::kMaxElements) Fail("the size ", count, " overflows the limit of 2^53 elements");
  return static_cast<int64_t>(count);
}

Tensor Arange(const Range& range, std::optional<DType> given) {
  TENUTO_OP("arange");
  const DType dtype = given.value_or(range.IsReal() ? kFloat32 : kInt64);
  RequireDtype(dtype, ir::kNumbers);
  Tensor values = Positions(range.IsReal() ? RealCount(range) : IntegerCount(range));
  // For an integer dtype, eager truncates the start and the step.
  const DType wide = range.IsReal() && ir::IsFloat(dtype) ? kFloat64 : kInt64;
  if (range.step != nullptr) values = Cast(values, wide) * ScalarTensor(*range.step, wide);
  if (range.start != nullptr) values = Cast(values, wide) + ScalarTensor(*range.start, wide);
  return Cast(values, dtype);
}

}  // namespace

Tensor zeros(SymIntArrayRef size, std::optional<ScalarType> dtype) {
  TENUTO_OP("zeros");
  return Expanded(ConstantTensor(0, dtype.value_or(kFloat32)), size);
}

Tensor ones(SymIntArrayRef size, std::optional<ScalarType> dtype) {
  TENUTO_OP("ones");
  return Expanded(ConstantTensor(1, dtype.value_or(kFloat32)), size);
}

Tensor empty(SymIntArrayRef size, std::optional<ScalarType> dtype) {
  TENUTO_OP("empty");
  return zeros(size, dtype);
}

Tensor full(SymIntArrayRef size, const Scalar& fill_value, std::optional<ScalarType> dtype) {
  TENUTO_OP("full");
  const DType natural = fill_value.isFloatingPoint() ? kFloat32 : fill_value.type();
  return Expanded(ConvertChecked(fill_value, dtype.value_or(natural)), size);
}

#define TENUTO_LIKE(name)                                                   \
  Tensor name##_like(const Tensor& self, std::optional<ScalarType> dtype) { \
    TENUTO_OP(#name "_like");                                               \
    return name(SizesOf(self), dtype.value_or(self.dtype()));               \
  }
TENUTO_LIKE(empty)
TENUTO_LIKE(zeros)
TENUTO_LIKE(ones)
TENUTO_LIKE(rand)
TENUTO_LIKE(randn)
#undef TENUTO_LIKE

Tensor full_like(const Tensor& self, const Scalar& fill_value, std::optional<ScalarType> dtype) {
  TENUTO_OP("full_like");
  return full(SizesOf(self), fill_value, dtype.value_or(self.dtype()));
}

Tensor arange(const Scalar& end, std::optional<ScalarType> dtype) {
  return Arange({nullptr, end, nullptr}, dtype);
}

Tensor arange(const Scalar& start, const Scalar& end, std::optional<ScalarType> dtype) {
  return Arange({&start, end, nullptr}, dtype);
}

Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step,
              std::optional<ScalarType> dtype) {
  return Arange({&start, end, &step}, dtype);
}

Tensor linspace(const Scalar& start, const Scalar& end, const SymInt& steps,
                std::optional<ScalarType> dtype) {
  TENUTO_OP("linspace");
  const DType type = dtype.value_or(kFloat32);
  RequireDtype(type, ir::kNumbers);
  const Tensor first = Cast(ConvertChecked(start, type), kFloat64);
  const Tensor last = Cast(ConvertChecked(end, type), kFloat64);
  const Tensor from_first = Cast(Positions(steps), kFloat64);
  const Tensor gaps = ScalarTensor((steps - ConstantSize(1)).max(ConstantSize(1)), kFloat64);
  const Tensor from_last = gaps - from_first;
  // A single step is the start, even beside an infinity.
  const Tensor is_single = ScalarTensor(steps, kInt64) == ConstantSize(1);
  const Tensor step = where(is_single, Constant(0, first), (last - first) / gaps);
  // Each half counts from its own end, so that both ends are exact.
  return Cast(where(from_first < from_last, first + (step * from_first), last - (step * from_last)),
              type);
}

Tensor eye(const SymInt& n, std::optional<ScalarType> dtype) { return eye(n, n, dtype); }

Tensor eye(const SymInt& n, const SymInt& m, std::optional<ScalarType> dtype) {
  TENUTO_OP("eye");
  return Cast(Positions(n, 1) == Positions(m), dtype.value_or(kFloat32));
}

}  // namespace tenuto
