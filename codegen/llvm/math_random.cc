#include "codegen/llvm/math_random.h"

#include <bit>
#include <cstdint>
#include <numbers>
#include <vector>

#include "codegen/llvm/lanes.h"

namespace tenuto::codegen {
namespace {

Lanes LowHalf(Lanes word) { return word.ToInteger(32); }
Lanes HighHalf(Lanes word) { return LogicalShiftRight(word, 32).ToInteger(32); }

// The sum of terms[i] x^(2i + 1). It is unfused, as some targets have no FMA.
Lanes OddSeries(Lanes x, const std::vector<double>& terms) {
  const Lanes square = x * x;
  Lanes sum = x.Splat(terms.back());
  for (auto term = terms.rbegin() + 1; term != terms.rend(); ++term) sum = (sum * square) + *term;
  return sum * x;
}

// log((h + 1) / 2^32), from log(1 + r) = 2 atanh(r / (2 + r)). The reduction to r is exact in
// float64, which keeps the result accurate where it is near zero.
Lanes LogOfUniform(Lanes word, int bits) {
  constexpr int kFractionBits = 52;
  constexpr auto kLowest = std::bit_cast<int64_t>(std::numbers::sqrt2 / 2);
  const Lanes h_plus_one =
      (LogicalShiftRight(word, 32) | std::bit_cast<int64_t>(0x1p52)).AsFloat() - (0x1p52 - 1);
  const Lanes offset = h_plus_one.AsInteger() - kLowest;
  const Lanes halvings = 32 - LogicalShiftRight(offset, kFractionBits).ToInteger(32);
  const Lanes fraction = offset & ((int64_t{1} << kFractionBits) - 1);
  const Lanes r = ((fraction + kLowest).AsFloat() - 1).ToFloat(bits);

  std::vector<double> terms;
  for (int power = 1; power <= (bits == 32 ? 9 : 21); power += 2) terms.push_back(2.0 / power);
  return OddSeries(r / (2 + r), terms) - (halvings.ToFloat(bits) * std::numbers::ln2);
}

// cos(2 pi l / 2^32) as sin(pi y / 2), with y from -1 to 1 found exactly in integers.
Lanes CosineOfTurn(Lanes word, int bits) {
  constexpr double kQuarterTurn = std::numbers::pi / 2;
  const Lanes y = ((1 << 30) - Abs(LowHalf(word))).ToFloat(bits) * 0x1p-30;
  std::vector<double> terms = {kQuarterTurn};
  for (int power = 3; power <= (bits == 32 ? 13 : 21); power += 2) {
    terms.push_back(-terms.back() * kQuarterTurn * kQuarterTurn / (power * (power - 1)));
  }
  return OddSeries(y, terms);
}

}  // namespace

// Threefry-2x32-20, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
Lanes RandomBits(Lanes counter, Lanes key) {
  constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr int kKeyParity = 0x1bd11bda;
  const Lanes key0 = LowHalf(key);
  const Lanes key1 = HighHalf(key);
  const Lanes keys[] = {key0, key1, key0 ^ key1 ^ kKeyParity};
  Lanes x0 = LowHalf(counter) + key0;
  Lanes x1 = HighHalf(counter) + key1;
  for (int round = 0; round < 20; ++round) {
    x0 = x0 + x1;
    x1 = Intrinsic(llvm::Intrinsic::fshl, {x1, x1, x1.Splat(kRotations[round % 8])}) ^ x0;
    if (round % 4 != 3) continue;
    const int injection = (round + 1) / 4;
    x0 = x0 + keys[injection % 3];
    x1 = x1 + (keys[(injection + 1) % 3] + injection);
  }
  return x0.ZeroExtend(64) | x1.ZeroExtend(64) << 32;
}

Lanes NormalFromBits(Lanes word, int bits) {
  const Lanes radius = Intrinsic(llvm::Intrinsic::sqrt, {-2 * LogOfUniform(word, bits)});
  return radius * CosineOfTurn(word, bits);
}

}  // namespace tenuto::codegen
