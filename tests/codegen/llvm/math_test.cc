// Holds the float32 polynomials to the error bounds that codegen/llvm/math.h states.

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <tuple>

#include "ir/dtype.h"
#include "ir/op_kind.h"
#include "runtime/cpu/isa.h"
#include "tests/codegen/llvm/primitive_runner.h"

namespace tenuto::codegen {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct Bound {
  ir::OpKind kind;
  double (*exact)(double);
  double ulps;
  float lowest = -kInfinity;
};

const Bound kBounds[] = {
    {aten::exp, ::exp, 1.5},
    {aten::log, ::log, 1.5},
    {aten::expm1, ::expm1, 3},
    {aten::log1p, ::log1p, 3},
    {aten::tanh, ::tanh, 3},
    {aten::erf, ::erf, 3},
    {aten::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, 3, -88.72F},
};

float AsFloat(ir::Bits bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }

// Across all floats, and more densely where these functions bend.
Column Arguments() {
  Column arguments;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 8191) arguments.push_back(bits);
  for (uint64_t bits = 0x3d000000; bits < 0x43000000; bits += 211) {
    arguments.push_back(bits | (bits & 1) << 31);
  }
  return arguments;
}

class MathTest : public testing::TestWithParam<std::tuple<Bound, runtime::Isa>> {
 protected:
  static Column Apply(const Column& arguments) {
    const auto& [bound, isa] = GetParam();
    return PrimitiveRunner({bound.kind, {kFloat32}, kFloat32}, isa, 16).Run({arguments});
  }
};

TEST_P(MathTest, StaysWithinItsBound) {
  const Bound& bound = std::get<0>(GetParam());
  const Column arguments = Arguments();
  const Column results = Apply(arguments);
  double worst = 0;
  float worst_argument = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const float x = AsFloat(arguments[i]);
    const float result = AsFloat(results[i]);
    const double exact = bound.exact(x);
    ASSERT_EQ(std::isnan(result), std::isnan(exact)) << x;
    if (std::isnan(exact) || x < bound.lowest || result == static_cast<float>(exact)) continue;
    const double error = std::abs(result - exact) / Ulp(exact, kFloat32);
    if (!(error <= worst)) std::tie(worst, worst_argument) = std::tuple(error, x);
  }
  EXPECT_LE(worst, bound.ulps) << "at " << worst_argument;
}

// A masked softmax needs exp(-inf) to be exactly zero, and a saturated tanh must be exactly one.
TEST_P(MathTest, IsExactAtZeroAndAtTheEnds) {
  const Bound& bound = std::get<0>(GetParam());
  for (const float x : {0.0F, -0.0F, kInfinity, -kInfinity, -1000.0F}) {
    const ir::Bits result = Apply({ir::FromDouble(x, kFloat32)})[0];
    if (std::isnan(bound.exact(x))) {
      EXPECT_TRUE(std::isnan(AsFloat(result))) << x;
    } else {
      EXPECT_EQ(result, ir::FromDouble(bound.exact(x), kFloat32)) << x;
    }
  }
}

// The least subnormal is one ulp from zero, so the bound would let it be lost.
TEST(ExpTest, ReachesZeroWhereTheExactValueRoundsToIt) {
  Column arguments;
  for (int step = 0; step < 128; ++step) {
    arguments.push_back(ir::FromDouble(-102 - (step / 32.0), kFloat32));
  }
  for (const runtime::Isa isa : runtime::SupportedIsas()) {
    const Column results =
        PrimitiveRunner({aten::exp, {kFloat32}, kFloat32}, isa, 16).Run({arguments});
    for (size_t i = 0; i < arguments.size(); ++i) {
      const double x = AsFloat(arguments[i]);
      EXPECT_EQ(results[i], ir::FromDouble(std::exp(x), kFloat32)) << Name(isa) << " at " << x;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(EachIsa, MathTest,
                         testing::Combine(testing::ValuesIn(kBounds),
                                          testing::ValuesIn(runtime::SupportedIsas())),
                         [](const auto& info) {
                           return std::string(std::get<0>(info.param).kind.short_name()) + "_" +
                                  std::string(Name(std::get<1>(info.param)));
                         });

}  // namespace
}  // namespace tenuto::codegen
