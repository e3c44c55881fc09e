#include "examples/gpt2/hub.h"

#include <cstdlib>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/examples/model_folder.h"

namespace gpt2 {
namespace {

// The PATH holds nothing but the client that a test installs.
class HubTest : public testing::Test {
 protected:
  HubTest() { setenv("PATH", folder_.path().c_str(), /*replace=*/1); }

  void InstallClient(const std::string& script) const {
    std::filesystem::permissions(folder_.Write("hf", "#!/bin/sh\n" + script),
                                 std::filesystem::perms::owner_all);
  }

  ModelFolder folder_;
};

TEST_F(HubTest, AFolderNeedsNoClient) { EXPECT_EQ(LocateModel(folder_.path()), folder_.path()); }

TEST_F(HubTest, ANameReachesTheClientAsOneOperand) {
  InstallClient(R"(echo "$1|$3|$4|$5")");
  EXPECT_EQ(LocateModel("-a b;$c"), "download|--|-a b;$c|config.json");
}

TEST_F(HubTest, SaysWhatWentWrong) {
  EXPECT_THAT([] { LocateModel("./absent"); }, Refuses("./absent: there is no such folder"));
  EXPECT_THAT([] { LocateModel("some/model"); }, Refuses("cannot start the hub client `hf`"));
  InstallClient("exit 1");
  EXPECT_THAT([] { LocateModel("some/model"); }, Refuses("'some/model' is not a folder, and"));
}

}  // namespace
}  // namespace gpt2
