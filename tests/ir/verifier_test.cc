#include "ir/verifier.h"

#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tests/ir/graphs.h"

namespace tenuto::ir {
namespace {

// Parsing verifies.
Graph WithNode(std::string_view node) {
  return RecordedGraph(absl::StrCat(R"(
    %x = prim::input() {0} : f32[2, 3]
    %i = prim::input() {1} : i64[2, 3]
    %b = prim::input() {2} : bool[s0]
    %n = prim::integer() : size = 2
    %result = )",
                                    node, "\nreturn %result"));
}

TEST(VerifierTest, RefusesEachKindOfFault) {
  constexpr std::pair<const char*, const char*> kFaults[] = {
      {"aten::add(%x) : f32[2, 3]", "expected 2 tensor operands, not 1"},
      {"aten::mul(%x, %x, %x) : f32[2, 3]", "expected 2 tensor operands, not 3"},
      {"aten::cat() {0} : f32[2]", "at least one tensor"},
      {"aten::select(%n, %x) {0} : f32[3]", "a tensor operand follows a size"},
      {"aten::narrow(%x, %n) {0} : f32[2, 3]", "expected 2 size operands, not 1"},
      {"aten::size_add(%n) : size = 2", "expected 2 size operands, not 1"},
      {"aten::neg(%x) {0} : f32[2, 3]", "expected 0 attributes"},
      {"aten::size(%x) {0} : i64[]", "gives a size, not a tensor"},
      {"aten::add(%x, %i) : f32[2, 3]", "operand 1 is int64, not float32"},
      {"aten::where(%x, %x, %x) : f32[2, 3]", "operand 0 is float32, not bool"},
      {"aten::exp(%i) : i64[2, 3]", "does not take int64"},
      {"aten::lt(%x, %x) : f32[2, 3]", "the result is bool, not float32"},
      {"prim::normal_from_bits(%i) : f16[2, 3]", "the result is float32"},
      {"prim::pow_scalar(%x, %x) : f32[2, 3]", "zero-dimensional"},
      {"aten::cumsum(%x) {2} : f32[2, 3]", "attribute 0 is 2"},
      {"aten::squeeze(%x) {-1} : f32[2]", "attribute 0 is -1"},
      {"aten::sum(%x) : f32[]", "attribute 0 is missing"},
      {"aten::sum(%x) {2, 0} : f32[1, 3]", "attribute 0 is 2"},
      {"aten::sum(%x) {0, 1, 0} : f32[]", "must ascend"},
      {"aten::permute(%x) {1, 1} : f32[3, 3]", "named twice"},
      {"aten::expand(%x, %n) : f32[2]", "at least 2 size operands"},
      {"aten::cat(%i, %b) {0} : i64[4, 3]", "must have one rank"},
      {"prim::gather(%x, %i) {0, -1, -1} : f32[2, 3]", "2 dimensions are indexed, by 1"},
      {"prim::gather(%x, %i) {0, -1, 2} : f32[2, 3]", "attribute 2 is 2"},
      {"prim::scatter(%x, %x, %i) {0, 5, -1, 1} : f32[2, 3]", "attribute 1 is 5"},
      {"prim::view(%b) {2} [i0] : bool[s0]", "must be 1"},
      {"prim::view(%x) [i0] : f32[2]", "has 1 index expressions"},
      {"prim::view(%x) [i0 + 2, 0] : f32[2]", "is outside a size of 2"},
      {"aten::neg(%x) [i0] : f32[2, 3]", "only a view has an index"},
      {"aten::neg(%x) : f32[2, 3] = 1", "only a constant or a scalar"},
      {"aten::neg(%x) : f32[6]", "has rank 2, not 1"},
      {"aten::matmul(%x, %x) : f32[2, 3]", "3 columns meet 2 rows"},
      {"aten::size_mul(%n, %n) : size = 5", "a size is 4, not 5"},
      {"aten::bitwise_not(%b) : bool[s0 + 1]", "a size is s0, not s0 + 1"},
      {"aten::nonzero(%b) : i64[s0, 1]", "a count of its own"},
      {"prim::input() {3} : f32[-1]", "is negative"},
  };
  for (const auto& [node, cause] : kFaults) {
    EXPECT_THAT([&] { WithNode(node); }, FailsWith(cause)) << node;
  }
}

TEST(VerifierTest, AcceptsSizesThatMayBeEqual) {
  EXPECT_EQ(WithNode("aten::bitwise_not(%b) : bool[s1]").size(), 5);
}

TEST(VerifierTest, NamesTheNode) {
  Graph graph = WithNode("aten::neg(%x) : f32[2, 3]");
  graph.nodes[4].operands = {4};
  EXPECT_THAT([&] { Verify(graph); },
              FailsWith("invalid graph: %4 (aten::neg): the operand %4 is not an earlier node"));
  graph.nodes[4].kind = OpKind::Intern("aten::softmax");
  EXPECT_THAT([&] { Verify(graph); }, FailsWith("%4 (aten::softmax): the op is not a primitive"));
  graph.nodes.pop_back();
  EXPECT_THAT([&] { Verify(graph); }, FailsWith("output 0: there is no node %4"));
}

TEST(VerifierTest, AnIndexMustRunOverTheView) {
  Graph graph = WithNode("prim::view(%b) [i0] : bool[s0]");
  graph.nodes[4].index = {Expr::Index(0, Expr::Size(1))};
  EXPECT_THAT([&] { Verify(graph); }, FailsWith("i0 does not run over a dimension"));
}

TEST(VerifierTest, ACountComesAfterItsSource) {
  const auto too_early = [] {
    CanonicalGraph(R"(
      %0 = prim::input() {0} : bool[s0]
      %1 = prim::size_value() : size = u1
      %2 = aten::nonzero(%0) : i64[u0, 1]
      define u1 = u0 + 1
      return %1)");
  };
  EXPECT_THAT(too_early, FailsWith("a count that only %2 finds"));
  EXPECT_THAT([] { CanonicalGraph("\ndefine u0 = u1\ndefine u1 = 2\nreturn"); },
              FailsWith("u1 is used before its definition"));
  EXPECT_THAT([] { CanonicalGraph("\ndefine u0 = 1\ndefine u0 = 2\nreturn"); },
              FailsWith("u0 already has a value"));
}

}  // namespace
}  // namespace tenuto::ir
