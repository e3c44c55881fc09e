#include "ir/shapes/shape_inference.h"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "tests/ir/graphs.h"

namespace tenuto::ir {
namespace {

Type Tensor(Dims dims) { return {.dims = std::move(dims)}; }
Type Size(const Expr& value) { return {.is_size = true, .size = value}; }

// The dimensions, and for a view also where it reads.
std::string Infer(OpKind kind, const std::vector<Type>& types,
                  const std::vector<int32_t>& words = {}) {
  const Attrs attrs = Attrs::FromWords(words);
  std::vector<const Type*> operands;
  operands.reserve(types.size());
  for (const Type& type : types) operands.push_back(&type);
  ShapeContext context(kind);
  Type result;
  InferShape(kind, operands, attrs, context, result);
  std::string text = absl::StrJoin(result.dims, ", ");
  if (!kind.is(OpClass::kView)) return text;
  return text + " at " +
         absl::StrJoin(ViewIndex(kind, operands, attrs, result.dims, context), ", ");
}

TEST(ShapeInferenceTest, Broadcasts) {
  EXPECT_EQ(Infer(aten::add, {Tensor({4, 1}), Tensor({2, 1, 3})}), "2, 4, 3");
  EXPECT_EQ(Infer(aten::add, {Tensor({1}), Tensor({0})}), "0");
  EXPECT_EQ(Infer(aten::matmul, {Tensor({1, 2, 3}), Tensor({7, 3, 5})}), "7, 2, 5");
}

TEST(ShapeInferenceTest, KeepsSymbols) {
  const Expr a = Expr::Size(0);
  const Expr b = Expr::Size(1);
  EXPECT_EQ(Infer(aten::cat, {Tensor({a, 4}), Tensor({b, 4})}, {0}), "s0 + s1, 4");
  EXPECT_EQ(Infer(aten::sum, {Tensor({a, b})}, {1, 0}), "1, s1");
  EXPECT_EQ(Infer(aten::reshape, {Tensor({a, b, 4}), Size(4 * b)}, {0}),
            "s0, 4*s1 at i0, i1 / 4, i1 % 4");
  EXPECT_EQ(Infer(aten::slice, {Tensor({a}), Size(0), Size(INT64_MAX), Size(1)}, {0}), "s0 at i0");
  EXPECT_EQ(Infer(aten::select, {Tensor({a, b}), Size(-1)}, {0}), "s1 at s0 - 1, i0");
  EXPECT_EQ(Infer(aten::flip, {Tensor({a})}, {0}), "s0 at s0 - i0 - 1");
}

TEST(ShapeInferenceTest, SlicesAsPythonDoes) {
  const auto slice = [](int64_t start, int64_t end, int64_t step) {
    return Infer(aten::slice, {Tensor({10}), Size(start), Size(end), Size(step)}, {0});
  };
  EXPECT_EQ(slice(1, 8, 3), "3 at 3*i0 + 1");
  EXPECT_EQ(slice(-3, 99, 1), "3 at i0 + 7");
  EXPECT_EQ(slice(INT64_MIN, -8, 1), "2 at i0");
  EXPECT_EQ(slice(4, INT64_MAX, INT64_MAX), "1 at 4");
  EXPECT_EQ(slice(5, 2, 1), "0 at i0 + 5");
}

TEST(ShapeInferenceTest, ErrorsNameTheOpAndTheSizes) {
  struct Case {
    OpKind kind;
    std::vector<Type> operands;
    std::vector<int32_t> attrs;
    const char* message;
  };
  constexpr int64_t kHuge = int64_t{1} << 40;
  const Case cases[] = {
      {aten::add, {Tensor({2}), Tensor({3})}, {}, "add: the sizes 2 and 3 must match"},
      {aten::reshape, {Tensor({6}), Size(4)}, {0}, "reshape: the shape is invalid"},
      {aten::reshape, {Tensor({0}), Size(0)}, {0}, "reshape: the size -1 is ambiguous"},
      {aten::expand, {Tensor({2}), Size(3)}, {}, "expand: a size of 2 cannot expand to 3"},
      {aten::narrow, {Tensor({5}), Size(3), Size(3)}, {0}, "narrow: the length 3 exceeds"},
      {aten::select, {Tensor({5}), Size(-6)}, {0}, "select: index -6 is out of range"},
      {aten::amax, {Tensor({0})}, {0, 0}, "amax: cannot reduce over a dimension of size 0"},
      {prim::iota, {Size(-1)}, {}, "iota: the size -1 is negative"},
      {prim::iota, {Size(kHuge), Size(kHuge)}, {}, "overflows"},
      {aten::size_mul, {Size(kHuge), Size(kHuge)}, {}, "size_mul: "},
      {aten::size_mod, {Size(1), Size(0)}, {}, "size_mod: a size is divided by zero"},
  };
  for (const Case& each : cases) {
    EXPECT_THAT([&] { Infer(each.kind, each.operands, each.attrs); }, FailsWith(each.message));
  }
}

}  // namespace
}  // namespace tenuto::ir
