// Each transform is linear, so its gradient is a transform in the other direction.

#include <cstdint>
#include <optional>
#include <string_view>

#include "lazy/ops/algebra/numbers.h"

namespace tenuto {
namespace {

using lazy::Derivation;
using lazy::Gradients;
using numerics::Function;

SymInt HalfLength(const SymInt& n) { return (n / ConstantSize(2)) + ConstantSize(1); }

// Cuts or pads the dimension before the parts. The two are joined for that, to fill the lanes.
Tensor WithLength(const Tensor& parts, const SymInt& n) {
  const SymInt zero = ConstantSize(0), each = parts.size(-1);
  const Tensor padded =
      constant_pad_nd(flatten(parts, -2, -1), {zero, (n - parts.size(-2)).max(zero) * each});
  return unflatten(Shortened(padded, static_cast<int32_t>(parts.dim() - 2), n * each), -1,
                   {n, each});
}

// The three below take and give [..., length, parts], and do not normalise.

Tensor Transformed(Function function, int32_t options, const Numbers& x, const Sizes& result,
                   const Derivation::Rule& rule) {
  const Numbers column = x.With(Unsqueezed(Detached(x.parts), -2));
  Tensor value = CallOnMatrices(function, options, {column}, {result})[0];
  return lazy::NeedsGradient(x.parts) ? lazy::WithRule(value, {&x.parts}, rule) : value;
}

Tensor OfComplex(const Tensor& pairs, bool is_inverse) {
  return Transformed(Function::kFft, is_inverse ? numerics::kInverse : 0, {pairs, true},
                     {pairs.size(-2), ConstantSize(2)},
                     [is_inverse](const Derivation&, const Tensor& g) {
                       return Gradients{OfComplex(g, !is_inverse)};
                     });
}

Tensor OfReal(const Tensor& signal) {
  return Transformed(Function::kRealFft, 0, {signal, false},
                     {HalfLength(signal.size(-2)), ConstantSize(2)},
                     [](const Derivation& op, const Tensor& g) {
                       const Sizes sizes = op.Sizes(0);
                       const Tensor whole = OfComplex(WithLength(g, sizes[sizes.size() - 2]), true);
                       return Gradients{Unsqueezed(ComplexPart(whole, 0), -1)};
                     });
}

Tensor ToReal(const Tensor& pairs, const SymInt& n) {
  return Transformed(Function::kInverseRealFft, 0, {pairs, true}, {n, ConstantSize(1)},
                     [](const Derivation&, const Tensor& g) {
                       // Every frequency but the first and the middle one stands for two.
                       const Tensor half = OfReal(g), k = Positions(half.size(-2), 1);
                       const Tensor is_single = (k == ConstantSize(0)) | (k + k == g.size(-2));
                       return Gradients{where(is_single, half, half + half)};
                     });
}

Tensor Normalised(const Tensor& x, const SymInt& n, std::string_view norm, bool is_inverse) {
  if (norm == (is_inverse ? "forward" : "backward")) return x;
  const Tensor count = ScalarTensor(n, x.dtype());
  if (norm == "ortho") return x / sqrt(count);
  if (norm != "backward" && norm != "forward") Fail("norm cannot be ", norm);
  return x / count;
}

// A signal with the transformed dimension moved next to the parts.
class Signal {
 public:
  Signal(const Numbers& given, int64_t dim) {
    if (given.parts.dim() < 2) Fail("a signal must have a dimension");
    const Tensor parts = given.is_complex ? RequireSize(given.parts, given.parts.dim() - 1,
                                                        ConstantSize(2), "a complex signal")
                                          : given.parts;
    dim_ = WrapDim(dim, parts.dim() - 1);
    parts_ = Transposed(parts, dim_, -2);
  }

  SymInt length() const { return parts_.size(-2); }
  Tensor Resized(const std::optional<SymInt>& n) const {
    const Tensor parts =
        RequireAtMost(parts_, ConstantSize(1), n.value_or(length()), "the length must be positive");
    return n ? WithLength(parts, *n) : parts;
  }
  Tensor MovedBack(const Tensor& result) const { return Transposed(result, dim_, -2); }

 private:
  int32_t dim_;
  Tensor parts_;
};

Tensor BothComplex(const Tensor& pairs, const std::optional<SymInt>& n, int64_t dim,
                   std::string_view norm, bool is_inverse) {
  const Signal signal({pairs, true}, dim);
  const Tensor result = OfComplex(signal.Resized(n), is_inverse);
  return signal.MovedBack(Normalised(result, result.size(-2), norm, is_inverse));
}

}  // namespace

Tensor fft_fft(const Tensor& pairs, const std::optional<SymInt>& n, int64_t dim,
               std::string_view norm) {
  TENUTO_OP("fft_fft");
  return BothComplex(pairs, n, dim, norm, /*is_inverse=*/false);
}

Tensor fft_ifft(const Tensor& pairs, const std::optional<SymInt>& n, int64_t dim,
                std::string_view norm) {
  TENUTO_OP("fft_ifft");
  return BothComplex(pairs, n, dim, norm, /*is_inverse=*/true);
}

Tensor fft_rfft(const Tensor& signal, const std::optional<SymInt>& n, int64_t dim,
                std::string_view norm) {
  TENUTO_OP("fft_rfft");
  const Signal given(Numbers::OfReal(signal.is_floating_point() ? signal : Cast(signal, kFloat32)),
                     dim);
  const Tensor resized = given.Resized(n);
  return given.MovedBack(Normalised(OfReal(resized), resized.size(-2), norm, false));
}

Tensor fft_irfft(const Tensor& pairs, const std::optional<SymInt>& n, int64_t dim,
                 std::string_view norm) {
  TENUTO_OP("fft_irfft");
  const Signal given({pairs, true}, dim);
  const SymInt one = ConstantSize(1);
  const SymInt length = n ? *n : (given.length() - one) * ConstantSize(2);
  const Tensor half =
      RequireAtMost(given.Resized(HalfLength(length)), one, length, "the length must be positive");
  return Squeezed(given.MovedBack(Normalised(ToReal(half, length), length, norm, true)), -1);
}

}  // namespace tenuto
