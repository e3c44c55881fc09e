#include "ir/interpreter/interpreter.h"

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tests/ir/graphs.h"

namespace tenuto::ir {
namespace {

// Runs one node. It may use the inputs below, and %n0, %m1 and so on for the integers 0 and -1.
std::string RunNode(std::string_view node) {
  std::string body = R"(
    %x = prim::input() {0} : f32[2, 3]
    %column = prim::input() {1} : f32[2, 1]
    %odd = prim::input() {2} : f32[5]
    %empty = prim::input() {3} : i8[0, 2]
    %mask = prim::input() {4} : bool[2, 2]
    %at = prim::input() {5} : i64[2, 1]
    %zeros = prim::input() {6} : i64[2, 1]
    %large = prim::input() {7} : f32[3]
    %half = prim::scalar() {0} : f32[] = 0.5
    %max = prim::integer() : size = 9223372036854775807
  )";
  for (int i = 0; i < 7; ++i) {
    absl::StrAppend(&body, "%n", i, " = prim::integer() : size = ", i, "\n");
    absl::StrAppend(&body, "%m", i, " = prim::integer() : size = ", -i, "\n");
  }
  const Array inputs[] = {
      ArrayOf(kFloat32, {2, 3}, {1, 2, 3, 4, 5, 6}),
      ArrayOf(kFloat32, {2, 1}, {10, 20}),
      ArrayOf(kFloat32, {5}, {2, NAN, -1, 2, 7}),
      ArrayOf(kInt8, {0, 2}, {}),
      ArrayOf(kBool, {2, 2}, {0, 1, 1, 1}),
      ArrayOf(kInt64, {2, 1}, {2, -3}),
      ArrayOf(kInt64, {2, 1}, {0, 0}),
      ArrayOf(kFloat32, {3}, {1e10, 1, -1e10}),
  };
  return Show(Interpret(RecordedGraph(absl::StrCat(body, "%y = ", node, "\nreturn %y")), inputs));
}

struct Case {
  const char* op;
  const char* type;
  const char* elements;
};

void ExpectAll(const std::vector<Case>& cases) {
  for (const auto& [op, type, elements] : cases) {
    EXPECT_EQ(RunNode(absl::StrCat(op, " : ", type)),
              absl::StrCat(type, *elements == '\0' ? "" : " ", elements))
        << op;
  }
}

TEST(InterpreterTest, LeavesAndSizes) {
  ExpectAll({{"prim::iota(%n2, %n2)", "i64[2, 2]", "0 1 2 3"},
             {"prim::size_to_tensor(%m3)", "i64[]", "-3"}});
  EXPECT_EQ(RunNode("aten::size(%x) {1} : size = 3"), "i64[] 3");
  EXPECT_EQ(RunNode("aten::size_div(%m5, %n2) : size = -3"), "i64[] -3");
}

TEST(InterpreterTest, ElementwiseOpsBroadcast) {
  ExpectAll({{"aten::add(%x, %column, %half)", "f32[2, 3]", "6 7 8 14 15 16"},
             {"aten::where(%mask, %column, %half)", "f32[2, 2]", "0.5 10 20 20"},
             {"aten::to(%at)", "u8[2, 1]", "2 253"},
             {"aten::floor_divide(%empty, %empty)", "i8[0, 2]", ""}});
}

TEST(InterpreterTest, Views) {
  ExpectAll({
      {"aten::reshape(%x, %n2) {0}", "f32[3, 2]", "1 2 3 4 5 6"},
      {"aten::expand(%column, %n2, %n2, %n2)", "f32[2, 2, 2]", "10 10 20 20 10 10 20 20"},
      {"aten::permute(%x) {1, 0}", "f32[3, 2]", "1 4 2 5 3 6"},
      {"aten::unsqueeze(%column) {0}", "f32[1, 2, 1]", "10 20"},
      {"aten::squeeze(%column) {1}", "f32[2]", "10 20"},
      {"aten::narrow(%x, %m2, %n2) {1}", "f32[2, 2]", "2 3 5 6"},
      {"aten::slice(%x, %m6, %max, %n2) {1}", "f32[2, 2]", "1 3 4 6"},
      {"aten::slice(%x, %n1, %max, %max) {0}", "f32[1, 3]", "4 5 6"},
      {"aten::slice(%x, %n2, %n1, %n1) {1}", "f32[2, 0]", ""},
      {"aten::select(%x, %m1) {1}", "f32[2]", "3 6"},
      {"aten::flip(%x) {1}", "f32[2, 3]", "3 2 1 6 5 4"},
      {"aten::unfold(%x, %n2, %n1) {1}", "f32[2, 2, 2]", "1 2 2 3 4 5 5 6"},
      {"aten::as_strided(%x, %n2, %n2, %n1, %n3, %n1)", "f32[2, 2]", "2 5 3 6"},
      {"prim::require(%column, %n1, %n1)", "f32[2, 1]", "10 20"},
      {"prim::view(%x) [i0 % 2, 2 - i0 / 2]", "f32[4]", "3 6 2 5"},
  });
}

TEST(InterpreterTest, ReductionsAndScans) {
  ExpectAll({
      {"aten::sum(%x) {0, 0}", "f32[3]", "5 7 9"},
      {"aten::sum(%large) {0, 0}", "f32[]", "1"},
      {"aten::prod(%x) {1, 1}", "f32[2, 1]", "6 120"},
      {"aten::prod(%empty) {0, 0}", "i8[2]", "1 1"},
      {"aten::amax(%x) {0, 0, 1}", "f32[]", "6"},
      {"aten::amin(%odd) {0, 0}", "f32[]", "nan"},
      {"aten::amax(%empty) {2, 0}", "i8[1, 2]", "-128 -128"},
      {"aten::any(%mask) {0, 0}", "bool[2]", "1 1"},
      {"aten::all(%mask) {0, 1}", "bool[2]", "0 1"},
      {"aten::cumsum(%x) {0}", "f32[2, 3]", "1 2 3 5 7 9"},
      {"aten::cumsum(%large) {0}", "f32[3]", "1e+10 1e+10 1"},
      {"aten::cumprod(%x) {1}", "f32[2, 3]", "1 2 6 4 20 120"},
      {"aten::cumsum(%empty) {1}", "i8[0, 2]", ""},
  });
}

TEST(InterpreterTest, OpsThatMoveElements) {
  ExpectAll({
      {"aten::cat(%column, %x) {1}", "f32[2, 4]", "10 1 2 3 20 4 5 6"},
      {"aten::constant_pad_nd(%x, %half, %m2, %n1) {1}", "f32[2, 2]", "3 0.5 6 0.5"},
      {"prim::gather(%x, %at) {1, 0, -1}", "f32[2, 1]", "3 4"},
      {"prim::scatter(%x, %column, %at) {1, 0, 0, -1}", "f32[2, 3]", "1 2 10 20 5 6"},
      {"prim::scatter(%x, %column, %zeros) {0, 0, -1, 1}", "f32[2, 3]", "20 2 3 4 5 6"},
      {"prim::scatter(%x, %column, %zeros) {0, 1, -1, 1}", "f32[2, 3]", "31 2 3 4 5 6"},
      {"prim::scatter(%x, %column, %zeros) {0, 4, -1, 1}", "f32[2, 3]", "1 2 3 4 5 6"},
      {"prim::argsort(%odd, %n5) {0}", "i64[5]", "2 0 3 4 1"},
      {"prim::argsort(%odd, %n4) {1}", "i64[4]", "1 4 0 3"},
      {"aten::nonzero(%mask)", "i64[3, 2]", "0 1 1 0 1 1"},
  });
}

TEST(InterpreterTest, MatmulBroadcastsAndAssignWritesThroughAView) {
  const Graph graph = RecordedGraph(R"(
    %a = prim::input() {0} : f32[2, 1, 2]
    %b = prim::input() {1} : f32[1, 2, 2]
    %product = aten::matmul(%a, %b) : f32[2, 1, 2]
    %positions = prim::input() {2} : i64[2]
    %nine = prim::constant() : f32[] = 9
    %written = prim::assign(%product, %positions, %nine) : f32[2, 1, 2]
    return %product, %written)");
  const Array inputs[] = {ArrayOf(kFloat32, {2, 1, 2}, {1, 2, 3, 4}),
                          ArrayOf(kFloat32, {1, 2, 2}, {5, 6, 7, 8}), ArrayOf(kInt64, {2}, {3, 0})};
  EXPECT_EQ(Show(Interpret(graph, inputs)), "f32[2, 1, 2] 19 22 43 50 | f32[2, 1, 2] 9 22 43 9");
}

TEST(InterpreterTest, ErrorsNameTheOrigin) {
  EXPECT_THAT(
      [] { RunNode("prim::gather(%x, %at) {0, 0, -1} : f32[2, 1] from aten::embedding"); },
      FailsWith<IndexError>("embedding: index -3 is out of bounds for dimension 1 with size 3"));
  EXPECT_THAT(
      [] { RunNode("prim::gather(%x, %at) {1, -1, 1} : f32[2, 1]"); },
      FailsWith<IndexError>("gather: index 2 is out of bounds for dimension 0 with size 2"));
  EXPECT_THAT([] { RunNode("aten::floor_divide(%at, %zeros) : i64[2, 1] from aten::div"); },
              FailsWith<ZeroDivisionError>("div: integer division by zero"));
  EXPECT_THAT([] { RunNode("prim::view(%x) [i0, 0] : f32[3]"); },
              FailsWith("reads at 2 in a size of 2"));
}

TEST(InterpreterTest, AViewThatClaimsToBeOneToOneMustBe) {
  EXPECT_EQ(RunNode("prim::view(%column) {1} [1 - i0, 0] : f32[2]"), "f32[2] 20 10");
  EXPECT_THAT([] { RunNode("prim::view(%column) {1} [0, 0] : f32[2]"); }, FailsWith("one to one"));
  EXPECT_THAT([] { RunNode("prim::view(%x) {1} [i0, 0] : f32[2]"); }, FailsWith("one to one"));
}

TEST(InterpreterTest, ARecordedGraphFindsItsCounts) {
  const Graph graph = RecordedGraph(R"(
    %mask = prim::input() {0} : bool[3]
    %hits = aten::nonzero(%mask) : i64[u7, 1]
    %count = aten::size(%hits) {0} : size = u7
    %one = prim::integer() : size = 1
    %rest = aten::size_sub(%count, %one) : size = u7 - 1
    %tail = aten::narrow(%hits, %one, %rest) {0} : i64[u7 - 1, 1]
    return %tail)");
  const auto run = [&](const std::vector<double>& mask) {
    return Show(Interpret(graph, {{ArrayOf(kBool, {3}, mask)}}));
  };
  EXPECT_EQ(run({1, 0, 1}), "i64[1, 1] 2");
  EXPECT_EQ(run({0, 1, 0}), "i64[0, 1]");
  EXPECT_THAT([&] { run({0, 0, 0}); }, FailsWith("narrow: the start 1 is past the size 0"));
}

TEST(InterpreterTest, ACanonicalGraphRunsAtAnySize) {
  const Graph graph = CanonicalGraph(R"(
    %mask = prim::input() {0} : bool[s0]
    %hits = aten::nonzero(%mask) : i64[u0, 1]
    %last = prim::view(%hits) [u0 - 1 - i0, 0] : i64[u1]
    %scale = prim::scalar() {0} : i64[]
    %scaled = aten::mul(%last, %scale) : i64[u1]
    define u1 = min(u0, n1)
    check at_most(1, u0) "$1 is too few" from aten::topk
    return %scaled)");
  const auto run = [&](const std::vector<double>& mask, int64_t size) {
    return Show(Interpret(graph, {{ArrayOf(kBool, {std::ssize(mask)}, mask)}}, {{Bits{10}}},
                          {{Expr::Size(0), size}, {Expr::Integer(1), 2}}));
  };
  EXPECT_EQ(run({1, 1, 0, 1}, 4), "i64[2] 30 10");
  EXPECT_EQ(run({0, 1}, 2), "i64[1] 10");
  EXPECT_THAT([&] { run({}, 0); }, FailsWith("topk: 0 is too few"));
  EXPECT_THAT([&] { run({1}, 2); }, FailsWith("expected bool[2], but the input is bool[1]"));
  EXPECT_THAT([&] { Interpret(graph, {}, {}, {}); }, FailsWith("s0 has no value"));
}

}  // namespace
}  // namespace tenuto::ir
