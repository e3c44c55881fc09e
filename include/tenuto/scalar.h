#pragma once

#include <concepts>
#include <cstdint>
#include <utility>

#include "tenuto/dtype.h"
#include "tenuto/sym_int.h"

#pragma GCC visibility push(default)
namespace tenuto {

// A number passed to an op. Its value is an argument of the compiled code, never a part of it.
class Scalar {
 public:
  Scalar() = default;
  template <std::integral T>
  Scalar(T value) : type_(std::is_same_v<T, bool> ? kBool : kInt64), integer_(value) {}
  Scalar(SymInt value) : integer_(std::move(value)) {}
  template <std::floating_point T>
  Scalar(T value) : type_(kFloat64), real_(static_cast<double>(value)) {}
  Scalar(Half value) : Scalar(static_cast<float>(value)) {}
  Scalar(BFloat16 value) : Scalar(static_cast<float>(value)) {}

  // kBool, kInt64 or kFloat64.
  ScalarType type() const { return type_; }
  bool isBoolean() const { return type_ == kBool; }
  bool isFloatingPoint() const { return type_ == kFloat64; }
  bool isIntegral(bool includeBool) const {
    return type_ == kInt64 || (includeBool && isBoolean());
  }

  // Throws if the value does not fit in T.
  template <detail::Element T>
  T to() const {
    T value;
    Convert(detail::DtypeOf<T>(), &value);
    return value;
  }
  bool toBool() const { return to<bool>(); }
  int32_t toInt() const { return to<int32_t>(); }
  int64_t toLong() const { return to<int64_t>(); }
  float toFloat() const { return to<float>(); }
  double toDouble() const { return to<double>(); }

 private:
  friend struct lazy::Access;

  void Convert(ScalarType dtype, void* value) const;

  ScalarType type_ = kInt64;
  SymInt integer_;
  double real_ = 0;
};

}  // namespace tenuto
#pragma GCC visibility pop
