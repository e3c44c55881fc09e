#include "numerics/fft.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numbers>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "numerics/butterflies.h"
#include "numerics/matrix.h"
#include "tenuto/error.h"

namespace tenuto::numerics {
namespace {

constexpr int64_t kLongest = int64_t{1} << 27;
// A thread keeps the tables for its last few lengths, unless they are long.
constexpr size_t kKeptPlans = 6;
constexpr int64_t kLongestKept = 1 << 18;
// Signals go side by side up to a cache line's worth, while each part of them stays this small.
constexpr int64_t kLineBytes = 64, kPartBytes = 128 << 10;

// exp(-2 pi i k / n), as the product of two entries of short tables in a wider type.
template <typename T>
class Roots {
 public:
  explicit Roots(int64_t n) : shift_(std::bit_width(static_cast<uint64_t>(n)) / 2), n_(n) {
    const auto root = [n](int64_t k) {
      return std::polar(Wide{1}, -2 * std::numbers::pi_v<Wide> * Wide(k) / Wide(n));
    };
    for (int64_t k = 0; k >> shift_ == 0; ++k) fine_.push_back(root(k));
    for (int64_t k = 0; k < n; k += std::ssize(fine_)) coarse_.push_back(root(k));
  }

  std::complex<T> operator[](int64_t k) const {
    const std::complex<T> z(Times(coarse_[k >> shift_], fine_[k & (fine_.size() - 1)]));
    const bool is_on_axis = 4 * k == n_ || 2 * k == n_ || 4 * k == 3 * n_;
    return is_on_axis ? std::complex(std::round(z.real()), std::round(z.imag())) : z;
  }

  std::vector<std::complex<T>> First(int64_t count) const {
    std::vector<std::complex<T>> roots(count);
    for (int64_t k = 0; k < count; ++k) roots[k] = (*this)[k];
    return roots;
  }

 private:
  using Wide = std::conditional_t<std::is_same_v<T, float>, double, long double>;

  int shift_;
  int64_t n_;
  std::vector<std::complex<Wide>> coarse_, fine_;
};

// Room for some signals, and as much again for the passes to write to.
template <typename T>
struct Workspace {
  Workspace(int64_t length, int64_t most_signals) {
    // The gap keeps the four parts out of each other's sets in the cache.
    const int64_t part = (length * most_signals) + (3 * kLineBytes);
    memory = std::make_unique_for_overwrite<T[]>(4 * part);
    x = {&memory[0], &memory[part], most_signals};
    spare = {&memory[2 * part], &memory[3 * part], most_signals};
  }

  std::unique_ptr<T[]> memory;
  Signals<T> x, spare;
};

// The tables for complex signals of one length. Where that has a large prime factor, Bluestein's
// identity 2 j k = j^2 + k^2 - (k - j)^2 turns the transform into a convolution with a chirp, and a
// convolution may be padded to a power of two.
template <typename T>
class Plan {
 public:
  Plan(int64_t n, bool is_half_of_real) : n_(n) {
    if (is_half_of_real) half_turns_ = Roots<T>(2 * n).First(n + 1);
    const int64_t padded =
        HasOnlySmallFactors(n) ? n : static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * n));
    roots_ = Roots<T>(padded).First(padded);
    if (padded == n) return;
    const Roots<T> turns(2 * n);
    for (int64_t k = 0; k < n; ++k) chirp_.push_back(turns[k * k % (2 * n)]);
    Workspace<T> work(padded, 1);
    for (int64_t k = 0; k < padded; ++k) {
      const int64_t distance = std::min(k, padded - k);
      work.x.Set(k, 0, distance < n ? conj(chirp_[distance]) / static_cast<T>(padded) : 0);
    }
    RunButterflies<T>(roots_, work.x, work.spare);
    for (int64_t k = 0; k < padded; ++k) filter_.push_back(work.x.At(k, 0));
  }

  bool Is(int64_t n, bool is_half_of_real) const {
    return n == n_ && is_half_of_real != half_turns_.empty();
  }
  // For each signal. The one more is for the last frequency of a real one.
  int64_t room() const { return std::ssize(roots_) + 1; }

  void Run(bool is_inverse, Workspace<T>& work) const {
    if (is_inverse) work.x = work.x.Swapped();
    chirp_.empty() ? RunButterflies<T>(roots_, work.x, work.spare) : Convolve(work);
    if (is_inverse) work.x = work.x.Swapped();
  }

  // A real signal of twice the length is taken as complex, with its odd elements for imaginary
  // parts. This goes from the spectrum of that to its own, or back.
  void Untangle(bool is_inverse, Workspace<T>& work) const {
    const Signals<T> from = work.x, to = work.spare;
    const T scale = is_inverse ? 1 : 0.5;
    for (int64_t k = 0; k <= n_; ++k) {
      const std::complex<T> turn = Times(half_turns_[k], std::complex<T>(0, -1));
      const std::complex<T> factor = is_inverse ? conj(turn) : turn;
      const int64_t own = is_inverse || k < n_ ? k : 0, mirror = is_inverse || k > 0 ? n_ - k : 0;
      for (int64_t j = 0; j < from.width; ++j) {
        const std::complex<T> a = from.At(own, j) * scale, b = conj(from.At(mirror, j)) * scale;
        to.Set(k, j, (a + b) + Times(a - b, factor));
      }
    }
    std::swap(work.x, work.spare);
  }

 private:
  static void Multiply(const Signals<T>& x, const std::vector<std::complex<T>>& factors) {
    for (int64_t k = 0; k < std::ssize(factors); ++k) {
      for (int64_t j = 0; j < x.width; ++j) x.Set(k, j, Times(x.At(k, j), factors[k]));
    }
  }

