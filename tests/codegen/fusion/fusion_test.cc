#include <cstdint>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using testing::HasSubstr;
using testing::Not;

Tensor Data(const std::vector<int64_t>& sizes, ScalarType dtype = kFloat32) {
  return MakeTensor(dtype, sizes, {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5});
}

std::string Kernels(const Tensor& tensor) { return dump_ir(tensor, Stage::kKernels); }

// Runs the tensor, checks its value, and counts the launches.
int64_t Launches(const Tensor& tensor) {
  const ir::Array expected = Interpreted(tensor);
  reset_metrics();
  EXPECT_THAT(tensor, IsNear(expected, 16));
  return metrics().kernel_launches;
}

auto HasNoDivision() { return AllOf(Not(HasSubstr("/")), Not(HasSubstr("%"))); }

TEST(FusionTest, SoftmaxIsOneKernelAlongAnyDimension) {
  for (const int64_t dim : {0, 1, 2}) {
    EXPECT_EQ(Launches(softmax(Data({3, 5, 19}), dim)), 1);
    EXPECT_EQ(Launches(log_softmax(Data({3, 5, 19}, kBFloat16), dim)), 1);
  }
  EXPECT_EQ(Launches(softmax(Data({37}), 0)), 1);
  EXPECT_EQ(Launches(softmax((Data({2, 7, 7}) * 0.125).masked_fill(Data({7}) > 5, -1e9), -1)), 1);
}

TEST(FusionTest, LayerNormIsOneKernel) {
  EXPECT_EQ(Launches(layer_norm(Data({2, 5, 19}) + Data({2, 5, 19}), {19}, Data({19}), Data({19}))),
            1);
  EXPECT_EQ(Launches(layer_norm(Data({1, 1, 19}), {19}, Data({19}) + 1)), 1);
  EXPECT_EQ(Launches(layer_norm(Data({2, 5, 19}), {5, 19})), 1);
  EXPECT_EQ(Launches(layer_norm(Data({19}), {19})), 1);
}

TEST(FusionTest, ReductionsOfTheSameRowsShareAPass) {
  const Tensor x = Data({7, 19}), y = Data({7, 19});
  for (const int64_t dim : {0, 1}) {
    EXPECT_EQ(Launches(x.amax(dim) - x.amin(dim) + (x * y).sum(dim)), 1);
  }
  EXPECT_EQ(Launches(x.amax(0) + x.sum(1, true)), 2);
}

TEST(FusionTest, GatesOfOneTensorAndThePiecesOfTheirCatTakeAKernelEach) {
  const Tensor gates = Data({3, 38}) / 8;
  sync();
  const SymInt width = gates.size(1) / 2;
  const auto gate = [&](int64_t i) { return gates.narrow(1, width * i, width); };
  const Tensor a = sigmoid(gate(0)), b = tanh(gate(1));
  EXPECT_EQ(Launches(cat({a * b, a - b, a + b}, 1)), 2);
}

TEST(FusionTest, ASiblingThatNeedsALaterKernelWaitsForIt) {
  const Tensor x = Data({7, 7});
  EXPECT_EQ(Launches((x - x.sum(1).sum()).amax(1)), 4);
}

TEST(FusionTest, APadThatIsReadInOtherRowsNeedsNoDivision) {
  const Tensor shifted = pad(Data({6, 11}), {1, 0}).view({12, 6}).narrow(0, 1, 11).reshape({6, 11});
  EXPECT_THAT(Kernels(shifted.narrow(1, 0, 5) * 2), HasNoDivision());
  EXPECT_EQ(Launches(shifted.narrow(1, 0, 5) * 2), 2);
}

TEST(FusionTest, TenUint8OpsAreOneKernel) {
  const Tensor a = Data({5, 67}, kUInt8), b = Data({67}, kUInt8);
  const Tensor mixed = clamp(maximum(a * 40, b) - (minimum(a, b) >> 1), 16, 235);
  EXPECT_EQ(Launches(where(a > 3, mixed, 255 - mixed) ^ b), 1);
}

