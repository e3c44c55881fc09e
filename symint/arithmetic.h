#pragma once

// Division of plain integers as Python has it. The divisor must not be 0, and the quotient must
// fit the type.

namespace tenuto::symint {

template <typename Int>
constexpr Int FlooredQuotient(Int a, Int b) {
  return (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

template <typename Int>
constexpr Int FlooredRemainder(Int a, Int b) {
  if (b == -1) return 0;  // The machine's remainder traps on the lowest value.
  const Int remainder = a % b;
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

}  // namespace tenuto::symint
