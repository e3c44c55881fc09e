// Reads the operands of one matrix of the batch, runs the function, and writes its results.

#include "numerics/call.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <new>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "numerics/eigenvalues.h"
#include "numerics/elimination.h"
#include "numerics/exponential.h"
#include "numerics/fft.h"
#include "numerics/matrix.h"
#include "numerics/reflectors.h"
#include "numerics/svd.h"
#include "tenuto/error.h"

namespace tenuto::numerics {
namespace {

// The ops have checked their arguments, but a graph may also come from a file.
void Demand(bool holds) {
  if (!holds) throw Error("call: the operands or the length do not suit the function");
}

// Visits each real number, with its place in row-major order.
template <typename T>
void ForEachNumber(View<T> a, const auto& visit) {
  constexpr int64_t kRowsPerTask = 64, kCost = 16;
  ForEachPart(a.rows, kRowsPerTask, kCost * a.rows * a.columns, [&](int64_t top, int64_t rows) {
    VisitInStrips(rows, a.columns, [&](int64_t i, int64_t j) {
      double* const parts = reinterpret_cast<double*>(&a(top + i, j));
      for (int p = 0; p < kParts<T>; ++p)
        visit(parts[p], ((((top + i) * a.columns) + j) * kParts<T>)+p);
    });
  });
}

// The operands and the results of one matrix of the batch.
class Item {
 public:
  Item(const Call& call, int64_t index) : call_(call), index_(index) {}

  bool Has(Option option) const { return (call_.options & option) != 0; }
  int64_t length() const { return call_.length; }
  bool is_complete() const { return written_ == call_.length; }

  template <typename T>
  Matrix<T> Read(size_t operand) const {
    Demand(operand < call_.operands.size() && call_.operands[operand].parts == kParts<T>);
    return call_.is_float32 ? ReadAs<float, T>(call_.operands[operand])
                            : ReadAs<double, T>(call_.operands[operand]);
  }
  template <typename T>
  Matrix<T> ReadSquare() const {
    Matrix<T> a = Read<T>(0);
    Demand(a.rows == a.columns);
    return a;
  }
  template <typename T>
  Matrix<T> ReadColumn(size_t operand) const {
    Matrix<T> a = Read<T>(operand);
    Demand(a.columns == 1);
    return a;
  }

  template <typename T>
  void Write(View<T> a) {
    const int64_t count = a.rows * a.columns * kParts<T>;
    Demand(count <= call_.length - written_);
    call_.is_float32 ? WriteAs<float>(a) : WriteAs<double>(a);
    written_ += count;
  }
  template <typename T>
  void Write(std::vector<T>& list) {
    Write(View<T>{list.data(), std::ssize(list), 1, 0});
  }
  void WriteInteger(int64_t value) {
    auto number = static_cast<double>(value);
    Write(View<double>{&number, 1, 1, 0});
  }

 private:
  template <typename Stored, typename T>
  Matrix<T> ReadAs(const Call::Operand& operand) const {
    Matrix<T> a(operand.rows, operand.columns);
    const Stored* const first =
        reinterpret_cast<const Stored*>(operand.data) + (index_ * a.rows * a.columns * kParts<T>);
    ForEachNumber<T>(a, [&](double& number, int64_t place) { number = first[place]; });
    return a;
  }

  template <typename Stored, typename T>
  void WriteAs(View<T> a) const {
    Stored* const first =
        reinterpret_cast<Stored*>(call_.result) + (index_ * call_.length) + written_;
    ForEachNumber(a, [&](double number, int64_t place) { first[place] = number; });
  }

