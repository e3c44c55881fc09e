#include "ir/text/text.h"

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/ir/graphs.h"

namespace tenuto::ir {
namespace {

constexpr std::string_view kRecorded = R"(tenuto.ir 1 recorded
%0 = prim::input() {0} : f32[5, 4]
%1 = prim::scalar() {0} : f32[] = 0.1 from aten::add_
%2 = aten::add(%0, %1) : f32[5, 4]
%3 = aten::size(%2) {0} : size = 5
%4 = prim::integer() : size = -1 from none
%5 = aten::size_add(%3, %4) : size = 4 from "an odd name"
%6 = aten::amax(%2) {1, 1} : f32[5, 1] from aten::softmax
%7 = prim::constant() : bool[] = true
return %6, %5
)";

constexpr std::string_view kCanonical = R"(tenuto.ir 1 canonical
%0 = prim::input() {0} : bool[s0, s1]
%1 = prim::view(%0) [i0 / s1, i0 % s1] : bool[s0*s1]
%2 = aten::nonzero(%1) : i64[u0, 1]
%3 = prim::view(%2) [i0 + 1, 0] : i64[u1]
%4 = prim::scalar() {0} : i64[]
%5 = aten::floor_divide(%3, %4) : i64[u1] from aten::div
%6 = aten::remainder(%5, %4) : i64[u1]
%7 = prim::size_value() : size = n2 - 2*(u1 / 3)
define u1 = max(u0 - 1, 0)
check at_most(1, u0) "the \"start\" $0 is past # $1\n" from aten::narrow
return %6, %7
)";

TEST(TextTest, PrintsWhatItParsed) {
  EXPECT_EQ(Print(Parse(kRecorded)), kRecorded);
  EXPECT_EQ(Print(Parse(kCanonical)), kCanonical);
  EXPECT_EQ(Parse(Print(Graph())), Graph());
}

TEST(TextTest, ParsesEveryField) {
  const Graph recorded = Parse(kRecorded);
  EXPECT_EQ(recorded[1].bits, FromDouble(0.1, kFloat32));
  EXPECT_EQ(recorded[2].origin, aten::add);
  EXPECT_EQ(recorded[4].origin, OpKind());
  EXPECT_EQ(recorded[6], (Node{.kind = aten::amax,
                               .origin = OpKind::Intern("aten::softmax"),
                               .type = {.dtype = kFloat32, .dims = {5, 1}},
                               .operands = {2},
                               .attrs = Attrs::FromWords({1, 1})}));

  const Graph canonical = Parse(kCanonical);
  const Expr count = Expr::Count(0);
  EXPECT_EQ(canonical[2].origin, OpKind());
  EXPECT_EQ(canonical[3].index, (Dims{Expr::Index(0, Expr::Count(1)) + 1, 0}));
  EXPECT_EQ(canonical[6].origin, aten::remainder);
  EXPECT_EQ(canonical.definitions.at(0), (Definition{Expr::Count(1), Max(count - 1, 0)}));
  EXPECT_EQ(canonical.checks.at(0), (Check{Check::Kind::kAtMost, 1, count, aten::narrow,
                                           "the \"start\" $0 is past # $1\n"}));
}

Graph ConstantGraph(DType dtype, Bits bits) {
  return {.nodes = {{.kind = prim::constant, .type = {.dtype = dtype}, .bits = bits}}};
}

TEST(TextTest, ValuesAreReadable) {
  const auto shows = [](DType dtype, Bits bits, const char* text) {
    const Graph graph = ConstantGraph(dtype, bits);
    EXPECT_THAT(Print(graph), ::testing::HasSubstr(absl::StrCat("[] = ", text, "\n")));
    EXPECT_EQ(Parse(Print(graph)), graph);
  };
  shows(kFloat32, 0x80000000, "-0");
  shows(kFloat32, 0xff800000, "-inf");
  shows(kFloat32, 0x7fc00000, "nan");
  shows(kFloat32, 0xff800001, "nan(0xff800001)");
  shows(kFloat32, 1, "1e-45");
  shows(kFloat64, 1, "5e-324");
  shows(kFloat64, FromDouble(0.1, kFloat64), "0.1");
  shows(kInt8, 0xff, "-1");
  shows(kUInt8, 0xff, "255");
  shows(kInt64, Bits{1} << 63, "-9223372036854775808");
}

TEST(TextTest, RandomValuesRoundTrip) {
  std::mt19937_64 random(1);
  for (const DType dtype : kAllDTypes) {
    for (int trial = 0; trial < 2000; ++trial) {
      const Graph graph =
          ConstantGraph(dtype, random() >> (dtype == kBool ? 63 : 64 - (8 * ByteSize(dtype))));
      ASSERT_EQ(Parse(Print(graph)), graph) << Print(graph);
    }
  }
}

