// Every elementwise primitive, on every dtype and instruction set, against ir::EvaluateElement.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iomanip>
#include <limits>
#include <optional>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "ir/dtype.h"
#include "ir/interpreter/element_ops.h"
#include "ir/op_kind.h"
#include "runtime/cpu/isa.h"
#include "tests/codegen/llvm/primitive_runner.h"

namespace tenuto::codegen {
namespace {

using ir::Bits;
using ir::DType;
using ir::OpKind;
using runtime::Isa;

constexpr int kMaxLanes = 64;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

Column EdgeValues(DType dtype) {
  constexpr double kFloats[] = {0,
                                0.5,
                                1,
                                1.5,
                                2,
                                2.5,
                                3,
                                0.1,
                                0.49999997,
                                7,
                                88.5,
                                89.2,
                                103,
                                255.5,
                                256,
                                710,
                                65504,
                                65520,
                                0x1p23 - 0.5,
                                0x1p31,
                                0x1.8p31,
                                0x1p32 + 1024,
                                0x1p52 - 0.5,
                                0x1p63,
                                1e20,
                                3.4e38,
                                1e200,
                                1.7e308,
                                0x1p-14,
                                0x1p-24,
                                0x1.8p-24,
                                0x1p-126,
                                0x1p-149,
                                0x1p-1022,
                                0x1p-1074,
                                kInfinity,
                                std::numeric_limits<double>::quiet_NaN()};
  constexpr int64_t kIntegers[] = {0,
                                   1,
                                   2,
                                   3,
                                   7,
                                   8,
                                   15,
                                   16,
                                   31,
                                   32,
                                   63,
                                   64,
                                   127,
                                   128,
                                   255,
                                   2049,
                                   32767,
                                   32768,
                                   65537,
                                   16777217,
                                   INT32_MAX,
                                   1LL << 31,
                                   (1LL << 53) + 1,
                                   INT64_MAX};
  Column values;
  if (ir::IsFloat(dtype)) {
    for (const double x : kFloats)
      values.insert(values.end(), {ir::FromDouble(x, dtype), ir::FromDouble(-x, dtype)});
  } else {
    for (const int64_t x : kIntegers)
      values.insert(values.end(), {ir::FromInt(x, dtype), ir::FromInt(~x, dtype)});
  }
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

// Any bits at all, or a number of ordinary size.
Bits RandomValue(DType dtype, bool ordinary, std::mt19937_64& random) {
  if (dtype == kBool) return random() % 2;
  if (!ordinary) return random() >> (64 - (8 * ir::ByteSize(dtype)));
  return ir::FromDouble(
      std::ldexp(std::normal_distribution()(random), static_cast<int>(random() % 8) - 2), dtype);
}

// All pairs of edge values for the first two operands, and then seeded values.
std::vector<Column> MakeOperands(const Primitive& primitive) {
  std::mt19937_64 random(primitive.kind.index());
  const size_t arity = primitive.operands.size();
  std::vector<Column> edges(arity);
  std::ranges::transform(primitive.operands, edges.begin(), EdgeValues);
  const size_t pairs = edges[0].size() * (arity > 1 ? edges[1].size() : 1);
  std::vector<Column> columns(arity);
  for (size_t i = 0; i < arity; ++i) {
    for (size_t row = 0; row < pairs; ++row) {
      const size_t choices[] = {row, row / edges[0].size(), random()};
      columns[i].push_back(edges[i][choices[i] % edges[i].size()]);
    }
    for (int row = 0; row < 2048; ++row)
      columns[i].push_back(RandomValue(primitive.operands[i], row < 1024, random));
  }
  if (primitive.constant) std::ranges::fill(columns.back(), *primitive.constant);
  return columns;
}

bool IsCorrectlyRounded(const Primitive& primitive) {
  constexpr OpKind kExactThoughSlow[] = {aten::sqrt, aten::floor_divide, aten::remainder,
                                         aten::fmod};
  return !ir::IsFloat(primitive.result) || !primitive.kind.has(ir::kSlow) ||
         std::ranges::count(kExactThoughSlow, primitive.kind) > 0;
}

bool IsSameValue(Bits a, Bits b, DType dtype) {
  return a == b || (ir::IsFloat(dtype) && std::isnan(ir::ToDouble(a, dtype)) &&
                    std::isnan(ir::ToDouble(b, dtype)));
}

bool IsClose(Bits actual_bits, Bits expected_bits, const Primitive& primitive) {
  const DType dtype = primitive.result;
  const double actual = ir::ToDouble(actual_bits, dtype);
  const double expected = ir::ToDouble(expected_bits, dtype);
  if (!std::isfinite(expected) || (actual == 0 && expected == 0)) return false;
  // Eager's 1 / (1 + exp(-x)) gives zero where exp overflows.
  if (primitive.kind == aten::sigmoid && actual == 0) return expected < 0x1p-127;
  // These have zeros near which only the absolute error is small, in the oracle or in SLEEF.
  const bool absolute = primitive.kind == aten::lgamma || primitive.kind == prim::normal_from_bits;
  const double scale = absolute ? std::max(std::abs(expected), 4.0) : expected;
  return std::abs(actual - expected) <= (ir::IsHalf(dtype) ? 1 : 3) * Ulp(scale, dtype);
}

std::string Describe(Bits bits, DType dtype) {
  if (!ir::IsFloat(dtype)) return std::to_string(ir::ToInt(bits, dtype));
  return (std::ostringstream() << std::setprecision(17) << ir::ToDouble(bits, dtype)).str();
}

class ElementwiseTest : public testing::TestWithParam<Isa> {
 protected:
  // The scalar code must agree with the oracle, and vectors with the scalar code.
  void Check(const Primitive& primitive, const std::vector<Column>& operands, bool exact) {
    const DType from = primitive.operands.back();
    SCOPED_TRACE(testing::Message()
                 << primitive.kind.name() << " from " << from << " to " << primitive.result);
    const Column scalars = PrimitiveRunner(primitive, GetParam(), 1).Run(operands);
    const int usual_lanes = runtime::VectorBytes(GetParam()) / 4;
    const Column usual = PrimitiveRunner(primitive, GetParam(), usual_lanes).Run(operands);
    const int other_lanes = OtherLanes(from);
    const Column other = PrimitiveRunner(primitive, GetParam(), other_lanes).Run(operands);

    int faults = 0;
    for (size_t row = 0; row < scalars.size() && faults < 3; ++row) {
      Column arguments;
      for (const Column& column : operands) arguments.push_back(column[row]);
      const std::optional<Bits> expected =
          ir::EvaluateElement(primitive.kind, from, primitive.result, arguments);
      if (!expected) continue;
      const DType dtype = primitive.result;
      const bool right = IsSameValue(scalars[row], *expected, dtype) ||
                         (!exact && IsClose(scalars[row], *expected, primitive));
      if (right && IsSameValue(usual[row], scalars[row], dtype) &&
          IsSameValue(other[row], scalars[row], dtype))
        continue;
      ++faults;
      testing::Message message;
      for (size_t i = 0; i < arguments.size(); ++i)
        message << Describe(arguments[i], primitive.operands[i]) << ' ';
      ADD_FAILURE() << message << "should give " << Describe(*expected, dtype)
                    << ", but a scalar gives " << Describe(scalars[row], dtype) << ", "
                    << usual_lanes << " lanes " << Describe(usual[row], dtype) << " and "
                    << other_lanes << " lanes " << Describe(other[row], dtype);
    }
  }

  void Check(const Primitive& primitive) {
    Check(primitive, MakeOperands(primitive), IsCorrectlyRounded(primitive));
  }

 private:
  // Whole registers of the narrow integers. Otherwise two lanes, or half or twice the usual.
  int OtherLanes(DType dtype) {
    const int bytes = runtime::VectorBytes(GetParam());
    if (!ir::IsFloat(dtype) && ir::ByteSize(dtype) < 4) return bytes / ir::ByteSize(dtype);
    const int choices[] = {2, bytes / 8, bytes / 2};
    return choices[random_() % 3];
  }

  std::mt19937_64 random_{1};
};

TEST_P(ElementwiseTest, EveryPrimitiveMatchesTheOracle) {
  constexpr OpKind kTestedBelow[] = {aten::to, prim::pow_scalar, prim::normal_from_bits};
  for (size_t index = 0; index < std::size(ir::kPrimitives); ++index) {
    const OpKind kind = static_cast<OpKind::Id>(index);
    if (!kind.is(ir::OpClass::kElementwise) || kind.has(ir::kAlias)) continue;
    if (std::ranges::count(kTestedBelow, kind) > 0) continue;
    for (const DType dtype : ir::kAllDTypes) {
      if (!kind.info().Accepts(dtype)) continue;
      std::vector<DType> operands(kind.info().tensor_operands, dtype);
      if (kind == aten::where) operands[0] = kBool;
      Check({kind, operands, kind.has(ir::kCompares) ? kBool : dtype});
      if (kind.has(ir::kAlpha)) Check({kind, {dtype, dtype, dtype}, dtype});
    }
  }
}

TEST_P(ElementwiseTest, EveryCastMatchesTheOracle) {
  for (const DType from : ir::kAllDTypes) {
    for (const DType to : ir::kAllDTypes) Check({aten::to, {from}, to});
  }
}

TEST_P(ElementwiseTest, HalfTypesDecodeEveryValueAndRoundEveryTie) {
  for (const DType half : {kFloat16, kBFloat16}) {
    Column all;
    Column near_ties;
    for (Bits bits = 0; bits < 0xffff; ++bits) {
      all.push_back(bits);
      const double tie = (ir::ToDouble(bits, half) + ir::ToDouble(bits + 1, half)) / 2;
      const Bits tie_bits = ir::FromDouble(tie, kFloat32);
      near_ties.insert(near_ties.end(), {tie_bits - 1, tie_bits, (tie_bits + 1) & 0xffffffff});
    }
    Check({aten::to, {half}, kFloat32}, {all}, true);
    Check({aten::to, {kFloat32}, half}, {near_ties}, true);
  }
}

TEST_P(ElementwiseTest, AnAngleIsNotAffectedByItsNeighbours) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> exponent(-8, 52);
  for (const DType dtype : {kFloat32, kFloat64}) {
    Column angles(40000);
    for (Bits& angle : angles) angle = ir::FromDouble(std::exp2(exponent(random)), dtype);
    for (const OpKind kind : {aten::sin, aten::cos, aten::tan}) {
      Check({kind, {dtype}, dtype}, {angles}, false);
    }
  }
}

// Here a rounded quotient is most likely to land on the wrong side of an integer.
TEST_P(ElementwiseTest, DividesNearMultiples) {
  std::mt19937_64 random(1);
  for (const DType dtype : {kInt16, kInt32, kFloat32, kFloat64}) {
    std::vector<Column> operands(2);
    for (int row = 0; row < 20000; ++row) {
      const Bits divisor = RandomValue(dtype, true, random);
      const auto multiple =
          static_cast<double>(random() >> (dtype == kFloat64 ? 12 : 41) >> (row / 1000));
      const Bits product = ir::FromDouble(ir::ToDouble(divisor, dtype) * multiple, dtype);
      operands[0].push_back(product == 0 ? product : product - (random() % 2));
      operands[1].push_back(divisor);
    }
    for (const OpKind kind : {aten::fmod, aten::floor_divide}) {
      Check({kind, {dtype, dtype}, dtype}, operands, true);
    }
  }
}

TEST_P(ElementwiseTest, DividesByConstants) {
  for (const DType dtype : {kUInt8, kInt16, kInt32, kInt64}) {
    for (const int64_t divisor : {-1, 0, 7, -8}) {
      Check({aten::floor_divide, {dtype, dtype}, dtype, ir::FromInt(divisor, dtype)});
    }
  }
}

TEST_P(ElementwiseTest, PowWithAScalarPicksEagersSpecialExponents) {
  constexpr double kSpecial[] = {2, 3, 0.5, -0.5, -1, -2, 1, 0};
  for (const DType dtype : {kFloat16, kBFloat16, kFloat32, kFloat64}) {
    const Primitive at_launch = {prim::pow_scalar, {dtype, dtype}, dtype};
    Column bases = MakeOperands({aten::neg, {dtype}, dtype})[0];
    bases.resize(bases.size() / kMaxLanes * kMaxLanes);
    const auto operands_for = [&](const auto& exponents) {
      std::vector<Column> operands(2);
      for (const double exponent : exponents) {
        operands[0].insert(operands[0].end(), bases.begin(), bases.end());
        operands[1].resize(operands[0].size(), ir::FromDouble(exponent, dtype));
      }
      return operands;
    };
    Check(at_launch, operands_for(kSpecial), true);
    Check(at_launch, operands_for(std::vector{2.5, -3.0, kInfinity}), false);
    const Primitive cube = {prim::pow_scalar, {dtype, dtype}, dtype, ir::FromDouble(3, dtype)};
    Check(cube, operands_for(std::vector{3.0}), true);
  }
}

TEST_P(ElementwiseTest, NormalsMatchTheOracleAndEveryOtherIsa) {
  for (const DType dtype : {kFloat32, kFloat64}) {
    const Primitive normal = {prim::normal_from_bits, {kInt64}, dtype};
    const std::vector<Column> words = MakeOperands(normal);
    Check(normal, words, false);
    EXPECT_TRUE(PrimitiveRunner(normal, GetParam(), 8).Run(words) ==
                PrimitiveRunner(normal, Isa::kSse2, 1).Run(words));
  }
}

// The known answers published with Random123.
TEST_P(ElementwiseTest, RandomBitsAreThreefry) {
  const PrimitiveRunner runner({prim::random_bits, {kInt64, kInt64}, kInt64}, GetParam(), 4);
  const Column counters = {0, 0xffffffffffffffff, 0x85a308d3243f6a88};
  const Column keys = {0, 0xffffffffffffffff, 0x0370734413198a2e};
  EXPECT_EQ(runner.Run({counters, keys}),
            (Column{0x99ba4efe6b200159, 0xbb002be71cb996fc, 0x483df7a0c4923a9c}));
}

INSTANTIATE_TEST_SUITE_P(EachIsa, ElementwiseTest, testing::ValuesIn(runtime::SupportedIsas()),
                         [](const auto& info) { return std::string(Name(info.param)); });

}  // namespace
}  // namespace tenuto::codegen
