#include "numerics/fft.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <memory>
#include <numbers>
#include <string>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "tenuto/error.h"

namespace tenuto::numerics {
namespace {

// Eigen spends p operations on each element for each prime factor p of the length.
constexpr int64_t kLargestDirectFactor = 31;
// Eigen counts in int, up to four times the length, which a convolution makes four times as long.
constexpr int64_t kLongest = int64_t{1} << 27;
// A thread keeps the tables for its last few lengths, unless they are long.
constexpr size_t kKeptPlans = 6;
constexpr int64_t kLongestKept = 1 << 16;

bool HasOnlySmallFactors(int64_t n) {
  for (int64_t p = 2; p <= kLargestDirectFactor; ++p) {
    while (n % p == 0) n /= p;
  }
  return n == 1;
}

// The tables for one length. Where that has a large prime factor, Bluestein's identity
// 2 j k = j^2 + k^2 - (k - j)^2 turns the transform into a convolution with a chirp, and a
// convolution may be padded to a power of two.
class Plan {
 public:
  explicit Plan(int64_t n) : n_(n) {
    if (n > kLongest) throw Error("fft: the length " + std::to_string(n) + " is above 2^27");
    if (HasOnlySmallFactors(n)) return;
    const auto padded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * n)));
    chirp_.resize(n);
    for (auto* list : {&filter_, &padded_, &spectrum_}) list->resize(padded);
    for (int64_t k = 0; k < n; ++k) {
      const long double turn = static_cast<long double>(k * k % (2 * n)) / n;
      chirp_[k] = Complex(std::polar(1.0L, -std::numbers::pi_v<long double> * turn));
      padded_[k] = padded_[(padded - k) % padded] = conj(chirp_[k]) / static_cast<double>(padded);
    }
    engine_.fwd(filter_.data(), padded_.data(), padded);
  }

  int64_t length() const { return n_; }

  void Transform(const Complex* input, bool is_inverse, Complex* output) {
    if (chirp_.empty()) {
      return is_inverse ? engine_.inv(output, input, n_) : engine_.fwd(output, input, n_);
    }
    // The inverse is the forward transform between two conjugations.
    const auto turned = [is_inverse](Complex z) { return is_inverse ? conj(z) : z; };
    const int64_t padded = std::ssize(padded_);
    for (int64_t k = 0; k < n_; ++k) padded_[k] = Times(turned(input[k]), chirp_[k]);
    std::fill(padded_.begin() + n_, padded_.end(), 0);
    engine_.fwd(spectrum_.data(), padded_.data(), padded);
    for (int64_t k = 0; k < padded; ++k) spectrum_[k] = Times(spectrum_[k], filter_[k]);
    engine_.inv(padded_.data(), spectrum_.data(), padded);
    for (int64_t k = 0; k < n_; ++k) output[k] = turned(Times(padded_[k], chirp_[k]));
  }

  void FromReal(const double* signal, Complex* spectrum) {
    if (chirp_.empty()) return engine_.fwd(spectrum, signal, n_);
    std::vector<Complex> whole(signal, signal + n_);
    Transform(whole.data(), /*is_inverse=*/false, whole.data());
    std::copy_n(whole.begin(), (n_ / 2) + 1, spectrum);
  }

  void ToReal(const Complex* spectrum, double* signal) {
    if (chirp_.empty()) return engine_.inv(signal, spectrum, n_);
    std::vector<Complex> whole(n_);
    for (int64_t k = 0; k < n_; ++k) whole[k] = k <= n_ / 2 ? spectrum[k] : conj(spectrum[n_ - k]);
    Transform(whole.data(), /*is_inverse=*/true, whole.data());
    for (int64_t k = 0; k < n_; ++k) signal[k] = whole[k].real();
  }

 private:
  using Engine = Eigen::FFT<double>;

  int64_t n_;
  Engine engine_{Engine::impl_type(), Engine::Flag(Engine::Unscaled | Engine::HalfSpectrum)};
  std::vector<Complex> chirp_, filter_, padded_, spectrum_;
};

std::shared_ptr<Plan> PlanFor(int64_t n) {
  thread_local std::vector<std::shared_ptr<Plan>> kept;
  for (const std::shared_ptr<Plan>& plan : kept) {
    if (plan->length() == n) return plan;
  }
  auto plan = std::make_shared<Plan>(n);
  if (n > kLongestKept) return plan;
  if (kept.size() == kKeptPlans) kept.erase(kept.begin());
  return kept.emplace_back(plan);
}

// The constant term of a real signal's spectrum is real, and so is the alternating one.
void ClearImaginaryEnds(Complex* spectrum, int64_t n) {
  spectrum[0].imag(0);
  if (n % 2 == 0) spectrum[n / 2].imag(0);
}

}  // namespace

void Fft(const Complex* input, int64_t n, bool is_inverse, Complex* output) {
  if (n == 1) {
    *output = *input;
  } else {
    PlanFor(n)->Transform(input, is_inverse, output);
  }
}

void RealFft(const double* signal, int64_t n, Complex* spectrum) {
  if (n == 1) {
    *spectrum = *signal;
  } else {
    PlanFor(n)->FromReal(signal, spectrum);
  }
  ClearImaginaryEnds(spectrum, n);
}

void InverseRealFft(Complex* spectrum, int64_t n, double* signal) {
  ClearImaginaryEnds(spectrum, n);
  if (n == 1) {
    *signal = spectrum->real();
  } else {
    PlanFor(n)->ToReal(spectrum, signal);
  }
}

}  // namespace tenuto::numerics
