#include "runtime/cpu/isa.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

// One test, because the setting is read only until it has been accepted.
TEST(IsaTest, FollowsTheSettingAndThenTheCaller) {
  setenv("TENUTO_ISA", "neon", 1);
  EXPECT_THAT(ActiveIsa, testing::ThrowsMessage<Error>(testing::HasSubstr("TENUTO_ISA")));
  setenv("TENUTO_ISA", "sse2", 1);
  EXPECT_EQ(ActiveIsa(), Isa::kSse2);
  for (const Isa isa : {Isa::kAvx2, Isa::kAvx512}) {
    if (isa <= SupportedIsas().back()) {
      SetActiveIsa(isa);
      EXPECT_EQ(ActiveIsa(), isa);
    } else {
      EXPECT_THROW(SetActiveIsa(isa), Error);
    }
  }
}

}  // namespace
}  // namespace tenuto::runtime
