// The expected values are PyTorch 2.14's, unless a test names another source.

#include "ir/interpreter/element_ops.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "gtest/gtest.h"

namespace tenuto::ir {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

template <typename T>
struct Case {
  OpKind kind;
  DType dtype;
  std::vector<T> operands;
  T expected;
};

TEST(ElementOpsTest, Integers) {
  const Case<int64_t> cases[] = {
      {aten::add, kUInt8, {1, 255}, 0},
      {aten::add, kBool, {1, 1}, 1},
      {aten::add, kBool, {0, 1, 0}, 0},
      {aten::sub, kInt32, {1, 10, 3}, -29},
      {aten::rsub, kUInt8, {3, 1}, 254},
      {aten::mul, kInt32, {65537, 65537}, 131073},
      {aten::abs, kInt8, {-128}, -128},
      {aten::neg, kInt64, {INT64_MIN}, INT64_MIN},
      {aten::bitwise_not, kBool, {1}, 0},
      {aten::floor_divide, kInt32, {-7, 2}, -4},
      {prim::trunc_divide, kInt32, {-7, 2}, -3},
      {aten::remainder, kInt32, {-7, 2}, 1},
      {aten::fmod, kInt32, {-7, 2}, -1},
      {aten::floor_divide, kInt32, {INT32_MIN, -1}, INT32_MIN},
      {aten::floor_divide, kInt64, {INT64_MIN, -1}, INT64_MIN},
      {aten::remainder, kInt64, {INT64_MIN, -1}, 0},
      {aten::floor_divide, kUInt8, {200, 255}, 0},
      {aten::pow, kInt8, {3, 5}, -13},
      {aten::pow, kInt32, {0, 0}, 1},
      {aten::pow, kInt32, {2, -1}, 0},
      {aten::pow, kInt32, {-1, -3}, -1},
      {aten::pow, kInt32, {-1, -4}, 1},
      {aten::maximum, kUInt8, {200, 100}, 200},
      {aten::minimum, kInt8, {-56, 100}, -56},
      {aten::bitwise_right_shift, kUInt8, {200, 1}, 100},
      {aten::bitwise_right_shift, kUInt8, {200, 8}, 0},
      {aten::bitwise_right_shift, kInt8, {-56, 1}, -28},
      {aten::bitwise_right_shift, kInt32, {-8, 40}, -1},
      {aten::bitwise_left_shift, kInt32, {1, 32}, 0},
      {aten::bitwise_left_shift, kInt32, {1, -1}, 0},
  };
  for (const auto& [kind, dtype, operands, expected] : cases) {
    std::vector<Bits> bits;
    bits.reserve(operands.size());
    for (const int64_t operand : operands) bits.push_back(FromInt(operand, dtype));
    EXPECT_EQ(EvaluateElement(kind, dtype, dtype, bits), FromInt(expected, dtype))
        << kind.name() << ::testing::PrintToString(operands);
  }
}

TEST(ElementOpsTest, FloatsBitForBit) {
  const Case<double> cases[] = {
      {aten::rsub, kFloat32, {1, 10, 3}, 7},
      {aten::add, kFloat32, {-1, 1 + 0x1p-13, 1 - 0x1p-13}, -0x1p-26},  // 0 if rounded twice
      {aten::add, kFloat16, {2048, 1}, 2048},
      {aten::neg, kFloat32, {0}, -0.0},
      {aten::round, kFloat32, {2.5}, 2},
      {aten::round, kFloat64, {-0.5}, -0.0},
      {aten::floor_divide, kFloat64, {1, 0.1}, 9},
      {aten::floor_divide, kFloat32, {-1, 0}, -kInf},
      {aten::floor_divide, kFloat32, {0, 0}, kNan},
      {aten::floor_divide, kFloat32, {-1, kInf}, -1},
      {aten::floor_divide, kFloat32, {0, -2}, -0.0},
      {aten::remainder, kFloat32, {-7, 2.5}, 0.5},
      {aten::remainder, kFloat32, {-1, kInf}, kInf},
      {aten::fmod, kFloat32, {-7, 2.5}, -2},
      {aten::pow, kFloat32, {-kInf, 0.5}, kInf},
      {prim::pow_scalar, kFloat32, {-kInf, 0.5}, kNan},
      {prim::pow_scalar, kFloat32, {-0.0, -0.5}, -kInf},
      {prim::pow_scalar, kFloat32, {kNan, 0}, 1},
      {prim::pow_scalar, kFloat32, {4, 1.5}, 8},
      {aten::maximum, kFloat32, {1, kNan}, kNan},
      {aten::minimum, kFloat32, {kNan, 1}, kNan},
      {aten::sigmoid, kFloat32, {-kInf}, 0},
      {aten::exp, kFloat32, {1}, 2.7182817459106445},
  };
  for (const auto& [kind, dtype, operands, expected] : cases) {
    std::vector<Bits> bits;
    bits.reserve(operands.size());
    for (const double operand : operands) bits.push_back(FromDouble(operand, dtype));
    const double actual = ToDouble(EvaluateElement(kind, dtype, dtype, bits).value_or(1), dtype);
    const bool same = actual == expected && std::signbit(actual) == std::signbit(expected);
    EXPECT_TRUE(std::isnan(expected) ? std::isnan(actual) : same)
        << kind.name() << ::testing::PrintToString(operands) << " gave " << actual;
  }
}

TEST(ElementOpsTest, AnIntegerDividedByZeroGivesNothing) {
  for (const OpKind kind : {aten::floor_divide, prim::trunc_divide, aten::remainder, aten::fmod}) {
    EXPECT_EQ(EvaluateElement(kind, kInt32, kInt32, {{1, 0}}), std::nullopt) << kind.name();
  }
}

TEST(ElementOpsTest, ComparisonsFollowTheDType) {
  EXPECT_EQ(EvaluateElement(aten::lt, kUInt8, kBool, {{1, 255}}), 1);
  EXPECT_EQ(EvaluateElement(aten::lt, kInt8, kBool, {{1, 255}}), 0);
  EXPECT_EQ(EvaluateElement(aten::eq, kInt64, kBool, {{INT64_MAX, INT64_MAX - 1}}), 0);
  const Bits nan = FromDouble(kNan, kFloat32);
  EXPECT_EQ(EvaluateElement(aten::ge, kFloat32, kBool, {{nan, nan}}), 0);
  EXPECT_EQ(EvaluateElement(aten::ne, kFloat32, kBool, {{nan, nan}}), 1);
}

// The known answers that Threefry's authors publish.
TEST(ElementOpsTest, RandomBitsAreThreefry) {
  const auto threefry = [](Bits counter, Bits key) {
    return EvaluateElement(prim::random_bits, kInt64, kInt64, {{counter, key}});
  };
  EXPECT_EQ(threefry(0, 0), 0x99ba4efe'6b200159);
  EXPECT_EQ(threefry(~Bits{0}, ~Bits{0}), 0xbb002be7'1cb996fc);
  EXPECT_EQ(threefry(0x85a308d3'243f6a88, 0x03707344'13198a2e), 0x483df7a0'c4923a9c);
}

TEST(ElementOpsTest, NormalFromBitsIsBoxMuller) {
  const Bits one_half_each = 0x7fffffff'80000000;
  const auto normal = EvaluateElement(prim::normal_from_bits, kInt64, kFloat64, {{one_half_each}});
  EXPECT_DOUBLE_EQ(ToDouble(normal.value_or(0), kFloat64), -std::sqrt(std::log(4.0)));
}

TEST(ElementOpsTest, EveryRowIsDefinedOnEveryDTypeThatItAccepts) {
  for (const OpInfo& info : kPrimitives) {
    if (info.op_class != OpClass::kElementwise) continue;
    for (const DType dtype : kAllDTypes) {
      if (!info.Accepts(dtype)) continue;
      const std::vector<Bits> ones(info.tensor_operands, FromInt(1, dtype));
      EXPECT_TRUE(EvaluateElement(OpKind::Intern(info.name), dtype, dtype, ones)) << info.name;
    }
  }
}

}  // namespace
}  // namespace tenuto::ir
