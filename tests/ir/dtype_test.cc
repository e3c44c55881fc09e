// The tables are PyTorch 2.14's answers, with rows and columns in the order of kAllDTypes.

#include "ir/dtype.h"

#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "gtest/gtest.h"

namespace tenuto::ir {
namespace {

// torch.promote_types
constexpr std::string_view kSameRank[] = {
    "bool u8   i8   i16  i32  i64  f16  bf16 f32  f64",  //
    "u8   u8   i16  i16  i32  i64  f16  bf16 f32  f64",  //
    "i8   i16  i8   i16  i32  i64  f16  bf16 f32  f64",  //
    "i16  i16  i16  i16  i32  i64  f16  bf16 f32  f64",  //
    "i32  i32  i32  i32  i32  i64  f16  bf16 f32  f64",  //
    "i64  i64  i64  i64  i64  i64  f16  bf16 f32  f64",  //
    "f16  f16  f16  f16  f16  f16  f16  f32  f32  f64",  //
    "bf16 bf16 bf16 bf16 bf16 bf16 f32  bf16 f32  f64",  //
    "f32  f32  f32  f32  f32  f32  f32  f32  f32  f64",  //
    "f64  f64  f64  f64  f64  f64  f64  f64  f64  f64",
};

// torch.result_type of a vector (the row) and a zero-dimensional tensor (the column)
constexpr std::string_view kWithZeroDim[] = {
    "bool u8   i8   i16  i32  i64  f16  bf16 f32  f64",   //
    "u8   u8   u8   u8   u8   u8   f16  bf16 f32  f64",   //
    "i8   i8   i8   i8   i8   i8   f16  bf16 f32  f64",   //
    "i16  i16  i16  i16  i16  i16  f16  bf16 f32  f64",   //
    "i32  i32  i32  i32  i32  i32  f16  bf16 f32  f64",   //
    "i64  i64  i64  i64  i64  i64  f16  bf16 f32  f64",   //
    "f16  f16  f16  f16  f16  f16  f16  f16  f16  f16",   //
    "bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16",  //
    "f32  f32  f32  f32  f32  f32  f32  f32  f32  f32",   //
    "f64  f64  f64  f64  f64  f64  f64  f64  f64  f64",
};

// torch.result_type of a vector and True, 1 or 1.0
constexpr std::string_view kWithScalar[] = {
    "bool i64 f32", "u8 u8 f32",   "i8 i8 f32",      "i16 i16 f32", "i32 i32 f32",
    "i64 i64 f32",  "f16 f16 f16", "bf16 bf16 bf16", "f32 f32 f32", "f64 f64 f64",
};

void ExpectTable(std::span<const std::string_view> table, std::span<const DType> columns,
                 Promotion::Rank column_rank) {
  for (const DType row : kAllDTypes) {
    std::vector<std::string_view> actual;
    for (const DType column : columns) {
      Promotion promotion;
      promotion.Add(column_rank, column);
      promotion.Add(Promotion::kDimensioned, row);
      actual.push_back(ShortName(promotion.Result()));
    }
    const std::vector<std::string_view> expected =
        absl::StrSplit(table[static_cast<int>(row)], ' ', absl::SkipEmpty());
    EXPECT_EQ(actual, expected) << row;
  }
}

TEST(PromotionTest, OfOneRank) { ExpectTable(kSameRank, kAllDTypes, Promotion::kDimensioned); }

TEST(PromotionTest, WithAZeroDimensionalTensor) {
  ExpectTable(kWithZeroDim, kAllDTypes, Promotion::kZeroDim);
}

TEST(PromotionTest, WithAScalar) {
  constexpr DType kScalars[] = {kBool, kInt64, kFloat64};
  ExpectTable(kWithScalar, kScalars, Promotion::kScalar);
}

TEST(CastTest, IntegersWrap) {
  EXPECT_EQ(FromInt(-1, kUInt8), 255);
  EXPECT_EQ(ToInt(FromInt(200, kInt8), kInt8), -56);
  EXPECT_EQ(ToInt(Cast(FromInt(-2, kInt8), kInt8, kInt64), kInt64), -2);
  EXPECT_EQ(FromInt(256, kBool), 1);
}

TEST(CastTest, FloatsTruncateAndSaturate) {
  EXPECT_EQ(ToInt(FromDouble(-2.9, kInt32), kInt32), -2);
  EXPECT_EQ(ToInt(FromDouble(1e30, kInt64), kInt64), INT64_MAX);
  EXPECT_EQ(ToInt(FromDouble(-1e30, kInt64), kInt64), INT64_MIN);
  EXPECT_EQ(FromDouble(NAN, kInt32), 0);
  EXPECT_EQ(FromDouble(NAN, kBool), 1);
  EXPECT_EQ(FromDouble(-0.0, kBool), 0);
}

TEST(CastTest, HalfTypesRoundTiesToEven) {
  EXPECT_EQ(ToDouble(FromInt(2049, kFloat16), kFloat16), 2048);
  EXPECT_EQ(ToDouble(FromInt(2051, kFloat16), kFloat16), 2052);
  EXPECT_EQ(ToDouble(FromInt(65520, kFloat16), kFloat16), INFINITY);
  EXPECT_EQ(ToDouble(FromInt(257, kBFloat16), kBFloat16), 256);
  EXPECT_EQ(ToDouble(FromInt(259, kBFloat16), kBFloat16), 260);
  EXPECT_TRUE(std::isnan(ToDouble(Cast(0x7f800001, kFloat32, kBFloat16), kBFloat16)));
}

}  // namespace
}  // namespace tenuto::ir
