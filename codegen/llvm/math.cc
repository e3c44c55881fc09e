#include "codegen/llvm/math.h"

#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>
#include <optional>
#include <ranges>
#include <span>

#include "codegen/llvm/lanes.h"
#include "ir/op_kind.h"
#include "llvm/IR/IRBuilder.h"

namespace tenuto::codegen {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Minimax fits, lowest degree first.
// (e^r - 1) / r for |r| <= ln(2) / 2.
constexpr float kExpTerms[] = {1.0F,          0.49999994F,   0.166665211F,
                               0.0416682661F, 0.0083686756F, 0.00138207432F};
// (e^r - 1 - r) / r^2 on the same range.
constexpr float kExpm1Terms[] = {0.49999997F, 0.166665465F, 0.0416674353F, 0.00836625881F,
                                 0.00138706458F};
// (2^r - 1) / r for |r| <= 1/2.
constexpr float kExp2Terms[] = {0.693147182F,   0.240226492F,   0.0555036739F,
                                0.00961830746F, 0.00133873895F, 0.000153836547F};
// (log(1 + r) - r) / r^2 for 1 + r between sqrt(1/2) and sqrt(2).
constexpr float kLogTerms[] = {-0.499999911F, 0.333339512F, -0.250017941F, 0.199620545F,
                               -0.165696934F, 0.149174452F, -0.143128365F, 0.0874257162F};
// log2(erfc(t)) / t for t from 0 to 4.
constexpr float kErfTerms[] = {-1.62790704F,    -0.918447435F,    -0.148279503F,
                               0.0276435986F,   0.000205349526F,  -0.00237423531F,
                               0.000893505232F, -0.000163494478F, 1.25692668e-05F};

// ln(2) in two parts. The first is short, so its product with an exponent is exact.
constexpr double kLn2High = 0x1.62ep-1;
constexpr double kLn2Low = std::numbers::ln2 - kLn2High;

// Adding this rounds a float32 to an integer, which is left in the low bits of the sum.
constexpr double kRounder = 0x1.8p23;
constexpr int kExponentBias = 127;
constexpr int kFractionBits = 23;

bool CanRound(Lanes x) { return x.target().features.rounding; }

// Every value from here up is an integer.
double IntegerThreshold(Lanes x) { return x.bits() == 32 ? 0x1p23 : 0x1p52; }

// Fused where the processor can do that.
Lanes MulAdd(Lanes a, Lanes b, Lanes c) {
  return a.target().features.fma ? Intrinsic(llvm::Intrinsic::fma, {a, b, c}) : (a * b) + c;
}
Lanes MulAdd(Lanes a, double b, Lanes c) { return MulAdd(a, a.Splat(b), c); }

Lanes Polynomial(Lanes x, std::span<const float> terms) {
  Lanes sum = x.Splat(terms.back());
  for (const float term : terms | std::views::reverse | std::views::drop(1)) {
    sum = MulAdd(sum, x, x.Splat(term));
  }
  return sum;
}

// These keep NaN, and are one instruction each.
Lanes AtMost(Lanes x, double limit) { return Select(x > limit, x.Splat(limit), x); }
Lanes AtLeast(Lanes x, double limit) { return Select(x < limit, x.Splat(limit), x); }

// The power of two whose biased exponent lies in the low bits.
Lanes PowerOfTwo(Lanes low_bits) { return (low_bits << kFractionBits).AsFloat(); }

}  // namespace

Lanes RoundEven(Lanes x) {
  if (CanRound(x)) return Intrinsic(llvm::Intrinsic::roundeven, {x});
  const double threshold = IntegerThreshold(x);
  const Lanes magnitude = Abs(x);
  return Select(magnitude < threshold, CopySign(magnitude + threshold - threshold, x), x);
}

Lanes Floor(Lanes x) {
  if (CanRound(x)) return Intrinsic(llvm::Intrinsic::floor, {x});
  const Lanes nearest = RoundEven(x);
  return nearest - Select(nearest > x, x.Splat(1), x.Splat(0));
}

Lanes Ceil(Lanes x) { return CanRound(x) ? Intrinsic(llvm::Intrinsic::ceil, {x}) : -Floor(-x); }

Lanes Trunc(Lanes x) {
  return CanRound(x) ? Intrinsic(llvm::Intrinsic::trunc, {x}) : CopySign(Floor(Abs(x)), x);
}

Lanes Fmod(Lanes a, Lanes b) {
  const auto with_libm = [&] { return CallLibrary(aten::fmod, {{a, b}}); };
  if (!a.target().features.fma) return with_libm();
  // A small quotient is right or one too large, and either way an FMA gives an exact remainder.
  const Lanes dividend = Abs(a);
  const Lanes divisor = Abs(b);
  const Lanes quotient = Trunc(dividend / divisor);
  const auto with_fma = [&] {
    const Lanes rest = MulAdd(-quotient, divisor, dividend);
    return CopySign(Select(rest < 0, rest + divisor, rest), a);
  };
  return Branch(AllOf((quotient < IntegerThreshold(a)) & (divisor < kInfinity)), with_fma,
                with_libm);
}

