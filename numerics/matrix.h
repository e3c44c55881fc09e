#pragma once

// Column-major matrices of double or Complex, for the factorisations to work in.

#include <cmath>
#include <complex>
#include <cstdint>
#include <vector>

namespace tenuto::numerics {

using Complex = std::complex<double>;

inline double Conj(double x) { return x; }
inline Complex Conj(Complex z) { return std::conj(z); }
// The product without the call that std::complex makes to recover infinities.
inline double Times(double a, double b) { return a * b; }
template <typename T>
std::complex<T> Times(std::complex<T> a, std::complex<T> b) {
  return {(a.real() * b.real()) - (a.imag() * b.imag()),
          (a.real() * b.imag()) + (a.imag() * b.real())};
}

// A block of a matrix that something else owns.
template <typename T>
struct View {
  T* data;
  int64_t rows, columns, stride;

  T& operator()(int64_t row, int64_t column) const { return data[row + (column * stride)]; }
  T* Column(int64_t column) const { return data + (column * stride); }
  View Block(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {height > 0 && width > 0 ? &(*this)(row, column) : data, height, width,
            height > 0 ? stride : 0};
  }
  // From this element to the bottom right corner.
  View From(int64_t row, int64_t column) const {
    return Block(row, column, rows - row, columns - column);
  }
};

// It starts as zeros.
template <typename T>
class Matrix : public View<T> {
 public:
  Matrix(int64_t rows, int64_t columns)
      : View<T>{nullptr, rows, columns, rows}, elements_(rows * columns) {
    this->data = elements_.data();
  }
  Matrix(Matrix&&) noexcept = default;
  Matrix& operator=(Matrix&&) noexcept = default;

  static Matrix Identity(int64_t rows, int64_t columns) {
    Matrix identity(rows, columns);
    for (int64_t i = 0; i < rows && i < columns; ++i) identity(i, i) = 1;
    return identity;
  }

  auto begin() { return elements_.begin(); }
  auto end() { return elements_.end(); }

 private:
  std::vector<T> elements_;
};

template <typename From, typename To>
void Assign(View<To> to, View<From> from) {
  for (int64_t j = 0; j < from.columns; ++j) {
    for (int64_t i = 0; i < from.rows; ++i) to(i, j) = from(i, j);
  }
}

// The conjugate transpose.
template <typename T>
Matrix<T> Adjoint(View<T> a) {
  Matrix<T> adjoint(a.columns, a.rows);
  for (int64_t j = 0; j < a.columns; ++j) {
    for (int64_t i = 0; i < a.rows; ++i) adjoint(j, i) = Conj(a(i, j));
  }
  return adjoint;
}

// The largest magnitude of any real or imaginary part, or NaN if there is one.
template <typename T>
double LargestPart(View<T> a) {
  double largest = 0;
  for (int64_t j = 0; j < a.columns; ++j) {
    for (int64_t i = 0; i < a.rows; ++i) {
      for (const double part : {std::abs(std::real(a(i, j))), std::abs(std::imag(a(i, j)))}) {
        if (part > largest || std::isnan(part)) largest = part;
      }
    }
  }
  return largest;
}

// y -= factor * x, over `count` elements.
template <typename T>
void SubtractMultiple(T* __restrict y, T factor, const T* __restrict x, int64_t count) {
  for (int64_t i = 0; i < count; ++i) y[i] -= Times(factor, x[i]);
}

// c += factor * a * b.
void AddProduct(View<double> c, double factor, View<double> a, View<double> b);
void AddProduct(View<Complex> c, double factor, View<Complex> a, View<Complex> b);

template <typename T>
Matrix<T> Product(View<T> a, View<T> b) {
  Matrix<T> product(a.rows, b.columns);
  AddProduct(product, 1, a, b);
  return product;
}

}  // namespace tenuto::numerics
