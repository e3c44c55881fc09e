#include "ir/interpreter/element_ops.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ir/dtype.h"
#include "ir/op_kind.h"
#include "symint/arithmetic.h"
#include "tenuto/error.h"

namespace tenuto::ir {
namespace {

[[noreturn]] void ThrowUndefined(OpKind kind, DType dtype) {
  throw Error(absl::StrCat(kind.short_name(), ": not an elementwise op on ", Name(dtype)));
}

template <typename T>
bool Compare(OpKind kind, T a, T b) {
  switch (kind) {
    case aten::eq:
      return a == b;
    case aten::ne:
      return a != b;
    case aten::lt:
      return a < b;
    case aten::le:
      return a <= b;
    case aten::gt:
      return a > b;
    default:
      return a >= b;
  }
}

// Integers are computed in 64 bits, which wrap, and then cut down to their dtype.

uint64_t IntegerPower(int64_t base, int64_t exponent) {
  // A negative power of anything but 1 and -1 is a fraction, which rounds to 0.
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t power = 1;
  uint64_t square = base;
  for (uint64_t rest = exponent; rest != 0; rest >>= 1, square *= square) {
    if ((rest & 1) != 0) power *= square;
  }
  return power;
}

uint64_t DivideIntegers(OpKind kind, int64_t a, int64_t b) {
  const bool wants_quotient = kind == aten::floor_divide || kind == prim::trunc_divide;
  if (b == -1) return wants_quotient ? -static_cast<uint64_t>(a) : 0;
  if (kind == aten::floor_divide) return symint::FlooredQuotient(a, b);
  if (kind == aten::remainder) return symint::FlooredRemainder(a, b);
  return wants_quotient ? a / b : a % b;
}

uint64_t Threefry(uint64_t counter, uint64_t key) {
  constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr uint32_t kParity = 0x1bd11bda;
  const auto low = static_cast<uint32_t>(key);
  const auto high = static_cast<uint32_t>(key >> 32);
  const uint32_t keys[] = {low, high, low ^ high ^ kParity};
  uint32_t x = static_cast<uint32_t>(counter) + keys[0];
  uint32_t y = static_cast<uint32_t>(counter >> 32) + keys[1];
  for (uint32_t round = 1; round <= 20; ++round) {
    x += y;
    y = std::rotl(y, kRotations[(round - 1) % 8]) ^ x;
    if (round % 4 != 0) continue;
    const uint32_t injection = round / 4;
    x += keys[injection % 3];
    y += keys[(injection + 1) % 3] + injection;
  }
  return (uint64_t{y} << 32) | x;
}

double NormalFromBits(uint64_t bits) {
  const double u = static_cast<double>((bits >> 32) + 1) * 0x1p-32;
  const double v = static_cast<double>(static_cast<uint32_t>(bits)) * 0x1p-32;
  return std::sqrt(-2 * std::log(u)) * std::cos(2 * std::numbers::pi * v);
}

uint64_t OnIntegers(OpKind kind, DType dtype, int64_t a, int64_t b, uint64_t alpha) {
  const uint64_t x = a;
  const uint64_t y = b;
  const bool shifts_all_out = b < 0 || b >= int64_t{8} * ByteSize(dtype);
  switch (kind) {
    case aten::neg:
      return -x;
    case aten::abs:
      return a < 0 ? -x : x;
    case aten::bitwise_not:
      return dtype == kBool ? x ^ 1 : ~x;
    case aten::add:
      return x + (alpha * y);
    case aten::sub:
      return x - (alpha * y);
    case aten::rsub:
      return y - (alpha * x);
    case aten::mul:
      return x * y;
    case aten::floor_divide:
    case prim::trunc_divide:
    case aten::remainder:
    case aten::fmod:
      return DivideIntegers(kind, a, b);
    case aten::pow:
      return IntegerPower(a, b);
    case aten::minimum:
      return b < a ? y : x;
    case aten::maximum:
      return b > a ? y : x;
    case aten::bitwise_and:
      return x & y;
    case aten::bitwise_or:
      return x | y;
    case aten::bitwise_xor:
      return x ^ y;
    case aten::bitwise_left_shift:
      return shifts_all_out ? 0 : x << b;
    case aten::bitwise_right_shift:
      return a >> (shifts_all_out ? 63 : b);
    case prim::random_bits:
      return Threefry(x, y);
    default:
      ThrowUndefined(kind, dtype);
  }
}

// Floats are computed in T, which is float or double.

template <typename T>
T FloatRemainder(T a, T b) {
  const T remainder = std::fmod(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

// Python's: floor(a / b) would be one too large where the quotient rounds up to an integer.
template <typename T>
T FloatFloorDivide(T a, T b) {
  if (b == 0) return a / b;
  const T remainder = std::fmod(a, b);
  T quotient = (a - remainder) / b;
  if (remainder != 0 && (remainder < 0) != (b < 0)) quotient -= 1;
  if (quotient == 0) return std::copysign(T{0}, a / b);
  const T floored = std::floor(quotient);
  return quotient - floored > T{0.5} ? floored + 1 : floored;
}

template <typename T>
T PowScalar(T x, T exponent) {
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (exponent == T{0.5}) return std::sqrt(x);
  if (exponent == T{-0.5}) return 1 / std::sqrt(x);
  if (exponent == -1) return 1 / x;
  if (exponent == -2) return 1 / (x * x);
  return static_cast<T>(std::pow(double{x}, double{exponent}));
}

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double LogGamma(double x) {
  int sign = 0;  // std::lgamma writes this to a global, which threads would race on.
  return lgamma_r(x, &sign);
}

// For these, rounding the result in double is exact, or as close as a narrower type allows.
constexpr std::pair<OpKind, double (*)(double)> kUnaryFunctions[] = {
    {aten::abs, ::fabs},      {aten::floor, ::floor},     {aten::ceil, ::ceil},
    {aten::trunc, ::trunc},   {aten::round, ::nearbyint}, {aten::sqrt, ::sqrt},
    {aten::exp, ::exp},       {aten::exp2, ::exp2},       {aten::expm1, ::expm1},
    {aten::log, ::log},       {aten::log2, ::log2},       {aten::log10, ::log10},
    {aten::log1p, ::log1p},   {aten::sin, ::sin},         {aten::cos, ::cos},
    {aten::tan, ::tan},       {aten::asin, ::asin},       {aten::acos, ::acos},
    {aten::atan, ::atan},     {aten::sinh, ::sinh},       {aten::cosh, ::cosh},
    {aten::tanh, ::tanh},     {aten::asinh, ::asinh},     {aten::acosh, ::acosh},
    {aten::atanh, ::atanh},   {aten::erf, ::erf},         {aten::erfc, ::erfc},
    {aten::lgamma, LogGamma}, {aten::sigmoid, Sigmoid},
};

template <typename T>
double OnFloats(OpKind kind, DType dtype, std::span<const Bits> operands) {
  const auto operand = [&](int i) { return static_cast<T>(ToDouble(operands[i], dtype)); };
  const T a = operand(0);
  const T b = operands.size() > 1 ? operand(1) : 0;
  const bool has_alpha = operands.size() > 2;
  switch (kind) {
    case aten::neg:
      return -a;
    case aten::add:
      return has_alpha ? std::fma(operand(2), b, a) : a + b;
    case aten::sub:
      return has_alpha ? std::fma(-operand(2), b, a) : a - b;
    case aten::rsub:
      return has_alpha ? std::fma(-operand(2), a, b) : b - a;
    case aten::mul:
      return a * b;
    case aten::div:
      return a / b;
    case aten::floor_divide:
      return FloatFloorDivide(a, b);
    case aten::remainder:
      return FloatRemainder(a, b);
    case aten::fmod:
      return std::fmod(a, b);
    case aten::pow:
      return std::pow(double{a}, double{b});
    case prim::pow_scalar:
      return PowScalar(a, b);
    case aten::atan2:
      return std::atan2(double{a}, double{b});
    case aten::hypot:
      return std::hypot(double{a}, double{b});
    case aten::copysign:
      return std::copysign(a, b);
    case aten::minimum:
      return std::isnan(a) || a <= b ? a : b;
    case aten::maximum:
      return std::isnan(a) || a >= b ? a : b;
    default:
      for (const auto& [name, function] : kUnaryFunctions) {
        if (name == kind) return function(a);
      }
      ThrowUndefined(kind, dtype);
  }
}

}  // namespace

std::optional<Bits> EvaluateElement(OpKind kind, DType from, DType to,
                                    std::span<const Bits> operands) {
  if (kind == aten::to) return Cast(operands[0], from, to);
  if (kind == aten::where) return operands[operands[0] != 0 ? 1 : 2];
  if (kind == prim::normal_from_bits) return FromDouble(NormalFromBits(operands[0]), to);
  if (IsFloat(from)) {
    if (kind.has(kCompares)) {
      return Compare(kind, ToDouble(operands[0], from), ToDouble(operands[1], from)) ? 1 : 0;
    }
    return FromDouble(from == kFloat64 ? OnFloats<double>(kind, from, operands)
                                       : OnFloats<float>(kind, from, operands),
                      to);
  }
  const int64_t a = ToInt(operands[0], from);
  const int64_t b = operands.size() > 1 ? ToInt(operands[1], from) : 0;
  const int64_t alpha = operands.size() > 2 ? ToInt(operands[2], from) : 1;
  if (kind.has(kCompares)) return Compare(kind, a, b) ? 1 : 0;
  if (kind.has(kDivides) && b == 0) return std::nullopt;
  return FromInt(static_cast<int64_t>(OnIntegers(kind, from, a, b, alpha)), to);
}

}  // namespace tenuto::ir
