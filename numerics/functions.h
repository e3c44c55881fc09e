#pragma once

// The functions behind prim::call. Each takes one or more matrices, computes in float64, and writes
// its results one after another as numbers of the operands' dtype. For the 2 x 2 matrix
// [[1, 2], [4, 4]], kLu writes
//
//   4 4 0.25 1   2 2   0
//   L and U      pivots   info
//
// Matrices are row-major, and a complex number is its real and imaginary parts side by side.

#include <cstdint>

namespace tenuto::numerics {

// Exported files hold these numbers, so a new function goes last. A is m x n, and k = min(m, n).
// As in LAPACK, pivots count from 1, and `info` is 0 on success.
enum class Function : int32_t {
  // These take one column, and do not normalise.
  kFft,             // of n complex numbers; kInverse turns the other way
  kRealFft,         // n real numbers give the first n / 2 + 1 of the spectrum
  kInverseRealFft,  // the reverse, where n is the length of the result

  kLu,               // L and U in one m x n matrix, k pivots, and info: the first zero pivot
  kPermutation,      // a column of pivots gives the rows that they bring to each place, from 0
  kCholesky,         // of A's lower triangle: L, and info: the first minor that is not positive
  kSolveTriangular,  // (A, B) gives A^-1 B; kUpper, kUnitDiagonal
  kQr,               // R and the reflectors in one m x n matrix, and their k factors
  kReflect,          // (reflectors, a column of factors, C) gives Q C, or with kInverse Q^H C
  kEigh,             // of A's lower triangle: n real values, with kVectors n x n vectors, and info
  kSvd,              // k real values, with kVectors U and V^H, and info; kFull makes those square
  kExponential,
};

enum Option : int32_t {
  kInverse = 1 << 0,
  kUpper = 1 << 1,
  kUnitDiagonal = 1 << 2,
  kVectors = 1 << 3,
  kFull = 1 << 4,
};

}  // namespace tenuto::numerics