TEST(TextTest, LayoutChangesNothing) {
  const Graph expected = Parse(kRecorded);
  const auto with = [](std::string_view from, std::string_view to) {
    return Parse(absl::StrReplaceAll(kRecorded, {{from, to}}));
  };
  EXPECT_EQ(with("\n", "\r\n"), expected);
  EXPECT_EQ(with(", ", "\t,\t"), expected);
  EXPECT_EQ(with(" : ", ":"), expected);
  EXPECT_EQ(with("\n", "  # a comment\n\n\t"), expected);
  EXPECT_EQ(with("%2", "%sum"), expected);
  EXPECT_EQ(Parse(kRecorded.substr(0, kRecorded.size() - 1)), expected);
  EXPECT_EQ(Parse(absl::StrCat("\xef\xbb\xbf", kRecorded)), expected);
}

TEST(TextTest, ErrorsGiveTheLineAndColumn) {
  constexpr std::pair<const char*, const char*> kFaults[] = {
      {"%1 = aten::nope(%0) : f32[2]", "column 6: aten::nope is not a primitive"},
      {"%1 = aten::neg(%7) : f32[2]", "column 17: %7 is not an earlier node"},
      {"%0 = aten::neg(%0) : f32[2]", "column 2: %0 is defined twice"},
      {"%1 = aten::neg(%0 : f32[2]", "column 19: expected ',' or ')'"},
      {"%1 = aten::neg(%0) : f31[2]", "column 22: expected a dtype"},
      {"%1 = aten::neg(%0) : f32[2 + ]", "column 30: expected a number"},
      {"%1 = aten::neg(%0) : f32[2] x", "column 29: expected the end of the line"},
      {"%1 = aten::neg(%0) : f32[3]", "column 1: a size is 2, not 3"},
      {"%1 = prim::view(%0) [i1] : f32[2]", "column 22: there is no index i1"},
      {"%1 = prim::constant() : u8[] = 256", "column 32: the number is out of range"},
      {"%1 = prim::constant() : f16[] = 1e6", "column 33: the number is out of range"},
      {"%1 = prim::constant() : f32[] = nan(0x1)", "column 37: these are not the bits of a NaN"},
      {"%1 = prim::constant() : f32[]", "column 30: expected '=' and a value"},
      {"check equal(1, u0) \"open from a", "column 20: the string does not end"},
      {"define s0 = 1", "column 1: only a count can be defined"},
  };
  for (const auto& [line, message] : kFaults) {
    const std::string body = absl::StrCat("\n%0 = prim::input() {0} : f32[2]\n", line, "\nreturn");
    EXPECT_THAT([&] { RecordedGraph(body); }, FailsWith(absl::StrCat("line 3, ", message)));
  }
  EXPECT_THAT([] { Parse("tenuto.ir 2 recorded"); },
              FailsWith("line 1, column 11: only version 1"));
  EXPECT_THAT([] { Parse(""); }, FailsWith("line 1, column 1: the text ends without a return"));
  EXPECT_THAT([] { RecordedGraph("\nreturn\nreturn"); }, FailsWith("nothing may follow"));
}

TEST(TextTest, RefusesWhatIsPastItsLimits) {
  EXPECT_THAT([] { Parse(std::string(kMaxTextBytes + 1, ' ')); }, FailsWith("at most"));
  EXPECT_THAT([] { RecordedGraph("\ndefine u0 = " + std::string(100000, '(')); },
              FailsWith("nested too deeply"));
}

TEST(TextTest, DamagedTextIsRefusedOrRoundTrips) {
  std::mt19937_64 random(2);
  int accepted = 0;
  for (int trial = 0; trial < 6000; ++trial) {
    std::string text(trial % 2 == 0 ? kRecorded : kCanonical);
    const size_t at = random() % text.size();
    text.replace(at, random() % 3, text.substr(random() % text.size(), random() % 4));
    Graph graph;
    try {
      graph = Parse(text);
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), ::testing::StartsWith("line ")) << text;
      continue;
    }
    ++accepted;
    ASSERT_EQ(Parse(Print(graph)), graph) << text;
  }
  EXPECT_GT(accepted, 100);
}

TEST(TextTest, ALongChainRoundTrips) {
  Graph graph = ConstantGraph(kFloat32, 0);
  for (NodeId id = 0; id < 200000; ++id) {
    graph.Add({.kind = aten::neg, .type = {.dtype = kFloat32}, .operands = {id}});
  }
  EXPECT_TRUE(Parse(Print(graph)) == graph);
}

}  // namespace
}  // namespace tenuto::ir
