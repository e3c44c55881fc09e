// Some settings are read once, so each case runs in a process of its own.

#include "base/settings.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/cpu/isa.h"
#include "tenuto/tenuto.h"
#include "tests/support/scratch.h"

namespace tenuto::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using Environment = std::map<std::string, std::string>;

constexpr const char* kOff[] = {"0", "false", "False", "off", "OFF", "no", " No\r"};
constexpr const char* kOn[] = {"1", "true", "TRUE", "on", "Yes", " 1 "};

struct Outcome {
  int status;  // what the work returned, or kThrew
  std::string printed;
  fs::path folder;  // its working folder, and its home
};
constexpr int kThrew = 99;

Outcome RunWith(const Environment& environment, const std::function<int64_t()>& work) {
  const fs::path folder = ScratchFolder(), log = ScratchFolder() / "log";
  const pid_t child = fork();
  if (child == 0) {
    clearenv();
    setenv("HOME", folder.c_str(), /*replace=*/1);
    for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
    fs::current_path(folder);
    int status = kThrew;
    try {
      if (freopen(log.c_str(), "w", stderr) != nullptr) status = static_cast<int>(work());
    } catch (const Error& error) {
      std::fputs(error.what(), stderr);
    }
    std::fflush(stderr);
    _exit(status);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFEXITED(status));
  return {WEXITSTATUS(status), ReadFile(log), folder};
}

int64_t Compute() { return (arange(3) * 2).sum().item<int64_t>(); }

TEST(SettingsTest, EverySwitchTakesTheSameWords) {
  for (const auto& [name, setting] :
       std::map<std::string, base::Switch>{{"TENUTO_EXPLAIN", base::Switch::kExplain},
                                           {"TENUTO_PERF_MAP", base::Switch::kPerfMap},
                                           {"TENUTO_RUN_AT_ONCE", base::Switch::kRunAtOnce},
                                           {"TENUTO_STRICT", base::Switch::kStrict},
                                           {"TENUTO_VERIFY", base::Switch::kVerify}}) {
    const auto is_on = [&](const char* value) {
      return RunWith({{name, value}}, [&] { return base::IsOn(setting); }).status;
    };
    EXPECT_EQ(is_on(""), 0) << name;
    for (const char* value : kOff) EXPECT_EQ(is_on(value), 0) << name << "=" << value;
    for (const char* value : kOn) EXPECT_EQ(is_on(value), 1) << name << "=" << value;
  }
}

TEST(SettingsTest, TheSwitchesDoWhatTheySay) {
  const auto runs = [] { return arange(3) * 2, metrics().executions > 0; };
  EXPECT_EQ(RunWith({{"TENUTO_RUN_AT_ONCE", "false"}}, runs).status, 0);
  EXPECT_EQ(RunWith({{"TENUTO_RUN_AT_ONCE", "true"}}, runs).status, 1);
  EXPECT_THAT(RunWith({{"TENUTO_EXPLAIN", "off"}}, Compute).printed, IsEmpty());
  EXPECT_THAT(RunWith({{"TENUTO_EXPLAIN", "on"}}, Compute).printed, HasSubstr("compiled"));
}

TEST(SettingsTest, ThePerfMapNamesKernelsThatAreOnDiskToo) {
  const auto names_kernels = [] {
    const fs::path map = absl::StrCat("/tmp/perf-", getpid(), ".map");
    const size_t before = ReadFile(map).size();
    Compute();
    const bool has_grown = ReadFile(map).size() > before;
    if (before == 0) fs::remove(map);
    return has_grown;
  };
  const std::string cache = ScratchFolder();
  EXPECT_EQ(RunWith({{"TENUTO_PERF_MAP", "0"}, {"TENUTO_CACHE_DIR", cache}}, names_kernels).status,
            0);
  EXPECT_EQ(RunWith({{"TENUTO_PERF_MAP", "1"}, {"TENUTO_CACHE_DIR", cache}}, names_kernels).status,
            1);
}

