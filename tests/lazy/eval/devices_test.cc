// What lies above the runtime works on a device whose memory the host cannot touch. The tests of
// the ops run there too: see engines.h.

#include <cstdint>
#include <sstream>
#include <vector>

#include "gtest/gtest.h"
#include "lazy/eval/foreign_arrays.h"
#include "runtime/devices.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"
#include "tests/support/sealed_device.h"

namespace tenuto::test {
namespace {

class SealedDeviceTest : public testing::Test {
 protected:
  void SetUp() override { runtime::SetDefaultDevice(SealedDevice()); }
  void TearDown() override { runtime::SetDefaultDevice(runtime::Host()); }
};

TEST(SealedDeviceDeathTest, TheHostCannotFollowItsAddresses) {
  runtime::Buffer buffer(SealedDevice(), 8);
  const volatile std::byte* first = runtime::HostPointer(buffer.address());
  EXPECT_DEATH(static_cast<void>(std::byte{*first}), "");
  EXPECT_THROW(buffer.HostMemory(), Error);
}

TEST_F(SealedDeviceTest, ReadsFollowUpdatesInPlace) {
  const Tensor x = tensor({1, 2, 3});
  for (int64_t step = 1; step <= 3; ++step) {
    x[1].add_(10);
    EXPECT_EQ(x.const_data_ptr<int64_t>()[1], 2 + (10 * step));
  }
  std::ostringstream text;
  text << x[x > 2];
  EXPECT_EQ(text.str(), "tensor([32,  3], dtype=int64, size=[2])");
}

TEST_F(SealedDeviceTest, MemoryIsSharedThroughTheHost) {
  std::vector<float> memory = {1, 2};
  const Tensor shared = from_blob(memory.data(), {2}), doubled = shared * 2;
  shared.index_put_({tensor({1})}, 7);
  EXPECT_EQ(memory, (std::vector<float>{1, 7}));
  doubled.data_ptr<float>()[0] = 5;
  EXPECT_THAT(doubled + 1, Is("f32[6, 5]"));
  const Tensor lent = arange(2);
  static_cast<int64_t*>(lazy::ToForeign(lent).first)[0] = 9;
  EXPECT_THAT(lent + 1, Is("i64[10, 2]"));
}

TEST_F(SealedDeviceTest, FilesAreSavedLoadedAndExported) {
  const auto folder = ScratchFolder();
  save_npy(folder / "x.npy", arange(3) * 2);
  const Tensor loaded = load_npy(folder / "x.npy");
  EXPECT_THAT(loaded + map_npy(folder / "x.npy"), Is("i64[0, 4, 8]"));
  export_function(folder / "f", {{"x", kInt64, {3}}},
                  [&](const auto& in) { return std::vector{in[0] + loaded}; });
  EXPECT_THAT(call(ExportedFunction(folder / "f"), {arange(3)})[0] + 1, Is("i64[1, 4, 7]"));
}

TEST_F(SealedDeviceTest, EachDeviceHasItsOwnExecutable) {
  const Tensor weight = ones({80, 64});
  for (int round = 0; round < 8; ++round) {
    runtime::SetDefaultDevice(round % 4 < 3 ? SealedDevice() : runtime::Host());
    EXPECT_EQ(linear(ones({9, 64}), weight).sum().item<float>(), 9 * 80 * 64);
  }
}

}  // namespace
}  // namespace tenuto::test