  void Convolve(Workspace<T>& work) const {
    Signals<T>& x = work.x;
    Multiply(x, chirp_);
    for (T* part : {x.real, x.imaginary})
      std::fill(part + (n_ * x.width), part + (std::ssize(roots_) * x.width), 0);
    RunButterflies<T>(roots_, x, work.spare);
    Multiply(x, filter_);
    x = x.Swapped();
    RunButterflies<T>(roots_, x, work.spare);
    x = x.Swapped();
    Multiply(x, chirp_);
  }

  int64_t n_;
  std::vector<std::complex<T>> roots_, half_turns_, chirp_, filter_;
};

template <typename T>
std::shared_ptr<const Plan<T>> PlanFor(int64_t n, bool is_half_of_real) {
  thread_local std::vector<std::shared_ptr<const Plan<T>>> kept;
  for (const auto& plan : kept) {
    if (plan->Is(n, is_half_of_real)) return plan;
  }
  auto plan = std::make_shared<const Plan<T>>(n, is_half_of_real);
  if (n > kLongestKept) return plan;
  if (kept.size() == kKeptPlans) kept.erase(kept.begin());
  return kept.emplace_back(plan);
}

// Visits element k of each signal j, a few elements at a time, so that both layouts stay in the
// cache.
void ForEachElement(int64_t length, int64_t signals, const auto& visit) {
  constexpr int64_t kAtOnce = 32;
  for (int64_t first = 0; first < length; first += kAtOnce) {
    const int64_t end = std::min(length, first + kAtOnce);
    for (int64_t j = 0; j < signals; ++j) {
      for (int64_t k = first; k < end; ++k) visit(k, j);
    }
  }
}

// How a signal lies in the caller's memory.
struct Stored {
  int64_t length, parts;

  int64_t numbers() const { return length * parts; }

  template <typename Number, typename T>
  void Read(const Number* from, const Signals<T> to) const {
    ForEachElement(length, to.width, [&](int64_t k, int64_t j) {
      const Number* number = from + (j * numbers()) + (k * parts);
      to.Set(k, j, {number[0], parts == 2 ? number[1] : 0});
    });
  }

  template <typename Number, typename T>
  void Write(const Signals<T> from, Number* to) const {
    ForEachElement(length, from.width, [&](int64_t k, int64_t j) {
      Number* number = to + (j * numbers()) + (k * parts);
      number[0] = static_cast<Number>(from.At(k, j).real());
      if (parts == 2) number[1] = static_cast<Number>(from.At(k, j).imag());
    });
  }
};

// The constant term of a real signal's spectrum is real, and so is the alternating one.
template <typename T>
void ClearImaginaryEnds(const Signals<T>& spectra, int64_t n) {
  std::fill_n(spectra.imaginary, spectra.width, 0);
  if (n % 2 == 0) std::fill_n(spectra.imaginary + (n / 2 * spectra.width), spectra.width, 0);
}

template <typename T>
void CompleteBySymmetry(const Signals<T>& spectra, int64_t n) {
  for (int64_t k = (n / 2) + 1; k < n; ++k) {
    for (int64_t j = 0; j < spectra.width; ++j) spectra.Set(k, j, conj(spectra.At(n - k, j)));
  }
}

template <typename T, typename Number>
void TransformIn(Fourier kind, int64_t n, int64_t count, const Number* input, Number* output) {
  using enum Fourier;
  const bool is_real = kind == kFromReal || kind == kToReal, is_halved = is_real && n % 2 == 0;
  const bool is_inverse = kind == kInverse || kind == kToReal;
  const Stored signal = {is_halved ? n / 2 : n, is_real && !is_halved ? 1 : 2};
  const Stored spectrum = {is_real ? (n / 2) + 1 : n, 2};
  const Stored &from = is_inverse ? spectrum : signal, &to = is_inverse ? signal : spectrum;
  const std::shared_ptr<const Plan<T>> plan = PlanFor<T>(signal.length, is_halved);
  const auto fitting = static_cast<int64_t>(std::bit_floor(kPartBytes / sizeof(T) / plan->room()));
  const int64_t at_once = std::clamp<int64_t>(fitting, 1, kLineBytes / sizeof(T));
  Workspace<T> work(plan->room(), std::min(at_once, count));
  for (int64_t first = 0; first < count; first += at_once) {
    work.x.width = work.spare.width = std::min(at_once, count - first);
    from.Read(input + (first * from.numbers()), work.x);
    if (kind == kToReal) {
      ClearImaginaryEnds(work.x, n);
      is_halved ? plan->Untangle(is_inverse, work) : CompleteBySymmetry(work.x, n);
    }
    plan->Run(is_inverse, work);
    if (kind == kFromReal) {
      if (is_halved) plan->Untangle(is_inverse, work);
      ClearImaginaryEnds(work.x, n);
    }
    to.Write(work.x, output + (first * to.numbers()));
  }
}

}  // namespace

template <typename T>
void Transform(Fourier kind, int64_t n, int64_t count, const T* input, T* output) {
  if (n > kLongest) throw Error("fft: the length " + std::to_string(n) + " is above 2^27");
  // In float32, odd radices and the convolution would round several times as much as eager does.
  const auto run = std::has_single_bit<uint64_t>(n) ? TransformIn<T, T> : TransformIn<double, T>;
  run(kind, n, count, input, output);
}

template void Transform(Fourier, int64_t, int64_t, const float*, float*);
template void Transform(Fourier, int64_t, int64_t, const double*, double*);

}  // namespace tenuto::numerics
