#pragma once

// Householder reflectors, with LAPACK's signs and layout. A reflector is H = I - factor v v^H. The
// first element of v is 1, so its place holds something else. Those of a factorisation lie in a
// matrix, each from the diagonal down, and Q is their product from the first to the last.

#include <cstdint>
#include <span>

#include "numerics/matrix.h"

namespace tenuto::numerics {

// Finds the H for which H^H x is zero but for its first element, which is real. It leaves that
// element and then the rest of v in x, and gives the factor.
template <typename T>
T MakeReflector(T* x, int64_t count);

// c = H c, and c = c H.
template <typename T>
void ReflectColumns(const T* v, T factor, View<T> c);
template <typename T>
void ReflectRows(const T* v, T factor, View<T> c);

// a = Q R. It leaves R on and above the diagonal.
template <typename T>
void FactorQr(View<T> a, std::span<T> factors);

// c = Q c, or c = Q^H c.
template <typename T>
void ApplyReflectors(View<T> reflectors, std::span<const T> factors, bool is_adjoint, View<T> c);

}  // namespace tenuto::numerics
