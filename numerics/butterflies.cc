#include "numerics/butterflies.h"

#include <complex>
#include <cstdint>
#include <span>
#include <utility>

#include "numerics/matrix.h"

namespace tenuto::numerics {
namespace {

// A pass spends about its radix in operations on each element.
constexpr int64_t kLargestRadix = 31;

// The compiler keeps this in vectors, as it does not a std::complex.
template <typename T>
struct Pair {
  T real, imaginary;

  Pair operator+(Pair z) const { return {real + z.real, imaginary + z.imaginary}; }
  Pair operator-(Pair z) const { return {real - z.real, imaginary - z.imaginary}; }
  Pair operator*(T factor) const { return {real * factor, imaginary * factor}; }
  Pair operator*(Pair z) const {
    return {(real * z.real) - (imaginary * z.imaginary),
            (real * z.imaginary) + (imaginary * z.real)};
  }
  Pair TimesI() const { return {-imaginary, real}; }
};

// A transform of length kRadix, whose roots are given.
template <typename T, int kRadix>
void Butterfly(const Pair<T> (&a)[kRadix], const Pair<T> (&roots)[kRadix], Pair<T> (&b)[kRadix]) {
  if constexpr (kRadix == 2) {
    b[0] = a[0] + a[1];
    b[1] = a[0] - a[1];
  } else if constexpr (kRadix == 4) {
    const Pair<T> turned = (a[1] - a[3]).TimesI();
    b[0] = (a[0] + a[2]) + (a[1] + a[3]);
    b[1] = (a[0] - a[2]) - turned;
    b[2] = (a[0] + a[2]) - (a[1] + a[3]);
    b[3] = (a[0] - a[2]) + turned;
  } else {
    // Terms j and kRadix - j have conjugate roots, and so have results k and kRadix - k.
    b[0] = a[0];
    for (int k = 1; k <= kRadix / 2; ++k) {
      Pair<T> even = a[0], odd = {};
      for (int j = 1; j <= kRadix / 2; ++j) {
        even = even + ((a[j] + a[kRadix - j]) * roots[j * k % kRadix].real);
        odd = odd + ((a[j] - a[kRadix - j]) * roots[j * k % kRadix].imaginary);
      }
      b[0] = b[0] + (a[k] + a[kRadix - k]);
      b[k] = even + odd.TimesI();
      b[kRadix - k] = even - odd.TimesI();
    }
  }
}

// Turns `count` transforms of each signal into kRadix times as many shorter ones. Returns how many.
template <typename T, int kRadix>
int64_t Pass(std::span<const std::complex<T>> roots, int64_t count, Signals<T> from,
             Signals<T> to) {
  const int64_t shorter = std::ssize(roots) / count / kRadix, run = count * from.width;
  const auto root = [&](int64_t k) { return Pair<T>{roots[k].real(), roots[k].imag()}; };
  Pair<T> own_roots[kRadix], twiddles[kRadix];
  for (int k = 0; k < kRadix; ++k) own_roots[k] = root(k * shorter * count);
  for (int64_t p = 0; p < shorter; ++p) {
    for (int k = 1; k < kRadix; ++k) twiddles[k] = root(k * p * count);
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int64_t q = 0; q < run; ++q) {
      Pair<T> a[kRadix], b[kRadix];
      for (int k = 0; k < kRadix; ++k) {
        const int64_t place = q + (run * (p + (k * shorter)));
        a[k] = {from.real[place], from.imaginary[place]};
      }
      Butterfly(a, own_roots, b);
      for (int k = 0; k < kRadix; ++k) {
        const int64_t place = q + (run * ((kRadix * p) + k));
        const Pair<T> result = k == 0 ? b[k] : b[k] * twiddles[k];
        to.real[place] = result.real;
        to.imaginary[place] = result.imaginary;
      }
    }
  }
  return count * kRadix;
}

// The same for any odd radix. The sums of Butterfly are built up in the places of their results.
template <typename T>
int64_t OddPass(std::span<const std::complex<T>> roots, int64_t count, Signals<T> from,
                Signals<T> to, int64_t radix) {
  const int64_t shorter = std::ssize(roots) / count / radix, run = count * from.width;
  from.width = to.width = run;
  const auto across = [run](const auto& body) {
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int64_t q = 0; q < run; ++q) body(q);
  };
  for (int64_t p = 0; p < shorter; ++p) {
    const auto term = [&](int64_t j, int64_t q) { return from.At(p + (j * shorter), q); };
    across([&](int64_t q) { to.Set(radix * p, q, term(0, q)); });
    for (int64_t k = 1; k <= radix / 2; ++k) {
      const int64_t even = (radix * p) + k, odd = (radix * p) + radix - k;
      across([&](int64_t q) {
        to.Set(radix * p, q, to.At(radix * p, q) + (term(k, q) + term(radix - k, q)));
        to.Set(even, q, term(0, q));
        to.Set(odd, q, 0);
      });
      for (int64_t j = 1; j <= radix / 2; ++j) {
        const std::complex<T> root = roots[j * k % radix * shorter * count];
        across([&](int64_t q) {
          const std::complex<T> a = term(j, q), b = term(radix - j, q);
          to.Set(even, q, to.At(even, q) + ((a + b) * root.real()));
          to.Set(odd, q, to.At(odd, q) + ((a - b) * root.imag()));
        });
      }
      across([&](int64_t q) {
        const std::complex<T> sum = to.At(even, q),
                              turned(-to.At(odd, q).imag(), to.At(odd, q).real());
        to.Set(even, q, Times(sum + turned, roots[k * p * count]));
        to.Set(odd, q, Times(sum - turned, roots[(radix - k) * p * count]));
      });
    }
  }
  return count * radix;
}

// Or else the length itself.
int64_t LeastSmallFactor(int64_t length) {
  for (int64_t factor = 2; factor <= kLargestRadix; ++factor) {
    if (length % factor == 0) return factor;
  }
  return length;
}

template <typename T>
[[gnu::flatten]] void Passes(std::span<const std::complex<T>> roots, Signals<T>& x,
                             Signals<T>& spare) {
  for (int64_t count = 1; count < std::ssize(roots); std::swap(x, spare)) {
    const int64_t length = std::ssize(roots) / count;
    count = length % 4 == 0   ? Pass<T, 4>(roots, count, x, spare)
            : length % 2 == 0 ? Pass<T, 2>(roots, count, x, spare)
            : length % 3 == 0 ? Pass<T, 3>(roots, count, x, spare)
            : length % 5 == 0 ? Pass<T, 5>(roots, count, x, spare)
                              : OddPass(roots, count, x, spare, LeastSmallFactor(length));
  }
}

template <typename T>
[[gnu::flatten, gnu::target("avx2")]] void WidePasses(std::span<const std::complex<T>> roots,
                                                      Signals<T>& x, Signals<T>& spare) {
  Passes(roots, x, spare);
}

}  // namespace

bool HasOnlySmallFactors(int64_t n) {
  for (int64_t factor = 2; factor <= kLargestRadix; ++factor) {
    while (n % factor == 0) n /= factor;
  }
  return n == 1;
}

template <typename T>
void RunButterflies(std::span<const std::complex<T>> roots, Signals<T>& x, Signals<T>& spare) {
  (__builtin_cpu_supports("avx2") ? WidePasses<T> : Passes<T>)(roots, x, spare);
}

template void RunButterflies(std::span<const std::complex<float>>, Signals<float>&,
                             Signals<float>&);
template void RunButterflies(std::span<const std::complex<double>>, Signals<double>&,
                             Signals<double>&);

}  // namespace tenuto::numerics
