#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <string>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lazy/debug/inspect.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"

namespace tenuto::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string Line(int line) { return absl::StrCat("debug_test.cc:", line); }

std::string Explained(const Tensor& tensor) {
  return explain([&] { tensor.const_data_ptr(); });
}

TEST(ExplainTest, SaysWhatForcedARead) {
  const Tensor hits = nonzero("f32[1, 0]"_t);
  EXPECT_THAT(explain([&] { static_cast<void>(hits.size(0) + 1); }), "");
  const std::string text = explain([&] { static_cast<void>(int64_t{hits.size(0)}); });
  EXPECT_THAT(text, AllOf(testing::StartsWith("size at "), HasSubstr(Line(__LINE__ - 1))));
  Tensor x = "f32[1]"_t;
  const auto loop = [&] {
    for (int i = 0; i < 12'000; ++i) x = x + 1;
  };
  EXPECT_THAT(explain(loop), HasSubstr("a cut"));
}

TEST(ExplainTest, SaysHowAGraphDiffersFromTheNearest) {
  lazy::ClearGraphCache();
  const Tensor x = "f32[[1, 2], [3, 4]]"_t, row = "f32[[1, 2]]"_t;
  EXPECT_THAT(Explained(exp(x + x.clone().add_(0))), HasSubstr("the first"));
  Explained(tanh(x * row));
  EXPECT_THAT(Explained(tanh(x * row)), Not(HasSubstr("graph")));
  EXPECT_THAT(Explained(sin(x * row)), HasSubstr("the op at node 3: sin f32[2, 2] here, and tanh"));
  EXPECT_THAT(Explained(tanh(x * "f32[1, 2]"_t)),
              HasSubstr("the rank at node 1: input f32[2] here"));
  EXPECT_THAT(Explained(tanh(x * "f32[[1, 2], [3, 4]]"_t)),
              AllOf(HasSubstr("starts or stops broadcasting"), HasSubstr("mul: the sizes")));
}

TEST(ExplainTest, NamesAnAssumptionThatNoOneOpMakes) {
  lazy::ClearGraphCache();
  const auto product = [](const Tensor& x, const Tensor& y, const Tensor& z) {
    const Tensor sum = x + y;
    return Explained(sum.sum() + (x * z).sum());
  };
  product("f32[1]"_t, "f32[1]"_t, "f32[1, 2]"_t);
  EXPECT_THAT(product("f32[1, 2]"_t, "f32[1, 2]"_t, "f32[1, 2]"_t),
              HasSubstr("assumed of the graph: the sizes 2 and 1 must be equal"));
}

TEST(ExplainTest, SaysWhyOpsAreNotFused) {
  const Tensor x = "f32[[1, 2], [3, 4]]"_t;
  EXPECT_THAT(Explained(matmul(exp(x), x).sum({1})),
              AllOf(HasSubstr("not fused: exp and matmul: a matrix product reads"),
                    HasSubstr("not fused: matmul and sum: only elementwise")));
  EXPECT_THAT(Explained(softmax(x, 1) + 2), Not(HasSubstr("not fused")));
}

TEST(DumpTest, ShowsEachStageAndRunsNothing) {
  const Tensor y = softmax("f32[[1, 2]]"_t, 1);
  reset_metrics();
  EXPECT_THAT(dump_ir(y, Stage::kLlvmIr), HasSubstr("define void @tenuto_softmax_"));
  EXPECT_THAT(dump_ir(y, Stage::kAssembly), HasSubstr("mulps"));
  EXPECT_THAT(dump_ir(y, Stage::kGraphviz),
              AllOf(HasSubstr("cluster_0"), Not(HasSubstr("cluster_1")),
                    HasSubstr(R"(softmax: exp\nf32[s0, s1])")));
  EXPECT_EQ(metrics().executions, 0);
}

TEST(DumpTest, WritesEveryStageOfACompilationIntoAFolder) {
  const std::filesystem::path folder = ScratchFolder() / "dumps";
  setenv("TENUTO_DUMP_DIR", folder.c_str(), /*replace=*/1);
  EXPECT_THAT(cumsum("i8[1, 2]"_t, 0), Is("i64[1, 3]"));
  unsetenv("TENUTO_DUMP_DIR");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 6);
}

TEST(CallSiteTest, NamesTheOneOpThatFailed) {
  const Tensor x = "i64[4, 5]"_t;
  const Tensor good = x.index_select(0, "i64[1]"_t);
  const Tensor bad = x.index_select(0, "i64[2]"_t);
  EXPECT_FAILS((good + bad).item(), "index_select", Line(__LINE__ - 1) + ")");
  const Tensor rest = x % "i64[0]"_t;
  EXPECT_FAILS(rest.sum().item(), "remainder", Line(__LINE__ - 1) + ")");
}

TEST(CallSiteTest, NamesAFailedCheckOfADataDependentSize) {
  const Tensor x = "f32[1, 2, 3]"_t;
  const Tensor sum = x[x > 1] + x;
  EXPECT_FAILS(sum.const_data_ptr(), "add", Line(__LINE__ - 1) + ")");
}

TEST(RunAtOnceTest, ThrowsAtTheOp) {
  const Tensor x = "i64[4]"_t;
  set_run_at_once(true);
  reset_metrics();
  const Tensor y = (x + 1) * 2;
  EXPECT_EQ(metrics().executions, 2);
  EXPECT_FAILS(x.index_select(0, x), "index_select", "out of bounds");
  EXPECT_FAILS(x + "i64[1, 2]"_t.reshape({3}), "reshape", "");
  set_run_at_once(false);
  EXPECT_THAT(y, Is("i64[10]"));
}

}  // namespace
}  // namespace tenuto::test