// e^x = 2^n e^r, where n is the integer nearest x / ln(2).
Lanes Exp(Lanes x) {
  if (x.bits() == 64) return CallLibrary(aten::exp, {{x}});
  // The lower limit is far below the subnormals, which some processors are slow to produce.
  x = AtLeast(AtMost(x, 89), -160);
  constexpr double kOffset = kRounder + (2 * kExponentBias);
  const Lanes sum = MulAdd(x, std::numbers::log2e, x.Splat(kOffset));
  const Lanes n = sum - kOffset;
  const Lanes r = MulAdd(n, -kLn2Low, MulAdd(n, -kLn2High, x));
  const Lanes power = MulAdd(Polynomial(r, kExpTerms), r, x.Splat(1));
  if (const std::optional<Lanes> scaled = x.library().Scale(power, n)) return *scaled;
  // 2^n may be out of range, but its halves are not. Only the second product rounds.
  const Lanes half = LogicalShiftRight(sum.AsInteger(), 1);
  return power * PowerOfTwo(half) * PowerOfTwo(sum.AsInteger() - half);
}

// log(x) = n ln(2) + log(1 + r), where x = 2^n (1 + r) and 1 + r lies about 1.
Lanes Log(Lanes x) {
  if (x.bits() == 64) return CallLibrary(aten::log, {{x}});
  constexpr auto kLowest = std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2);
  const Lanes subnormal = x < std::numeric_limits<float>::min();
  const Lanes offset = Select(subnormal, x * 0x1p23, x).AsInteger() - kLowest;
  const Lanes r = ((offset & ((1 << kFractionBits) - 1)) + kLowest).AsFloat() - 1;
  const Lanes scaled_n = (offset >> kFractionBits).ToFloat(32);
  const Lanes n = Select(subnormal, scaled_n - kFractionBits, scaled_n);
  const Lanes small = MulAdd(Polynomial(r, kLogTerms), r * r, n * kLn2Low) + r;
  const Lanes finite = Select(x < kInfinity, MulAdd(n, kLn2High, small), x);
  const Lanes nan = x.Splat(std::numeric_limits<double>::quiet_NaN());
  return Select(x > 0, finite, Select(x == 0, x.Splat(-kInfinity), nan));
}

// e^x - 1 = 2^n (e^r - 1) + (2^n - 1), with 2^n in two factors, as it may be out of range.
Lanes Expm1(Lanes x) {
  if (x.bits() == 64) return CallLibrary(aten::expm1, {{x}});
  const Lanes y = AtLeast(AtMost(x, 89), -20);
  constexpr double kOffset = kRounder + kExponentBias - 1;
  const Lanes sum = MulAdd(y, std::numbers::log2e, x.Splat(kOffset));
  const Lanes n = sum - kOffset;
  const Lanes r = MulAdd(n, -kLn2Low, MulAdd(n, -kLn2High, y));
  const Lanes half_scale = PowerOfTwo(sum.AsInteger());
  const Lanes small = MulAdd(Polynomial(r, kExpm1Terms), r * r, r);
  const Lanes result = Select(n == 0, small, MulAdd(small, half_scale, half_scale - 0.5) * 2);
  return Select(x == 0, x, result);
}

// The quotient makes up for what rounding 1 + x lost.
Lanes Log1p(Lanes x) {
  if (x.bits() == 64) return CallLibrary(aten::log1p, {{x}});
  const Lanes sum = x + 1;
  const Lanes lost = Select((sum > 0) & (x < 0x1p24), (x - (sum - 1)) / sum, x.Splat(0));
  return Select(sum == 1, x, Log(sum) + lost);
}

// tanh(x) = m / (m + 2), where m = e^2x - 1 is found with no cancellation near zero.
Lanes Tanh(Lanes x) {
  if (x.bits() == 64) return CallLibrary(aten::tanh, {{x}});
  const Lanes y = AtMost(Abs(x + x), 20);
  constexpr double kOffset = kRounder + kExponentBias;
  const Lanes sum = MulAdd(y, std::numbers::log2e, x.Splat(kOffset));
  // One part of ln(2) is enough, since the result flattens as n grows.
  const Lanes r = MulAdd(sum - kOffset, -std::numbers::ln2, y);
  const Lanes scale = PowerOfTwo(sum.AsInteger());
  const Lanes m = MulAdd(MulAdd(Polynomial(r, kExpm1Terms), r * r, r), scale, scale - 1);
  return CopySign(m / (m + 2), x);
}

// erf(t) = 1 - 2^y, where y = log2(erfc(t)) is close to a polynomial on the whole range.
Lanes Erf(Lanes x) {
  if (x.bits() == 64) return CallLibrary(aten::erf, {{x}});
  const Lanes t = AtMost(Abs(x), 4);
  const Lanes slope = Polynomial(t, kErfTerms);
  constexpr double kOffset = kRounder + kExponentBias;
  const Lanes sum = MulAdd(t, slope, x.Splat(kOffset));
  const Lanes r = MulAdd(t, slope, kOffset - sum);
  const Lanes scale = PowerOfTwo(sum.AsInteger());
  return CopySign(MulAdd(Polynomial(r, kExp2Terms), r * scale, scale - 1), x);
}

Lanes Sigmoid(Lanes x) { return 1 / (1 + Exp(-x)); }

}  // namespace tenuto::codegen
