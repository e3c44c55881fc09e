// random_state_1.txt is the state after manual_seed(5489) and one key. It is never to be written
// again: every release must take it.

#include "runtime/host/generator.h"

#include <cstdint>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/runtime.h"
#include "tests/support/scratch.h"

namespace tenuto::runtime {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// From the third and fourth numbers that the Mersenne Twister's reference gives for the seed 5489.
constexpr auto kSecondKey = static_cast<int64_t>(uint64_t{3890346734} << 32 | 3586334585);

TEST(GeneratorTest, AStateReplaysTheKeysAndKeepsTheSeed) {
  manual_seed(7);
  for (int i = 0; i < 1000; ++i) NextKey();
  const std::string state = get_rng_state();
  const int64_t key = NextKey();
  manual_seed(8);
  set_rng_state(state);
  EXPECT_EQ(NextKey(), key);
  EXPECT_EQ(initial_seed(), 7);
}

TEST(GeneratorTest, EveryBitOfASeedCounts) {
  manual_seed(0);
  const int64_t key = NextKey();
  for (int bit = 0; bit < 64; ++bit) {
    manual_seed(uint64_t{1} << bit);
    EXPECT_NE(NextKey(), key) << bit;
  }
}

TEST(GeneratorTest, TakesAStateOfEveryVersion) {
  set_rng_state(test::ReadFile("tests/runtime/random_state_1.txt"));
  EXPECT_EQ(NextKey(), kSecondKey);
  const uint64_t unversioned[] = {5489, 1};
  set_rng_state({reinterpret_cast<const char*>(unversioned), sizeof(unversioned)});
  EXPECT_EQ(NextKey(), kSecondKey);
}

TEST(GeneratorTest, RefusesAnythingElseAndStaysAsItWas) {
  manual_seed(5489);
  NextKey();
  const std::string state = get_rng_state();
  for (const std::string& bad : {std::string(), std::string(16, 'x'), state.substr(0, 16),
                                 state.substr(0, state.size() - 1), state.substr(1)}) {
    EXPECT_THAT([&] { set_rng_state(bad); }, ThrowsMessage<Error>(HasSubstr("set_rng_state: ")));
  }
  EXPECT_EQ(NextKey(), kSecondKey);
}

}  // namespace
}  // namespace tenuto::runtime
