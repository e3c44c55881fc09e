// The factorisations of numerics/functions.h, in float64, with one block for each matrix.

#include "numerics/functions.h"
#include "runtime/cuda/kernels/arguments.h"
#include "runtime/cuda/kernels/block_matrix.h"

namespace tenuto::runtime::cuda {
namespace {

using numerics::Function;

constexpr int kParts = sizeof(Number) / sizeof(double);
constexpr double kNan = __builtin_nan("");

// The operands, the workspace and the results of one matrix of the batch.
class Item {
 public:
  TENUTO_DEVICE Item(const FactorArguments& call, int64_t block, int64_t index)
      : call_(call),
        index_(index),
        free_(Global<Number>(call.workspace + (block * call.workspace_bytes))),
        written_(index * call.length) {}

  TENUTO_DEVICE bool Has(numerics::Option option) const { return (call_.options & option) != 0; }
  TENUTO_DEVICE int64_t length() const { return call_.length; }

  TENUTO_DEVICE Matrix New(int64_t rows, int64_t columns) {
    free_ += rows * columns;
    return {free_ - (rows * columns), rows, columns, rows};
  }

  TENUTO_DEVICE Matrix Read(int operand, bool as_adjoint = false) {
    const auto& [first, rows, columns] = call_.operands[operand];
    const Matrix a = as_adjoint ? New(columns, rows) : New(rows, columns);
    Load(a, first, index_ * rows * columns, as_adjoint, call_.is_float32 != 0);
    return a;
  }

  // With one part, it takes the real parts.
  TENUTO_DEVICE void Write(const Matrix& a, int parts = kParts, bool as_adjoint = false) {
    Store(a, call_.result, written_, parts, as_adjoint, call_.is_float32 != 0);
    written_ += a.rows * a.columns * parts;
  }
  TENUTO_DEVICE void WriteInteger(int64_t value) {
    if (Thread() == 0)
      WriteNumber(call_.result, written_, call_.is_float32 != 0, static_cast<double>(value));
    ++written_;
  }

 private:
  // Where an element lies in the row-major matrix, or in its adjoint.
  static TENUTO_DEVICE int64_t Place(const Matrix& a, int64_t i, int64_t j, bool as_adjoint) {
    return as_adjoint ? (j * a.rows) + i : (i * a.columns) + j;
  }

  static TENUTO_ROUTINE void Load(Matrix a, int64_t from, int64_t start, bool as_adjoint,
                                  bool is_float32) {
    ForEach(a, [&](int64_t i, int64_t j) {
      for (int part = 0; part < kParts; ++part) {
        const double x =
            ReadNumber(from, ((start + Place(a, i, j, as_adjoint)) * kParts) + part, is_float32);
        reinterpret_cast<double*>(&a(i, j))[part] = as_adjoint && part == 1 ? -x : x;
      }
    });
  }

  static TENUTO_ROUTINE void Store(Matrix a, int64_t to, int64_t start, int parts, bool as_adjoint,
                                   bool is_float32) {
    ForEach(a, [&](int64_t i, int64_t j) {
      const Number z = as_adjoint ? Conj(a(i, j)) : a(i, j);
      const int64_t place = start + (Place(a, i, j, as_adjoint) * parts);
      WriteNumber(to, place, is_float32, RealPart(z));
      if (parts == 2) WriteNumber(to, place + 1, is_float32, ImaginaryPart(z));
    });
  }

