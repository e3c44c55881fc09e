#include "ir/passes/canonicalize.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/passes/resolve.h"
#include "ir/text/text.h"
#include "tests/ir/graphs.h"

namespace tenuto::ir {
namespace {

std::string Compiled(std::string_view recorded) {
  return Print(Canonicalize(Resolve(RecordedGraph(recorded)).graph).graph);
}

std::string Expected(std::string_view canonical) { return Print(CanonicalGraph(canonical)); }

std::string OfTwoVectors(std::string_view result) {
  return Compiled(absl::StrCat(R"(
    %a = prim::input() {0} : f32[3]
    %b = prim::input() {1} : f32[3]
    %alpha = prim::scalar() {0} : f32[] = 2
    %e = aten::exp(%a) : f32[3]
    %y = )",
                               result, "\nreturn %y"));
}

TEST(CanonicalizeTest, AliasesShareOneSpelling) {
  EXPECT_EQ(OfTwoVectors("aten::rsub(%e, %b, %alpha) : f32[3]"),
            OfTwoVectors("aten::sub(%b, %e, %alpha) : f32[3]"));
  EXPECT_EQ(OfTwoVectors("aten::gt(%e, %b) : bool[3]"), OfTwoVectors("aten::lt(%b, %e) : bool[3]"));
  EXPECT_NE(OfTwoVectors("aten::rsub(%e, %b) : f32[3]"),
            OfTwoVectors("aten::sub(%e, %b) : f32[3]"));
}

TEST(CanonicalizeTest, OperandsCommuteOnlyWithoutAlpha) {
  EXPECT_EQ(OfTwoVectors("aten::add(%e, %b) : f32[3]"), OfTwoVectors("aten::add(%b, %e) : f32[3]"));
  EXPECT_NE(OfTwoVectors("aten::add(%e, %b, %alpha) : f32[3]"),
            OfTwoVectors("aten::add(%b, %e, %alpha) : f32[3]"));
}

TEST(CanonicalizeTest, MergesFoldsAndDropsDeadCode) {
  EXPECT_EQ(Compiled(R"(
    %unused = prim::input() {0} : i64[7]
    %x = prim::input() {1} : f32[3]
    %same = aten::to(%x) : f32[3]
    %two = prim::constant() : f32[] = 2
    %four = aten::mul(%two, %two) : f32[]
    %p = aten::div(%x, %four) : f32[3]
    %q = aten::div(%same, %four) : f32[3]
    %y = aten::sub(%p, %q) : f32[3]
    return %y)"),
            Expected(R"(
    %x = prim::input() {0} : f32[s0]
    %four = prim::constant() : f32[] = 4
    %p = aten::div(%x, %four) : f32[s0]
    %y = aten::sub(%p, %p) : f32[s0]
    return %y)"));
}

TEST(CanonicalizeTest, LeavesADivisionByZeroToTheRun) {
  EXPECT_THAT(Compiled(R"(
    %zero = prim::constant() : i32[] = 0
    %y = aten::remainder(%zero, %zero) : i32[]
    return %y)"),
              ::testing::HasSubstr("aten::remainder(%0, %0)"));
}

TEST(CanonicalizeTest, BroadcastingBecomesAView) {
  EXPECT_EQ(Compiled(R"(
    %x = prim::input() {0} : f32[5, 4]
    %bias = prim::input() {1} : f32[4]
    %y = aten::sub(%x, %bias) : f32[5, 4]
    return %y)"),
            Expected(R"(
    %x = prim::input() {0} : f32[s0, s1]
    %bias = prim::input() {1} : f32[s1]
    %rows = prim::view(%bias) [i1] : f32[s0, s1]
    %y = aten::sub(%x, %rows) : f32[s0, s1]
    return %y)"));
}

TEST(CanonicalizeTest, AReshapeAndItsInverseVanish) {
  EXPECT_EQ(Compiled(R"(
    %x = prim::input() {0} : f32[5, 4]
    %rows = aten::size(%x) {0} : size = 5
    %flat = aten::reshape(%x) {0} : f32[20]
    %back = aten::reshape(%flat, %rows) {1} : f32[5, 4]
    %y = aten::neg(%back) : f32[5, 4]
    return %y)"),
            Expected(R"(
    %x = prim::input() {0} : f32[s0, s1]
    %y = aten::neg(%x) : f32[s0, s1]
    return %y)"));
}

TEST(CanonicalizeTest, ACountThatCancelsNeedsNoNonzero) {
  EXPECT_EQ(Compiled(R"(
    %mask = prim::input() {0} : bool[5]
    %hits = aten::nonzero(%mask) : i64[u4, 1]
    %n = aten::size(%hits) {0} : size = u4
    %three = prim::size_value() : size = 3
    %more = aten::size_add(%n, %three) : size = u4 + 3
    %difference = aten::size_sub(%more, %n) : size = 3
    %y = prim::size_to_tensor(%difference) : i64[]
    return %y)"),
            Expected("\n%y = prim::constant() : i64[] = 3\nreturn %y"));
}

}  // namespace
}  // namespace tenuto::ir
