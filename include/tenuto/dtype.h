#pragma once

#include <cstdint>
#include <iosfwd>
#include <type_traits>

#pragma GCC visibility push(default)
namespace tenuto {

enum class ScalarType : uint8_t {
  Bool,
  Byte,
  Char,
  Short,
  Int,
  Long,
  Half,
  BFloat16,
  Float,
  Double
};
using Dtype = ScalarType;

inline constexpr ScalarType kBool = ScalarType::Bool;
inline constexpr ScalarType kUInt8 = ScalarType::Byte, kByte = kUInt8;
inline constexpr ScalarType kInt8 = ScalarType::Char, kChar = kInt8;
inline constexpr ScalarType kInt16 = ScalarType::Short, kShort = kInt16;
inline constexpr ScalarType kInt32 = ScalarType::Int, kInt = kInt32;
inline constexpr ScalarType kInt64 = ScalarType::Long, kLong = kInt64;
inline constexpr ScalarType kFloat16 = ScalarType::Half, kHalf = kFloat16;
inline constexpr ScalarType kBFloat16 = ScalarType::BFloat16;
inline constexpr ScalarType kFloat32 = ScalarType::Float, kFloat = kFloat32;
inline constexpr ScalarType kFloat64 = ScalarType::Double, kDouble = kFloat64;

// Prints PyTorch's name for the type, such as "float32".
std::ostream& operator<<(std::ostream& out, ScalarType dtype);

// An element of a float16 tensor. Conversion from float rounds to nearest, ties to even.
struct Half {
  Half() = default;
  Half(float value);
  operator float() const;
  uint16_t x;
};

// An element of a bfloat16 tensor.
struct BFloat16 {
  BFloat16() = default;
  BFloat16(float value);
  operator float() const;
  uint16_t x;
};

namespace detail {

template <typename T>
concept Element =
    std::is_same_v<T, bool> || std::is_same_v<T, uint8_t> ||
    (std::is_integral_v<T> && std::is_signed_v<T>) || std::is_same_v<T, Half> ||
    std::is_same_v<T, BFloat16> || std::is_same_v<T, float> || std::is_same_v<T, double>;

template <Element T>
constexpr ScalarType DtypeOf() {
  if (std::is_same_v<T, bool>) return kBool;
  if (std::is_same_v<T, uint8_t>) return kUInt8;
  if (std::is_same_v<T, Half>) return kFloat16;
  if (std::is_same_v<T, BFloat16>) return kBFloat16;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? kFloat32 : kFloat64;
  if (sizeof(T) <= 2) return sizeof(T) == 1 ? kInt8 : kInt16;
  return sizeof(T) == 4 ? kInt32 : kInt64;
}

}  // namespace detail
}  // namespace tenuto
#pragma GCC visibility pop
