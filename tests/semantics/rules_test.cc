// The rules that hold for every op: about lanes, reductions, random bits and errors.

#include <cstdint>
#include <limits>
#include <vector>

#include "gtest/gtest.h"
#include "lazy/debug/inspect.h"
#include "runtime/cpu/isa.h"
#include "tenuto/tenuto.h"
#include "tests/semantics/lanes.h"

namespace tenuto::test {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

using RulesTest = EngineTest;
TENUTO_ON_EVERY_ENGINE(RulesTest);

class ThreadCount {
 public:
  explicit ThreadCount(int count) { set_num_threads(count); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount() { set_num_threads(previous_); }

 private:
  int previous_ = get_num_threads();
};

TEST(RsubTest, SharesACompilationWithSub) {
  const Tensor a = "f32[1, 2]"_t;
  const Tensor b = "f32[10, 20]"_t;
  lazy::ClearGraphCache();
  reset_metrics();
  EXPECT_THAT(rsub(a, b, 3), Is("f32[7, 14]"));
  EXPECT_THAT(sub(b, a, 2), Is("f32[8, 16]"));
  EXPECT_EQ(metrics().compiles, 1);
}

TEST_P(RulesTest, WhereEagerVariesTheResultIsTheSameEverywhere) {
  EXPECT_THAT(sqrt("f32[2, 3, 1e-45]"_lanes),
              IsInEveryLane("f32[1.4142135, 1.7320508, 3.743392e-23]"));
  EXPECT_THAT(add("f16[-1.002]"_lanes, "f16[1.001]"_lanes, 1.001),
              IsInEveryLane("f16[9.5367431640625e-07]"));
  EXPECT_THAT(maximum("f32[0, -0.0]"_lanes, "f32[-0.0, 0]"_lanes), IsInEveryLane("f32[0, -0.0]"));
  const Tensor beyond = "f32[nan, inf, -inf, 300, -1]"_lanes;
  EXPECT_THAT(beyond.to(kInt64),
              IsInEveryLane("i64[0, 9223372036854775807, -9223372036854775808, 300, -1]"));
  EXPECT_THAT(beyond.to(kUInt8), IsInEveryLane("u8[0, 255, 0, 44, 255]"));
}

// PyTorch itself traps on some of these.
TEST_P(RulesTest, TheOneQuotientThatOverflowsWraps) {
  EXPECT_THAT(div("i32[-2147483648]"_lanes, -1, "trunc"), IsInEveryLane("i32[-2147483648]"));
  EXPECT_THAT(fmod("i64[-9223372036854775808]"_lanes, -1), IsInEveryLane("i64[0]"));
}

TEST_P(RulesTest, AnUnusedLaneIsNeverAZeroDivisorOrABadIndex) {
  for (const ScalarType dtype : {kUInt8, kInt16, kInt32, kInt64}) {
    const Tensor divisor = MakeTensor(dtype, {kRepeats}, {2});
    EXPECT_THAT(floor_divide(divisor * 3, divisor).to(kInt32), IsInEveryLane("i32[3]")) << dtype;
  }
  // A lane past the end would read the 0, or the index 0 that then becomes -5.
  const Tensor ends_in_zero = "i32[1, 1, 1, 0]"_t;
  EXPECT_THAT(7 % ends_in_zero.narrow(0, 0, 3), Is("i32[0, 0, 0]"));
  EXPECT_THAT(gather("f32[4, 8]"_t, 0, "i64[6]"_lanes - 5), IsInEveryLane("f32[8]"));
  EXPECT_THAT("i32[]"_t % 0, Is("i32[]"));
}

TEST_P(RulesTest, OneLiveLaneIsEnoughToRaise) {
  for (const int64_t position : {int64_t{0}, kRepeats / 2, kRepeats - 1}) {
    std::vector<double> values(kRepeats, 1);
    values[position] = 0;
    const Tensor x = MakeTensor(kInt64, {kRepeats}, values);
    EXPECT_THROW(Evaluate(5 % x), ZeroDivisionError) << position;
    EXPECT_THROW(Evaluate(gather("f32[4]"_t, 0, x - 1)), IndexError) << position;
  }
}

TEST_P(RulesTest, AnIndexOutOfRangeNamesItsOp) {
  const Tensor x = "f32[1, 2]"_t;
  for (const Tensor& bad :
       {"i64[0, 2]"_lanes, "i64[0, -3]"_lanes, "i64[4611686018427387904]"_lanes}) {
    EXPECT_FAILS(Evaluate(gather(x, 0, bad)), "gather", "out of");
    EXPECT_FAILS(Evaluate(index_select(x, 0, bad)), "index_select", "out of");
    EXPECT_FAILS(Evaluate(embedding(x.unsqueeze(1), bad)), "embedding", "out of");
    EXPECT_FAILS(Evaluate(x[bad]), "index", "out of");
    EXPECT_FAILS(Evaluate(scatter(x, 0, bad, 0)), "scatter", "out of");
  }
  EXPECT_FAILS(Evaluate(gather("f32[]"_t, 0, "i64[0]"_t)), "gather", "out of");
}

TEST_P(RulesTest, AnErrorWaitsForTheReadAndSparesEverythingElse) {
  const Tensor x = "i32[6, 0]"_lanes;
  const Tensor good = x + 1;
  const Tensor bad = floor_divide(good, x);
  EXPECT_THROW(Evaluate(bad), ZeroDivisionError);
  EXPECT_THROW(Evaluate(bad * 2), ZeroDivisionError);
  EXPECT_THAT(good, IsInEveryLane("i32[7, 1]"));
  EXPECT_THAT(x, IsInEveryLane("i32[6, 0]"));
  EXPECT_THAT(floor_divide(x + 1, x + 2), IsInEveryLane("i32[0, 0]"));
}

TEST_P(RulesTest, ReductionsFillTailsWithTheIdentity) {
  EXPECT_THAT(amax("f32[-3]"_lanes), Is("f32(-3)"));
  EXPECT_THAT(amin("f64[3]"_lanes), Is("f64(3)"));
  EXPECT_THAT(amax("i8[-3]"_lanes), Is("i8(-3)"));
  EXPECT_THAT(amin("u8[200]"_lanes), Is("u8(200)"));
  EXPECT_THAT(prod("i32[-1]"_lanes), Is("i64(-1)"));
  EXPECT_THAT(all("bool[1]"_lanes), Is("bool(1)"));
  // A tail of zeros would count once the fused op had been applied to it.
  EXPECT_THAT(sum("f32[1]"_lanes + 1), Is("f32(518)"));
  EXPECT_THAT(any("i32[1]"_lanes == 0), Is("bool(0)"));
}

TEST_P(RulesTest, ReductionsAccumulateWide) {
  constexpr int64_t kCount = 1 << 18;
  EXPECT_THAT(sum(MakeTensor(kFloat32, {kCount}, {0.1})), IsNear("f32(26214.4)", 1));
  EXPECT_THAT(sum(MakeTensor(kFloat32, {kCount, 2}, {0.1}), 0), IsNear("f32[26214.4, 26214.4]", 1));
  EXPECT_THAT(cumsum(MakeTensor(kFloat32, {kCount}, {0.1}), 0)[-1], IsNear("f32(26214.4)", 1));
  EXPECT_THAT(sum(MakeTensor(kBFloat16, {kCount}, {1})), Is("bf16(262144)"));
  EXPECT_THAT(sum("u8[255]"_lanes), Is("i64(66045)"));
}

TEST_P(RulesTest, ReductionsPropagateNan) {
  for (const int64_t position : {int64_t{0}, kRepeats / 2, kRepeats - 1}) {
    std::vector<double> values(kRepeats, 1);
    values[position] = kNan;
    const Tensor x = MakeTensor(kFloat32, {kRepeats}, values);
    EXPECT_THAT(stack({x.sum(), x.prod(), x.amax(), x.amin()}), Is("f32[nan, nan, nan, nan]"));
    EXPECT_THAT(stack({x.argmax(), x.argmin()}) - position, Is("i64[0, 0]"));
  }
}

TEST_P(RulesTest, TiesGoToTheFirstLogicalIndex) {
  const Tensor x = "f32[1, 5, 5, 0, 0]"_lanes;
  EXPECT_THAT(stack({x.argmax(), x.argmin(), x.flip(0).argmax()}), Is("i64[1, 3, 2]"));
  EXPECT_THAT("i32[[0, 7], [7, 0], [7, 7]]"_t.t().argmax(), Is("i64(1)"));
  EXPECT_THAT("i32[[0, 0, 7], [7, 0, 0]]"_t.t().argmax(), Is("i64(1)"));
}

TEST_P(RulesTest, ReductionsGiveTheSameBitsForAnyNumberOfThreads) {
  manual_seed(1);
  const Tensor x = ToTensor(Evaluate(exp(randn({3, 70001}, kFloat64) * 5)));
  const auto reduce = [&](int threads) {
    const ThreadCount count(threads);
    return Evaluate(cat({x.sum().view({1}), x.sum(1), x.view({-1, 3}).sum(0), x.var(1)}));
  };
  const ir::Array alone = reduce(1);
  for (const int threads : {2, 3}) EXPECT_THAT(ToTensor(reduce(threads)), Is(alone)) << threads;
}

// Uniform floats, integers and normals, one row each.
Tensor Draw() {
  constexpr int64_t kCount = 20003;
  manual_seed(7);
  return stack({rand({kCount}), randint(-5, 99, {kCount}, kFloat32), randn({kCount})});
}

// The interpreter takes a normal's logarithm and cosine from the C library, so those are only near.
TEST_P(RulesTest, ASeedGivesWhatTheInterpreterDraws) {
  EXPECT_THAT(Draw().slice(0, 0, 2), Is(Interpreted(Draw().slice(0, 0, 2))));
  EXPECT_THAT(Draw()[2], IsNear(Interpreted(Draw()[2])));
}

TEST(RandomTest, ASeedGivesTheSameBitsWhateverTheInstructionSetThreadsOrFusion) {
  const ir::Array expected = Evaluate(Draw());
  const auto some = [](const Tensor& x) { return x.t().slice(0, 5, 900, 7) * 2; };
  const runtime::Isa active = runtime::ActiveIsa();
  for (const runtime::Isa isa : runtime::SupportedIsas()) {
    SCOPED_TRACE(runtime::Name(isa));
    runtime::SetActiveIsa(isa);
    for (const int threads : {1, 3}) {
      const ThreadCount count(threads);
      EXPECT_THAT(Draw(), Is(expected)) << threads;
    }
    const Tensor fused = some(Draw());
    EXPECT_THAT(fused, Is(Interpreted(some(ToTensor(expected)))));
  }
  runtime::SetActiveIsa(active);
}

}  // namespace
}  // namespace tenuto::test
