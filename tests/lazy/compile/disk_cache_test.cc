// Forgetting the graphs in memory stands in for a new process.

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lazy/debug/inspect.h"
#include "runtime/cpu/isa.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"

namespace tenuto::test {
namespace {

namespace fs = std::filesystem;

// Every kind of step, and a call to SLEEF.
Tensor Work(int64_t n) {
  const Tensor x = MakeTensor(kFloat32, {n, 8}, {0.5, -1, 2, 0.25, 3});
  const Tensor mixed = scaled_dot_product_attention(x, x, x);
  const Tensor cache = cat({x, matmul(mixed, x.narrow(0, 0, 8)).sin()});
  return std::get<0>(sort(cache[cache > 0.5]));
}

class DiskCacheTest : public testing::Test {
 protected:
  void SetUp() override {
    setenv("TENUTO_CACHE_DIR", home_.c_str(), /*replace=*/1);
    unsetenv("TENUTO_CACHE_SIZE");
  }

  // Returns the compilations.
  static int64_t RunAfresh(int64_t n = 9) {
    lazy::ClearGraphCache();
    reset_metrics();
    const Tensor result = Work(n);
    const ir::Array expected = Interpreted(result);
    EXPECT_THAT(result, IsNear(expected, 200));
    return metrics().compiles;
  }

  std::vector<fs::path> Entries() const {
    return {fs::directory_iterator(home_ / "programs"), fs::directory_iterator()};
  }

  const fs::path home_ = ScratchFolder() / "cache";
};

TEST_F(DiskCacheTest, ASecondRunCompilesNothingAtAnySizeOnEachInstructionSet) {
  for (const runtime::Isa isa : runtime::SupportedIsas()) {
    runtime::SetActiveIsa(isa);
    EXPECT_EQ(RunAfresh(), 1);
    EXPECT_EQ(RunAfresh(23), 0);
    EXPECT_EQ(metrics().cache_loads, 1);
  }
}

TEST_F(DiskCacheTest, ADamagedEntryCostsOneCompilation) {
  RunAfresh();
  const fs::path entry = Entries().at(0);
  const std::string whole = ReadFile(entry);
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  for (const std::string& damaged : {std::string(), whole.substr(0, 9), whole.substr(0, 2000),
                                     flipped, std::string(whole.size(), 'x'), whole + "x"}) {
    WriteFile(entry, damaged);
    EXPECT_EQ(RunAfresh(), 1);
    EXPECT_EQ(RunAfresh(), 0);
  }
}

TEST_F(DiskCacheTest, AnotherGraphsEntryIsNotTaken) {
  RunAfresh();
  const fs::path entry = Entries().at(0);
  fs::remove(entry);
  EXPECT_THAT("f32[1]"_t + 1, Is("f32[2]"));
  fs::rename(Entries().at(0), entry);
  EXPECT_EQ(RunAfresh(), 1);
}

TEST_F(DiskCacheTest, IsPrivateAndIgnoresWhatOthersCanWrite) {
  RunAfresh();
  constexpr fs::perms kOthers = fs::perms::group_all | fs::perms::others_all;
  for (const fs::path& path : {Entries().at(0), home_ / "programs"}) {
    EXPECT_EQ(fs::status(path).permissions() & kOthers, fs::perms::none);
    fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
    EXPECT_EQ(RunAfresh(), 1);
  }
}

TEST_F(DiskCacheTest, AFolderThatCannotBeWrittenWarnsOnce) {
  WriteFile(home_, "a file");
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a process that has not warned yet
  EXPECT_EXIT(std::exit(static_cast<int>(RunAfresh() + RunAfresh())), testing::ExitedWithCode(2),
              "^tenuto: warning: the disk cache: [^\n]*\n$");
}

TEST_F(DiskCacheTest, TheOldestEntriesGoPastTheCapAndNoOtherFiles) {
  RunAfresh();
  const std::string entry = ReadFile(Entries().at(0)), large(1 << 20, 'x');
  const auto aged = [&](const char* name, const std::string& bytes) {
    const fs::path path = WriteFile(home_ / "programs" / name, bytes);
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(2));
    return path;
  };
  const fs::path old = aged("0123456789abcdef", entry + large);
  const fs::path abandoned_draft = aged(".tenuto-12-345", entry);
  fs::create_directory(home_ / "programs/aaaaaaaaaaaaaaaa");
  fs::create_symlink("backup", home_ / "programs/bbbbbbbbbbbbbbbb");
  const std::vector<fs::path> kept = {aged("installer.iso", large),
                                      aged("backup", entry + large),
                                      aged("fedcba9876543210", large),
                                      aged(".tenuto-notes", "x"),
                                      aged("aaaaaaaaaaaaaaaa/0123456789abcdef", entry + large),
                                      home_ / "programs/bbbbbbbbbbbbbbbb",
                                      WriteFile(home_ / "programs/cccccccccccccccc", large),
                                      WriteFile(home_ / "programs/.tenuto-12-346", entry)};
  setenv("TENUTO_CACHE_SIZE", "1", /*replace=*/1);
  Tensor x = "f32[[1]]"_t;
  for (int i = 0; i < 8 && fs::exists(old); ++i) {
    for (int j = 0; j <= i; ++j) x = matmul(x, x);
    sync();
  }
  EXPECT_FALSE(fs::exists(old));
  EXPECT_FALSE(fs::exists(abandoned_draft));
  for (const fs::path& path : kept) EXPECT_TRUE(fs::exists(path)) << path;
  EXPECT_EQ(RunAfresh(), 0);
}

TEST_F(DiskCacheTest, EightProcessesShareIt) {
  for (int i = 0; i < 8; ++i) {
    if (fork() != 0) continue;
    RunAfresh();
    _exit(RunAfresh() == 0 && !HasFailure() ? 0 : 1);
  }
  for (int status = 0; wait(&status) > 0;) EXPECT_EQ(status, 0);
  EXPECT_EQ(Entries().size(), 1);
}

}  // namespace
}  // namespace tenuto::test
