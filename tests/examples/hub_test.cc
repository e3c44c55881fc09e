#include "examples/text/hub.h"

#include <cstdlib>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/examples/model_folder.h"

namespace gpt2 {
namespace {

using text::LocateModel;

// The PATH holds nothing but the client that a test installs, and the cache starts empty.
class HubTest : public testing::Test {
 protected:
  HubTest() {
    for (const char* name : {"PATH", "HOME"}) setenv(name, folder_.path().c_str(), /*replace=*/1);
    for (const char* name :
         {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME", "XDG_CACHE_HOME"}) {
      unsetenv(name);
    }
  }

  // Lays "some/model" out as the client does, with two shards. Returns the snapshot.
  std::filesystem::path Cache(const std::string& cache) const {
    const std::string model = cache + "/models--some--model/";
    for (const char* part : {"refs", "trees", "snapshots/abc"}) {
      std::filesystem::create_directories(folder_.path() / model / part);
    }
    folder_.Write(model + "refs/main", "abc");
    folder_.Write(model + "trees/abc.json", R"({"format_version": 1, "files": {
        "README.md": {"size": 9}, "config.json": {"size": 2}, "chat_template.jinja": {"size": 2},
        "model-1-of-2.safetensors": {"size": 2}, "model-2-of-2.safetensors": {"size": 2}}})");
    for (const char* name : {"config.json", "chat_template.jinja", "model-1-of-2.safetensors",
                             "model-2-of-2.safetensors"}) {
      folder_.Write(model + "snapshots/abc/" + name, "{}");
    }
    return folder_.path() / model / "snapshots/abc";
  }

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

TEST_F(HubTest, AsksForShardsAndTheChatTemplate) {
  InstallClient(R"(echo "$@")");
  EXPECT_THAT(
      LocateModel("some/model").native(),
      testing::AllOf(testing::HasSubstr(" model.safetensors.index.json model-*-of-*.safetensors "),
                     testing::HasSubstr(" chat_template.jinja")));
}

TEST_F(HubTest, ACompleteModelInTheCacheNeedsNoClient) {
  // Each variable overrules those before it.
  for (const auto& [variable, below] : {std::pair("HOME", "/.cache/huggingface/hub"),
                                        {"XDG_CACHE_HOME", "/huggingface/hub"},
                                        {"HF_HOME", "/hub"},
                                        {"HUGGINGFACE_HUB_CACHE", ""},
                                        {"HF_HUB_CACHE", ""}}) {
    setenv(variable, (folder_.path() / variable).c_str(), /*replace=*/1);
    const std::filesystem::path snapshot = Cache(std::string(variable) + below);
    EXPECT_EQ(LocateModel("some/model"), snapshot);
  }
}

TEST_F(HubTest, AnIncompleteModelGoesToTheClient) {
  InstallClient("echo fetched");
  for (const char* file : {"chat_template.jinja", "model-2-of-2.safetensors",
                           "../../trees/abc.json", "../../refs/main"}) {
    const std::filesystem::path path = Cache(".cache/huggingface/hub") / file;
    std::filesystem::resize_file(path, 1);
    EXPECT_EQ(LocateModel("some/model"), "fetched") << file;
    std::filesystem::remove(path);
    EXPECT_EQ(LocateModel("some/model"), "fetched") << file;
  }
}

TEST_F(HubTest, SaysWhatWentWrong) {
  EXPECT_THAT([] { LocateModel("./absent"); }, Refuses("./absent: there is no such folder"));
  EXPECT_THAT([] { LocateModel("some/model"); }, Refuses("cannot start the hub client `hf`"));
  InstallClient("exit 1");
  EXPECT_THAT([] { LocateModel("some/model"); }, Refuses("'some/model' is not a folder, and"));
}

}  // namespace
}  // namespace gpt2