TEST(SettingsTest, AValueThatIsNotUnderstoodIsNamed) {
  for (const char* name :
       {"TENUTO_EXPLAIN", "TENUTO_PERF_MAP", "TENUTO_RUN_AT_ONCE", "TENUTO_STRICT", "TENUTO_VERIFY",
        "TENUTO_CACHE_SIZE", "TENUTO_NUM_THREADS", "TENUTO_ISA"}) {
    for (const std::string value : {"maybe", "-1", "2G", "1.5", "99999999999999999999"}) {
      const Outcome outcome =
          RunWith({{name, value}}, [] { return Compute() + get_num_threads(); });
      EXPECT_EQ(outcome.status, kThrew);
      EXPECT_THAT(outcome.printed, StartsWith(absl::StrCat(name, ": expected ")));
      EXPECT_THAT(outcome.printed, HasSubstr("'" + value + "'"));
    }
  }
}

TEST(SettingsTest, AProgramGoesOnOnceTheValueIsMended) {
  const auto mend = [] {
    EXPECT_THROW(ones({1}), Error);
    unsetenv("TENUTO_VERIFY");
    return testing::Test::HasFailure() ? 0 : Compute();
  };
  EXPECT_EQ(RunWith({{"TENUTO_VERIFY", "maybe"}}, mend).status, 6);
}

TEST(SettingsTest, OffIsNeitherAFolderNorASize) {
  for (const char* value : kOff) {
    for (const char* cache : {"TENUTO_CACHE_DIR", "TENUTO_CACHE_SIZE"}) {
      const Outcome outcome = RunWith({{cache, value}, {"TENUTO_DUMP_DIR", value}}, Compute);
      EXPECT_EQ(outcome.status, 6);
      EXPECT_THAT(outcome.printed, IsEmpty());
      EXPECT_TRUE(is_empty(outcome.folder)) << cache << "=" << value;
    }
  }
}

TEST(SettingsTest, EmptyIsUnset) {
  const Outcome outcome = RunWith({{"TENUTO_CACHE_DIR", ""},
                                   {"TENUTO_CACHE_SIZE", ""},
                                   {"TENUTO_ISA", ""},
                                   {"TENUTO_NUM_THREADS", ""},
                                   {"XDG_CACHE_HOME", "relative"}},
                                  Compute);
  EXPECT_EQ(outcome.status, 6);
  EXPECT_FALSE(is_empty(outcome.folder / ".cache/tenuto/programs"));
}

TEST(SettingsTest, TheInstructionSetIsNamedInAnyCase) {
  const auto is_narrowest = [] { return runtime::ActiveIsa() == runtime::Isa::kSse2; };
  EXPECT_EQ(RunWith({{"TENUTO_ISA", "SSE2 "}}, is_narrowest).status, 1);
}

TEST(SettingsTest, ThreadsFollowOpenMpUnlessOursIsSet) {
  const auto threads = [](const char* ours, const char* open_mp) {
    return RunWith({{"TENUTO_NUM_THREADS", ours}, {"OMP_NUM_THREADS", open_mp}}, get_num_threads);
  };
  EXPECT_EQ(threads("", "1").status, 1);
  EXPECT_EQ(threads("", " 7, 2,1").status, 7);
  EXPECT_EQ(threads("5", "3").status, 5);
  EXPECT_THAT(threads("5", "many").printed, IsEmpty());
  for (const char* bad : {"many", "0"}) {
    EXPECT_EQ(threads("", bad).status, threads("", "").status);
    EXPECT_THAT(threads("", bad).printed, StartsWith("tenuto: warning: OMP_NUM_THREADS"));
  }
}

TEST(SettingsTest, DumpsOverwriteNothing) {
  const auto keeps_files = [] {
    const fs::path mine = WriteFile(absl::StrCat(getpid(), "-1.llvm"), "mine");
    fs::create_symlink("elsewhere", absl::StrCat(getpid(), "-2.dot"));
    Compute();
    return ReadFile(mine) == "mine" && !fs::exists("elsewhere") &&
           fs::exists(absl::StrCat(getpid(), "-3.llvm"));
  };
  EXPECT_EQ(RunWith({{"TENUTO_DUMP_DIR", "."}}, keeps_files).status, 1);
}

}  // namespace
}  // namespace tenuto::test