  const Call& call_;
  int64_t index_, written_ = 0;
};

bool IsFourier(Function function) {
  return function == Function::kFft || function == Function::kRealFft ||
         function == Function::kInverseRealFft;
}

template <typename T>
void RunFourier(const Call& call, int64_t begin, int64_t end) {
  const auto [data, rows, columns, parts] = call.operands[0];
  Fourier kind = (call.options & kInverse) != 0 ? Fourier::kInverse : Fourier::kForward;
  if (call.function == Function::kRealFft) kind = Fourier::kFromReal;
  if (call.function == Function::kInverseRealFft) kind = Fourier::kToReal;
  const int64_t n = kind == Fourier::kToReal ? call.length : rows, half = (n / 2) + 1;
  Demand(n > 0 && columns == 1 && parts == (kind == Fourier::kFromReal ? 1 : 2));
  Demand(kind == Fourier::kToReal ? rows == half
                                  : call.length == 2 * (kind == Fourier::kFromReal ? half : n));
  Transform(kind, n, end - begin, reinterpret_cast<const T*>(data) + (begin * rows * parts),
            reinterpret_cast<T*>(call.result) + (begin * call.length));
}

// The op reports a pivot that is out of range, so here it only has to do no harm.
void RunPermutation(Item& item) {
  const Matrix<double> pivots = item.ReadColumn<double>(0);
  Demand(pivots.rows <= item.length());
  std::vector<double> rows(item.length());
  std::iota(rows.begin(), rows.end(), 0.0);
  for (int64_t i = 0; i < pivots.rows; ++i) {
    const double pivot = pivots(i, 0);
    if (pivot >= 1 && pivot <= static_cast<double>(rows.size())) {
      std::swap(rows[i], rows[static_cast<size_t>(pivot) - 1]);
    }
  }
  item.Write(rows);
}

template <typename T>
void RunLu(Item& item) {
  const Matrix<T> a = item.Read<T>(0);
  std::vector<int64_t> pivots(std::min(a.rows, a.columns));
  FactorLu(a, pivots);
  item.Write(a);
  for (const int64_t pivot : pivots) item.WriteInteger(pivot + 1);
  int64_t zero = 0;
  while (zero < std::ssize(pivots) && a(zero, zero) != T(0)) ++zero;
  item.WriteInteger(zero < std::ssize(pivots) ? zero + 1 : 0);
}

template <typename T>
void RunCholesky(Item& item) {
  const Matrix<T> a = item.ReadSquare<T>();
  const int64_t info = FactorCholesky(a);
  for (int64_t j = 0; j < a.columns; ++j) std::fill_n(a.Column(j), j, T(0));
  item.Write(a);
  item.WriteInteger(info);
}

template <typename T>
void RunSolveTriangular(Item& item) {
  const Matrix<T> a = item.ReadSquare<T>(), b = item.Read<T>(1);
  Demand(a.rows == b.rows);
  SolveTriangular(a, {item.Has(kUpper), item.Has(kUnitDiagonal)}, b);
  item.Write(b);
}

template <typename T>
void RunQr(Item& item) {
  const Matrix<T> a = item.Read<T>(0);
  std::vector<T> factors(std::min(a.rows, a.columns));
  FactorQr<T>(a, factors);
  item.Write(a);
  item.Write(factors);
}

template <typename T>
void RunReflect(Item& item) {
  const Matrix<T> a = item.Read<T>(0), factors = item.ReadColumn<T>(1), c = item.Read<T>(2);
  Demand(a.rows == c.rows && factors.rows <= std::min(a.rows, a.columns));
  ApplyReflectors<T>(a, std::span(factors.data, factors.rows), item.Has(kInverse), c);
  item.Write(c);
}

template <typename T>
void RunEigh(Item& item) {
  Eigenpairs<T> pairs = HermitianEigenpairs(item.ReadSquare<T>(), item.Has(kVectors));
  item.Write(pairs.values);
  item.Write(pairs.vectors);
  item.WriteInteger(pairs.has_converged ? 0 : 1);
}

template <typename T>
void RunSvd(Item& item) {
  const SingularVectors shape = item.Has(kFull) ? SingularVectors::kFull : SingularVectors::kThin;
  Svd<T> svd = FactorSvd(item.Read<T>(0), item.Has(kVectors) ? shape : SingularVectors::kNone);
  item.Write(svd.values);
  item.Write(svd.u);
  item.Write(Adjoint(svd.v));
  item.WriteInteger(svd.has_converged ? 0 : 1);
}

template <typename T>
void RunFunction(Function function, Item& item) {
  switch (function) {
    case Function::kLu:
      return RunLu<T>(item);
    case Function::kPermutation:
      return RunPermutation(item);
    case Function::kCholesky:
      return RunCholesky<T>(item);
    case Function::kSolveTriangular:
      return RunSolveTriangular<T>(item);
    case Function::kQr:
      return RunQr<T>(item);
    case Function::kReflect:
      return RunReflect<T>(item);
    case Function::kEigh:
      return RunEigh<T>(item);
    case Function::kSvd:
      return RunSvd<T>(item);
    case Function::kExponential:
      return item.Write(Exponential(item.ReadSquare<T>()));
    default:
      throw Error("call: the function is unknown to this release");
  }
}

}  // namespace

double WorkPerMatrix(const Call& call) {
  constexpr double kOverhead = 200, kPerElement = 8;
  const Call::Operand& first = call.operands[0];
  const auto rows = static_cast<double>(first.rows), columns = static_cast<double>(first.columns);
  // A Fourier transform's passes are in vectors, and cost little beside moving its numbers.
  const double passes = IsFourier(call.function) ? 2 : std::min(rows, columns);
  return kOverhead + (kPerElement * passes * std::max(rows, static_cast<double>(call.length)));
}

void Run(const Call& call, int64_t begin, int64_t end) {
  const auto run = call.operands[0].parts == 1 ? RunFunction<double> : RunFunction<Complex>;
  if (begin >= end || call.length == 0) return;
  const SharedTasks sharing(call.runner);
  try {
    if (IsFourier(call.function))
      return (call.is_float32 ? RunFourier<float> : RunFourier<double>)(call, begin, end);
    for (int64_t index = begin; index < end; ++index) {
      Item item(call, index);
      run(call.function, item);
      Demand(item.is_complete());
    }
  } catch (const std::bad_alloc&) {
    throw OutOfMemoryError("call: there is no memory for a matrix to work in");
  }
}

}  // namespace tenuto::numerics