TEST(FusionTest, ViewsPadsAndGathersAreNoKernels) {
  const Tensor x = Data({6, 10});
  EXPECT_EQ(Launches(x.t().flip(0).slice(0, 1, 9, 2).unsqueeze(0).expand({2, 4, 6}) + 1), 1);
  const Tensor padded = pad(cat({x, x * 2}, 1), {1, 2}) + 1;  // a cat that is still held is stored
  EXPECT_EQ(Launches(padded), 1);
  EXPECT_EQ(Launches(embedding(x, "i64[5, 0]"_t) + x.narrow(0, 0, 2)), 1);
}

TEST(FusionTest, BiasActivationAndResidualJoinTheMatmul) {
  const Tensor x = Data({2, 7, 9}) - 4;
  sync();
  EXPECT_EQ(Launches(gelu(linear(x, Data({9, 9}), Data({9}))) + x), 1);
  EXPECT_EQ(Launches(matmul(x, x.transpose(1, 2)) * 0.5), 1);
}

TEST(FusionTest, ACostlyValueIsComputedOnce) {
  const std::string all = Kernels(softmax(Data({3, 5}), -1));
  const std::string text = all.substr(0, all.find("or, for a few long rows"));
  EXPECT_NE(text.find("exp("), std::string::npos);
  EXPECT_EQ(text.find("exp("), text.rfind("exp("));
  EXPECT_EQ(Launches(exp(Data({5})) + Data({9, 5})), 2);
}

TEST(FusionTest, AStencilChainDoesNotGrowExponentially) {
  Tensor x = Data({100}, kInt64);
  for (int i = 0; i < 40; ++i) x = x.slice(0, 1) - x.slice(0, {}, -1);
  EXPECT_LT(Kernels(x).size(), 50'000);
  EXPECT_LE(Launches(x), 40);
}

TEST(SimplifierTest, AReshapeAndItsInverseLeaveNoDivision) {
  const Tensor x = Data({3, 4, 5});
  EXPECT_THAT(Kernels((x.reshape({6, 10}) * 2).reshape({3, 4, 5}) + x), HasNoDivision());
  const Tensor turned = x.permute({2, 0, 1});
  const Tensor back = (turned.flatten() * 2).reshape(turned.sym_sizes()) + turned;
  EXPECT_THAT(Kernels(back), HasNoDivision());
  EXPECT_EQ(Launches(back), 1);
  // Here the division is real, which shows that the test can see one.
  EXPECT_THAT(Kernels(turned.reshape({6, 10}) + 1), Not(HasNoDivision()));
}

TEST(SimplifierTest, FlatteningATransposeSplitsTheLoopInstead) {
  const Tensor flat = Data({3, 20}).t().flatten() + 1;
  EXPECT_THAT(Kernels(flat), HasNoDivision());
  EXPECT_EQ(Launches(flat), 1);
}

TEST(SimplifierTest, ABoundsTestThatIsAlwaysTrueLeavesNoSelect) {
  const Tensor x = Data({9}), y = Data({4});
  const SymInt n = x.size(0), p = y.size(0);
  for (const Tensor& tensor : {pad(x, {p, p}).narrow(0, p, n) + 1, cat({y, x}).narrow(0, p, n) + 1,
                               where(arange(n) < n + p, x, -x)}) {
    EXPECT_THAT(Kernels(tensor), AllOf(Not(HasSubstr("where")), Not(HasSubstr(">="))));
    EXPECT_EQ(Launches(tensor), 1);
  }
  EXPECT_THAT(Kernels(pad(x, {p, p}) + 1), HasSubstr("where"));
  EXPECT_THAT(Kernels(where(arange(n) < p, x, -x)), HasSubstr("where"));
}

TEST(SimplifierTest, AContiguousKernelOfAnyRankIsOneLoop) {
  const std::string text = Kernels(Data({2, 3, 4, 5}) * 2);
  EXPECT_EQ(text.find("for "), text.rfind("for "));
}

}  // namespace
}  // namespace tenuto::test