  const FactorArguments& call_;
  int64_t index_;
  Number* free_;
  int64_t written_;
};

template <typename T>
TENUTO_DEVICE void Swap(T& a, T& b) {
  const T kept = a;
  a = b;
  b = kept;
}

// The first row of the column with the largest weight.
TENUTO_DEVICE int64_t PivotOf(const Matrix& a) {
  struct Candidate {
    double weight;
    int64_t row;
  };
  const auto better = [](Candidate x, Candidate y) {
    return y.weight > x.weight || (y.weight == x.weight && y.row < x.row) ? y : x;
  };
  Candidate best = {-1, 0};
  ForEach(a.rows, [&](int64_t i) {
    const double weight = Abs(RealPart(a(i, 0))) + Abs(ImaginaryPart(a(i, 0)));
    best = better(best, {i == 0 && weight != weight ? kInfinity : weight, i});
  });
  return OverBlock(best, better).row;
}

TENUTO_DEVICE void RunLu(Item& item) {
  const Matrix a = item.Read(0), pivots = item.New(Min(a.rows, a.columns), 1);
  int64_t info = 0;
  for (int64_t k = 0; k < pivots.rows; ++k) {
    const int64_t best = k + PivotOf(a.From(k, k));
    if (Thread() == 0) pivots(k, 0) = static_cast<double>(best + 1);
    ForEach(a.columns, [&](int64_t j) { Swap(a(k, j), a(best, j)); });
    const Number pivot = a(k, k);
    if (pivot == Number(0)) {
      if (info == 0) info = k + 1;
    } else {
      ForEach(a.rows - k - 1, [&](int64_t i) { a(k + 1 + i, k) = a(k + 1 + i, k) / pivot; });
    }
    const Matrix rest = a.From(k + 1, k + 1);
    ForEach(rest,
            [&](int64_t i, int64_t j) { rest(i, j) = rest(i, j) - (rest(-1, j) * rest(i, -1)); });
  }
  item.Write(a);
  item.Write(pivots, 1);
  item.WriteInteger(info);
}

TENUTO_DEVICE void RunPermutation(Item& item) {
  const Matrix pivots = item.Read(0), rows = item.New(item.length(), 1);
  ForEach(rows.rows, [&](int64_t i) { rows(i, 0) = static_cast<double>(i); });
  for (int64_t i = 0; Thread() == 0 && i < pivots.rows; ++i) {
    const double pivot = RealPart(pivots(i, 0));
    if (pivot >= 1 && pivot <= static_cast<double>(rows.rows)) {
      Swap(rows(i, 0), rows(static_cast<int64_t>(pivot) - 1, 0));
    }
  }
  item.Write(rows, 1);
}

TENUTO_DEVICE void RunCholesky(Item& item) {
  const Matrix a = item.Read(0);
  int64_t info = 0;
  for (int64_t k = 0; k < a.rows; ++k) {
    const double square = RealPart(a(k, k)), root = __builtin_sqrt(square);
    if (!(square > 0)) {
      info = k + 1;
      break;
    }
    ForEach(a.rows - k,
            [&](int64_t i) { a(k + i, k) = i == 0 ? Number(root) : a(k + i, k) / root; });
    const Matrix rest = a.From(k + 1, k + 1);
    ForEach(rest, [&](int64_t i, int64_t j) {
      if (i >= j) rest(i, j) = rest(i, j) - (Conj(rest(j, -1)) * rest(i, -1));
    });
  }
  ForEach(a, [&](int64_t i, int64_t j) {
    if (i < j) a(i, j) = 0;
  });
  item.Write(a);
  item.WriteInteger(info);
}

TENUTO_DEVICE void RunSolveTriangular(Item& item) {
  const Matrix a = item.Read(0), b = item.Read(1);
  const bool is_upper = item.Has(numerics::kUpper);
  for (int64_t step = 0; step < a.rows; ++step) {
    const int64_t k = is_upper ? a.rows - 1 - step : step, first = is_upper ? 0 : k + 1;
    if (!item.Has(numerics::kUnitDiagonal)) {
      ForEach(b.columns, [&](int64_t j) { b(k, j) = b(k, j) / a(k, k); });
    }
    const Matrix rest = {&b(first, 0), a.rows - 1 - step, b.columns, b.stride};
    ForEach(rest,
            [&](int64_t i, int64_t j) { rest(i, j) = rest(i, j) - (b(k, j) * a(first + i, k)); });
  }
  item.Write(b);
}

TENUTO_DEVICE void RunQr(Item& item) {
  const Matrix a = item.Read(0), factors = item.New(Min(a.rows, a.columns), 1);
  FactorQr(a, factors.data);
  item.Write(a);
  item.Write(factors);
}

TENUTO_DEVICE void RunReflect(Item& item) {
  const Matrix a = item.Read(0), factors = item.Read(1), c = item.Read(2);
  ApplyReflectors(a, factors.data, factors.rows, item.Has(numerics::kInverse), c);
  item.Write(c);
}

// Divides by a power of two, so that the largest part is about 1, and returns that power.
TENUTO_ROUTINE double Normalise(Matrix a, double largest) {
  const double scale = largest > 0 ? __nv_ldexp(1, __nv_ilogb(largest)) : 1;
  ForEach(a, [&](int64_t i, int64_t j) { a(i, j) = a(i, j) / scale; });
  return scale;
}

// Puts the columns of `from` into `to`, in rising order of their keys. A vector counts as one row.
TENUTO_ROUTINE void SortColumns(Matrix to, Matrix from, const Number* keys) {
  ForEachByWarps(from.columns, [&](int64_t j) {
    int64_t rank = 0;
    InLanes(from.columns, [&](int64_t other) {
      const double own = RealPart(keys[j]), theirs = RealPart(keys[other]);
      rank += theirs < own || (theirs == own && other < j) ? 1 : 0;
    });
    rank = SumOverLanes(rank);
    InLanes(from.rows, [&](int64_t i) { to(i, rank) = from(i, j); });
  });
}

// Shifted until it is positive definite, the matrix has its eigenvectors for singular vectors.
TENUTO_DEVICE void RunEigh(Item& item) {
  const Matrix a = item.Read(0);
  const int64_t n = a.rows;
  const Matrix work = item.New(n, n), v = item.New(n, n), found = item.New(1, n),
               values = item.New(1, n);
  ForEach(a, [&](int64_t i, int64_t j) {
    if (i <= j) a(i, j) = i == j ? Number(RealPart(a(i, i))) : Conj(a(j, i));
  });
  const double largest = LargestPart(a);
  bool has_converged = true;
  if (largest < kInfinity) {
    const double scale = Normalise(a, largest), shift = 2 * Norm(a);
    Fill(v, 1, 0);
    ForEach(a, [&](int64_t i, int64_t j) { work(i, j) = a(i, j) + (i == j ? shift : 0); });
    has_converged = OrthogonaliseColumns(work, v);
    Multiply(work, a, v, 1, 0);
    ForEachByWarps(n, [&](int64_t j) {
      const double value =
          RealPart(Dot(&v(0, j), &work(0, j), n)) / RealPart(Dot(&v(0, j), &v(0, j), n));
      if (Lane() == 0) found(0, j) = value * scale;
    });
    SortColumns(values, found, found.data);
    SortColumns(work, v, found.data);
  } else {
    Fill(values, kNan, kNan);
    Fill(work, kNan, kNan);
  }
  item.Write(values, 1);
  if (item.Has(numerics::kVectors)) item.Write(work);
  item.WriteInteger(has_converged ? 0 : 1);
}

// Once its columns are orthogonal, a v = u s. Reflectors then give u, even where s has zeros.
TENUTO_DEVICE void RunSvd(Item& item, bool is_wide) {
  const Matrix a = item.Read(0, is_wide);
  const int64_t n = a.columns, kept = item.Has(numerics::kVectors) ? n : 0;
  const bool is_full = item.Has(numerics::kVectors) && item.Has(numerics::kFull);
  const Matrix turns = item.New(kept, n), v = item.New(kept, kept), sorted = item.New(a.rows, kept);
  const Matrix u = item.New(a.rows, is_full ? a.rows : kept), keys = item.New(1, n),
               values = item.New(1, n);
  const double largest = LargestPart(a);
  bool has_converged = largest == largest;
  if (largest < kInfinity) {
    const double scale = Normalise(a, largest);
    Fill(turns, 1, 0);
    has_converged = OrthogonaliseColumns(a, turns);
    ForEachByWarps(n, [&](int64_t j) {
      const double square = RealPart(Dot(&a(0, j), &a(0, j), a.rows));
      if (Lane() == 0) keys(0, j) = -__builtin_sqrt(square);
    });
    SortColumns(values, keys, keys.data);
    ForEach(n, [&](int64_t j) { values(0, j) = Abs(RealPart(values(0, j))) * scale; });
    Fill(u, 1, 0);
    if (kept > 0) {
      SortColumns(v, turns, keys.data);
      SortColumns(sorted, a, keys.data);
      FactorQr(sorted, keys.data);
      ApplyReflectors(sorted, keys.data, n, /*is_adjoint=*/false, u);
      ForEach(v, [&](int64_t i, int64_t j) {
        if (RealPart(sorted(j, j)) < 0) v(i, j) = v(i, j) * -1.0;
      });
    }
  } else {
    Fill(values, kNan, kNan);
    Fill(u, kNan, kNan);
    Fill(v, kNan, kNan);
  }
  item.Write(values, 1);
  item.Write(is_wide ? v : u);
  item.Write(is_wide ? u : v, kParts, /*as_adjoint=*/true);
  item.WriteInteger(has_converged ? 0 : 1);
}

// exp(A) is exp(A / 2^s) squared s times, and for a norm below 2 this many terms are exact enough.
TENUTO_DEVICE void RunExponential(Item& item) {
  constexpr int kTerms = 24;
  const Matrix a = item.Read(0);
  Matrix result = item.New(a.rows, a.rows), spare = item.New(a.rows, a.rows);
  if (a.rows == 1) {
    const Complex z =
        Turned(ImaginaryPart(a(0, 0)) / 3.14159265358979323846) * __nv_exp(RealPart(a(0, 0)));
    ForEach(kParts, [&](int64_t part) {
      reinterpret_cast<double*>(a.data)[part] = part == 0 ? z.real : z.imaginary;
    });
    return item.Write(a);
  }
  const double norm = Norm(a);
  Fill(result, norm < kInfinity ? 1 : kNan, norm < kInfinity ? 0 : kNan);
  if (norm < kInfinity) {
    const int squarings = norm < 1 ? 0 : __nv_ilogb(norm);
    if (squarings > 0) Normalise(a, norm);
    for (int k = kTerms; k > -squarings; --k, Swap(result, spare)) {
      Multiply(spare, k > 0 ? a : result, result, k > 0 ? 1.0 / k : 1, k > 0 ? 1 : 0);
    }
  }
  item.Write(result);
}

}  // namespace

TENUTO_KERNEL(Factor, FactorArguments, kBlockThreads) {
  const auto function = static_cast<Function>(arguments.function);
  for (int64_t index = block; index < arguments.batches; index += arguments.blocks) {
    Item item(arguments, block, index);
    if (function == Function::kLu) RunLu(item);
    if (function == Function::kPermutation) RunPermutation(item);
    if (function == Function::kCholesky) RunCholesky(item);
    if (function == Function::kSolveTriangular) RunSolveTriangular(item);
    if (function == Function::kQr) RunQr(item);
    if (function == Function::kReflect) RunReflect(item);
    if (function == Function::kEigh) RunEigh(item);
    if (function == Function::kSvd)
      RunSvd(item, arguments.operands[0].rows < arguments.operands[0].columns);
    if (function == Function::kExponential) RunExponential(item);
  }
}

}  // namespace tenuto::runtime::cuda
