// Fourier transforms in float64, a thread for each element of each of Stockham's passes. An inverse
// transform is the forward one between two conjugations.

#include "runtime/cuda/kernels/arguments.h"
#include "runtime/cuda/kernels/complex.h"

namespace tenuto::runtime::cuda {
namespace {

// Calls compute(row, column) for the thread's element, among rows of that many columns.
TENUTO_DEVICE void ForOwnElement(const FftArguments& arguments, int64_t block, int64_t columns,
                                 auto compute) {
  const int64_t item = (block * kBlockThreads) + Thread();
  if (item < arguments.items) compute(item / columns, item % columns);
}

TENUTO_DEVICE Complex* RowOf(int64_t rows, int64_t row, const FftArguments& arguments) {
  return Global<Complex>(rows) + (row * arguments.padded);
}

// e^(-i pi a / b), for a from 0 to 2 b. Whole quarter turns come off first, and exactly, since
// rounding a large angle would cost several bits of the result.
TENUTO_DEVICE Complex TurnedBack(double a, double b) {
  const int quarters = static_cast<int>(__builtin_rint(2 * a / b));
  const Complex z = Turned(((quarters * b) - (2 * a)) / (2 * b));
  const Complex turned = quarters % 2 == 1 ? Complex{z.imaginary, -z.real} : z;
  return quarters % 4 >= 2 ? Complex{-turned.real, -turned.imaginary} : turned;
}

// Keeps what each addition rounds off, since a large radix has many terms.
struct CarefulSum {
  double sum, lost = 0;

  TENUTO_DEVICE void Add(double term) {
    const double next = sum + term, taken = next - sum;
    lost += (sum - (next - taken)) + (term - taken);
    sum = next;
  }
  TENUTO_DEVICE double Total() const { return __builtin_isfinite(sum) ? sum + lost : sum; }
};

// Bluestein's e^(-i pi k^2 / n).
TENUTO_DEVICE Complex Chirp(int64_t k, int64_t n) { return TurnedBack(k * k % (2 * n), n); }

// The constant term of a real signal's spectrum is real, and so is the alternating one.
TENUTO_DEVICE bool IsEnd(int64_t k, int64_t n) { return k == 0 || 2 * k == n; }

TENUTO_DEVICE Complex Given(const FftArguments& arguments, int64_t row, int64_t k) {
  const auto& [first, rows, parts] = arguments.operand;
  const bool is_mirrored = k >= rows, is_float32 = arguments.is_float32 != 0;
  const int64_t index = ((row * rows) + (is_mirrored ? arguments.n - k : k)) * parts;
  const bool is_real = parts == 1 || (arguments.result.parts == 1 && IsEnd(k, arguments.n));
  const Complex z = {ReadNumber(first, index, is_float32),
                     is_real ? 0 : ReadNumber(first, index + 1, is_float32)};
  return is_mirrored != (arguments.is_inverse != 0) ? Conj(z) : z;
}

}  // namespace

TENUTO_KERNEL(Load, FftArguments, kBlockThreads) {
  ForOwnElement(arguments, block, arguments.padded, [&](int64_t row, int64_t k) {
    const int64_t n = arguments.n, padded = arguments.padded;
    const bool is_filter = row == arguments.batches;
    const int64_t distance = is_filter ? Min(k, padded - k) : k;
    Complex z = 0;
    if (distance < n && !is_filter) z = Given(arguments, row, k);
    if (distance < n && padded > n) {
      const Complex chirp = Chirp(distance, n);
      z = is_filter ? Conj(chirp) / static_cast<double>(padded) : z * chirp;
    }
    RowOf(arguments.to, row, arguments)[k] = z;
  });
}

TENUTO_KERNEL(Pass, FftArguments, kBlockThreads) {
  ForOwnElement(arguments, block, arguments.padded, [&](int64_t row, int64_t k) {
    const int64_t done = arguments.done, joined = done * arguments.radix;
    const int64_t stride = arguments.padded / arguments.radix;
    const Complex* terms = RowOf(arguments.from, row, arguments) + (k / joined * done) + (k % done);
    CarefulSum real = {terms[0].real}, imaginary = {terms[0].imaginary};
#pragma nounroll
    for (int64_t q = 1, step = k % joined, turn = 0; q < arguments.radix; ++q) {
      turn += step - (turn + step >= joined ? joined : 0);
      Complex term = terms[q * stride];
      if (turn != 0) term = term * TurnedBack(2 * turn, joined);
      real.Add(term.real);
      imaginary.Add(term.imaginary);
    }
    RowOf(arguments.to, row, arguments)[k] = {real.Total(), imaginary.Total()};
  });
}

// The conjugate makes the next transform an inverse one, which Store completes.
TENUTO_KERNEL(Filter, FftArguments, kBlockThreads) {
  ForOwnElement(arguments, block, arguments.padded, [&](int64_t row, int64_t k) {
    RowOf(arguments.to, row, arguments)[k] =
        Conj(RowOf(arguments.from, row, arguments)[k] *
             RowOf(arguments.from, arguments.batches, arguments)[k]);
  });
}

TENUTO_KERNEL(Store, FftArguments, kBlockThreads) {
  const auto& [first, rows, parts] = arguments.result;
  ForOwnElement(arguments, block, rows, [&](int64_t row, int64_t k) {
    Complex z = RowOf(arguments.from, row, arguments)[k];
    if (arguments.padded > arguments.n) z = Conj(z) * Chirp(k, arguments.n);
    if (arguments.is_inverse != 0) z = Conj(z);
    if (arguments.operand.parts == 1 && IsEnd(k, arguments.n)) z.imaginary = 0;
    const int64_t index = ((row * rows) + k) * parts;
    WriteNumber(first, index, arguments.is_float32 != 0, z.real);
    if (parts == 2) WriteNumber(first, index + 1, arguments.is_float32 != 0, z.imaginary);
  });
}

}  // namespace tenuto::runtime::cuda
