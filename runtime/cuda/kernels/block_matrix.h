#pragma once

// Column-major matrices in global memory that one block works on. Every function is called by the
// whole block, and its results are there for every thread when it returns. TENUTO_NUMBER is double
// or Complex.

#include "runtime/cuda/kernels/complex.h"

// Several callers share one copy, which keeps the code short for the driver to compile.
#define TENUTO_ROUTINE __attribute__((device, noinline)) inline

namespace tenuto::runtime::cuda {

using Number = TENUTO_NUMBER;

inline constexpr double kInfinity = __builtin_huge_val();

struct Matrix {
  TENUTO_DEVICE Number& operator()(int64_t row, int64_t column) const {
    return data[row + (column * stride)];
  }
  // From this element to the bottom right corner.
  TENUTO_DEVICE Matrix From(int64_t row, int64_t column) const {
    return {&(*this)(row, column), rows - row, columns - column, stride};
  }

  Number* data;
  int64_t rows, columns, stride;
};

TENUTO_DEVICE void ForEach(int64_t count, auto visit) {
  SyncBlock();
#pragma nounroll
  for (int64_t i = Thread(); i < count; i += kBlockThreads) visit(i);
  SyncBlock();
}

// Calls visit(row, column).
TENUTO_DEVICE void ForEach(const Matrix& a, auto visit) {
  ForEach(a.rows * a.columns, [&](int64_t i) { visit(i % a.rows, i / a.rows); });
}

// A warp takes each of these items, and its lanes share the loops inside.
TENUTO_DEVICE void ForEachByWarps(int64_t count, auto visit) {
  SyncBlock();
#pragma nounroll
  for (int64_t i = Warp(); i < count; i += kBlockThreads / kWarp) visit(i);
  SyncBlock();
}
TENUTO_DEVICE void InLanes(int64_t count, auto visit) {
#pragma nounroll
  for (int64_t i = Lane(); i < count; i += kWarp) visit(i);
}

// The sum of conj(x) y, by one warp.
TENUTO_DEVICE Number Dot(const Number* x, const Number* y, int64_t count) {
  Number sum = 0;
  InLanes(count, [&](int64_t i) { sum = sum + (Conj(x[i]) * y[i]); });
  return SumOverLanes(sum);
}

TENUTO_DEVICE double LargerOrNan(double a, double b) { return b > a || b != b ? b : a; }

// The largest magnitude of any real or imaginary part, or NaN if there is one.
TENUTO_ROUTINE double LargestPart(Matrix a) {
  double largest = 0;
  ForEach(a, [&](int64_t i, int64_t j) {
    largest =
        LargerOrNan(largest, LargerOrNan(Abs(RealPart(a(i, j))), Abs(ImaginaryPart(a(i, j)))));
  });
  return OverBlock(largest, [](double x, double y) { return LargerOrNan(x, y); });
}

// Of all its elements as one vector.
TENUTO_ROUTINE double Norm(Matrix a) {
  const double largest = LargestPart(a);
  if (largest == 0 || !(largest < kInfinity)) return largest;
  // A power of two changes no digit, and keeps the squares from overflowing or vanishing.
  const double scale = __nv_ldexp(1, __nv_ilogb(largest));
  double sum = 0;
  ForEach(a,
          [&](int64_t i, int64_t j) { sum += RealPart(a(i, j) / scale * Conj(a(i, j) / scale)); });
  return scale * __builtin_sqrt(SumOverBlock(sum));
}

// `diagonal` there, and `rest` elsewhere.
TENUTO_ROUTINE void Fill(Matrix a, double diagonal, double rest) {
  ForEach(a, [&](int64_t i, int64_t j) { a(i, j) = i == j ? diagonal : rest; });
}

// c = factor a b + diagonal I
TENUTO_ROUTINE void Multiply(Matrix c, Matrix a, Matrix b, double factor, double diagonal) {
  ForEach(c, [&](int64_t i, int64_t j) {
    Number sum = 0;
#pragma nounroll
    for (int64_t k = 0; k < a.columns; ++k) sum = sum + (a(i, k) * b(k, j));
    c(i, j) = (sum * factor) + (i == j ? diagonal : 0);
  });
}

// c = (I - factor v v^H) c, where v starts with a 1 that is not stored.
TENUTO_ROUTINE void Reflect(const Number* v, Number factor, Matrix c) {
  if (factor == Number(0)) return;
  ForEachByWarps(c.columns, [&](int64_t j) {
    Number* const column = &c(0, j);
    const Number first = column[0];
    const Number along = factor * (first + Dot(v + 1, column + 1, c.rows - 1));
    if (Lane() == 0) column[0] = first - along;
    InLanes(c.rows - 1, [&](int64_t i) { column[i + 1] = column[i + 1] - (along * v[i + 1]); });
  });
}

// As numerics::FactorQr.
TENUTO_ROUTINE void FactorQr(Matrix a, Number* factors) {
  for (int64_t k = 0; k < Min(a.rows, a.columns); ++k) {
    Number* const x = &a(k, k);
    const int64_t below = a.rows - k - 1;
    double rest = Norm({x + 1, below, 1, 0});
    // Near the subnormals a direction would have too few digits, and Q would not be orthogonal.
    const double lift = Abs(x[0]) + rest < 0x1p-600 ? 0x1p600 : 1;
    if (lift > 1) {
      ForEach(below + 1, [&](int64_t i) { x[i] = x[i] * lift; });
      rest = Norm({x + 1, below, 1, 0});
    }
    const Number first = x[0];
    const bool is_done = rest == 0 && ImaginaryPart(first) == 0;
    // The sign opposite to the first element's keeps `first - image` from cancelling.
    const double image = -__builtin_copysign(Abs(Complex(Abs(first), rest)), RealPart(first));
    const Number factor = is_done ? Number(0) : (Number(image) - first) / image;
    ForEach(below + 1, [&](int64_t i) {
      if (i == 0) {
        factors[k] = factor;
        x[0] = (is_done ? first : Number(image)) / lift;
      } else if (!is_done) {
        x[i] = x[i] / (first - image);
      }
    });
    Reflect(x, Conj(factor), a.From(k, k + 1));
  }
}

// c = Q c, or Q^H c.
TENUTO_ROUTINE void ApplyReflectors(Matrix reflectors, const Number* factors, int64_t count,
                                    bool is_adjoint, Matrix c) {
  for (int64_t step = 0; step < count; ++step) {
    const int64_t k = is_adjoint ? step : count - 1 - step;
    Reflect(&reflectors(k, k), is_adjoint ? Conj(factors[k]) : factors[k], c.From(k, 0));
  }
}

// Jacobi's method: rotates pairs of columns until all of a's are orthogonal, and v's with them. The
// elements must be at most about 1. Returns whether it has converged.
TENUTO_ROUTINE bool OrthogonaliseColumns(Matrix a, Matrix v) {
  constexpr int kMostSweeps = 60;
  constexpr double kNegligible = 1e-290;
  const double tolerance = __DBL_EPSILON__ * __builtin_sqrt(static_cast<double>(a.rows));
  const int64_t players = a.columns + (a.columns % 2), rounds = players - 1;
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    int rotations = 0;
    // As in a tournament, every column meets another in each round.
    for (int64_t round = 0; round < rounds; ++round) {
      ForEachByWarps(players / 2, [&](int64_t match) {
        const int64_t p = (round + match) % rounds;
        const int64_t q = match == 0 ? rounds : (round + rounds - match) % rounds;
        if (q >= a.columns) return;
        const double pp = RealPart(Dot(&a(0, p), &a(0, p), a.rows));
        const double qq = RealPart(Dot(&a(0, q), &a(0, q), a.rows));
        const Number pq = Dot(&a(0, p), &a(0, q), a.rows);
        const double overlap = Abs(pq);
        if (Min(pp, qq) < kNegligible ||
            overlap <= tolerance * __builtin_sqrt(pp) * __builtin_sqrt(qq))
          return;
        rotations = 1;
        const double cotangent = (qq - pp) / (2 * overlap);
        const double tangent =
            __builtin_copysign(1.0, cotangent) / (Abs(cotangent) + Abs(Complex(cotangent, 1)));
        const double cosine = 1 / __builtin_sqrt(1 + (tangent * tangent));
        const Number sine = pq / overlap * (cosine * tangent);
        InLanes(a.rows + v.rows, [&](int64_t i) {
          Number &x = i < a.rows ? a(i, p) : v(i - a.rows, p),
                 &y = i < a.rows ? a(i, q) : v(i - a.rows, q);
          const Number turned = (x * cosine) - (Conj(sine) * y);
          y = (y * cosine) + (sine * x);
          x = turned;
        });
      });
    }
    if (__nvvm_bar0_or(rotations) == 0) return true;
  }
  return false;
}

}  // namespace tenuto::runtime::cuda
