#include <cstdint>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"

namespace tenuto::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(ProfileTest, AddsUpEachKernel) {
  constexpr int64_t kRows = 7, kDepth = 5, kColumns = 3;
  const Tensor x = MakeTensor(kFloat32, {kRows, kDepth}, {1}),
               w = MakeTensor(kFloat32, {kDepth, kColumns}, {2});
  start_profile();
  for (int i = 0; i < 2; ++i) {
    const Tensor result = relu(matmul(x, w));
    result.const_data_ptr();
  }
  const Profile profile = stop_profile();

  ASSERT_EQ(profile.kernels().size(), 1);
  const KernelProfile& kernel = profile.kernels()[0];
  EXPECT_THAT(kernel.ops, ElementsAre("matmul", "relu"));
  EXPECT_EQ(kernel.launches, 2);
  EXPECT_EQ(kernel.flops, 2 * kRows * kColumns * ((2 * kDepth) + 1));
  EXPECT_EQ(kernel.bytes, 2 * 4 * ((kRows * kDepth) + (kDepth * kColumns) + (kRows * kColumns)));
  EXPECT_GT(kernel.seconds, 0);
  EXPECT_THAT(profile.table(), HasSubstr(kernel.name));
  EXPECT_THAT(profile.chrome_trace(), HasSubstr(kernel.name));
}

TEST(ProfileTest, CallsOutOfTurnFail) {
  EXPECT_FAILS(stop_profile(), "stop_profile", "");
  start_profile();
  EXPECT_FAILS(start_profile(), "start_profile", "");
  EXPECT_TRUE(stop_profile().kernels().empty());
}

}  // namespace
}  // namespace tenuto::test
