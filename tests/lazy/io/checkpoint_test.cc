// What saving a checkpoint does to a folder. The linker puts the wrappers below around the calls
// that change files, so that a save can be made to fail, or be killed, at each of them in turn.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"

namespace {

std::atomic<int> calls_until_fault = -1;
bool fault_kills = false;
bool has_hard_links = true;

bool IsFault() {
  if (calls_until_fault < 0) return false;
  if (calls_until_fault-- > 0) return false;
  if (fault_kills) raise(SIGKILL);
  errno = ENOSPC;
  return true;
}

}  // namespace

// NOLINTBEGIN: the linker's names for --wrap
extern "C" {
ssize_t __real_write(int file, const void* data, size_t bytes);
int __real_rename(const char* from, const char* to);
int __real_link(const char* from, const char* to);
int __real_unlink(const char* path);

ssize_t __wrap_write(int file, const void* data, size_t bytes) {
  return IsFault() ? -1 : __real_write(file, data, bytes);
}
int __wrap_rename(const char* from, const char* to) {
  return IsFault() ? -1 : __real_rename(from, to);
}
int __wrap_link(const char* from, const char* to) {
  return IsFault() || !has_hard_links ? -1 : __real_link(from, to);
}
int __wrap_unlink(const char* path) { return IsFault() ? -1 : __real_unlink(path); }
// Hundreds of saves would otherwise each wait for the disk.
int __wrap_fdatasync(int /*file*/) { return IsFault() ? -1 : 0; }
}
// NOLINTEND

namespace tenuto::test {
namespace {

namespace fs = std::filesystem;
using testing::AnyOf;
using testing::ElementsAre;
using Names = std::set<std::string>;

constexpr const char* kSingle = "m.safetensors";
constexpr const char* kIndex = "m.safetensors.index.json";
// Forms of a checkpoint, beside its number of shards.
constexpr int kAbsent = -1, kOneFile = 0;

// Three tensors of 8 bytes, which all hold `value`.
void Save(const fs::path& path, int64_t value, int shards) {
  const Tensor x = tensor(std::vector{value});
  std::optional<int64_t> limit;
  if (shards != kOneFile) limit = 8 * (4 - shards);
  save_safetensors(path, {{"a", x}, {"b", x}, {"c", x}}, {}, limit);
}

// What all three hold, or 0 if there is no checkpoint.
int64_t Loaded(const fs::path& path) {
  if (!exists(path) && !fs::exists(path.native() + ".index.json")) return 0;
  const std::map<std::string, Tensor> tensors = load_safetensors(path);
  const auto value = tensors.at("a").item<int64_t>();
  EXPECT_EQ(tensors.at("b").item<int64_t>(), value);
  EXPECT_EQ(tensors.at("c").item<int64_t>(), value);
  return value;
}

Names NamesIn(const fs::path& folder) {
  Names names;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    names.insert(file.path().filename());
  }
  return names;
}

Names NamesOfForm(int shards) {
  if (shards == kAbsent) return {};
  Names names = {shards == kOneFile ? kSingle : kIndex};
  for (int i = 1; i <= shards; ++i) {
    names.insert(absl::StrFormat("m-%05d-of-%05d.safetensors", i, shards));
  }
  return names;
}

enum class Outcome : uint8_t { kSaved, kSavedPastTheFault, kFailed, kKilled };

Outcome SaveWithFault(const fs::path& path, int shards, int call, bool kills) {
  const pid_t child = fork();
  if (child == 0) {
    fault_kills = kills;
    calls_until_fault = call;
    try {
      Save(path, 2, shards);
    } catch (const Error& error) {
      _exit(std::string(error.what()).starts_with(path.native()) ? int(Outcome::kFailed) : 99);
    }
    _exit(int(calls_until_fault < 0 ? Outcome::kSavedPastTheFault : Outcome::kSaved));
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) return Outcome::kKilled;
  EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) <= int(Outcome::kFailed)) << status;
  return static_cast<Outcome>(WEXITSTATUS(status));
}

void ExpectWholeAtEveryFault(int before, int after, bool kills) {
  const int64_t old = before == kAbsent ? 0 : 1;
  for (int call = 0;; ++call) {
    SCOPED_TRACE(absl::StrCat("from ", before, " shards to ", after, ", at call ", call));
    const fs::path folder = ScratchFolder(), path = folder / kSingle;
    if (before != kAbsent) Save(path, 1, before);
    const Outcome outcome = SaveWithFault(path, after, call, kills);
    const int64_t value = Loaded(path);
    EXPECT_THAT(value, AnyOf(old, 2));
    EXPECT_THAT(Loaded(folder / kIndex), AnyOf(0, old, 2));
    if (outcome == Outcome::kSaved || outcome == Outcome::kSavedPastTheFault) {
      EXPECT_EQ(value, 2);
      EXPECT_EQ(Loaded(folder / kIndex), after == kOneFile ? 0 : 2);
    }
    if (outcome == Outcome::kFailed && value == old && Loaded(folder / kIndex) != 2) {
      EXPECT_EQ(NamesIn(folder), NamesOfForm(before));
    }
    if (outcome == Outcome::kSaved) {
      EXPECT_EQ(NamesIn(folder), NamesOfForm(after));
      EXPECT_GT(call, 3);
      return;
    }
    Save(path, 3, after);
    EXPECT_EQ(Loaded(path), 3);
    if (before == after && after != kOneFile) {
      EXPECT_EQ(NamesIn(folder), NamesOfForm(after));
    }
    fs::remove_all(folder);
  }
}

TEST(CheckpointTest, IsWholeWhereverASaveFailsOrIsKilled) {
  for (const bool kills : {false, true}) {
    for (const int before : {kAbsent, kOneFile, 2, 3}) {
      for (const int after : {kOneFile, 2, 3}) ExpectWholeAtEveryFault(before, after, kills);
    }
  }
}

TEST(CheckpointTest, IsWholeOnAFileSystemWithNoHardLinks) {
  has_hard_links = false;
  for (const bool kills : {false, true}) ExpectWholeAtEveryFault(2, 2, kills);
  has_hard_links = true;
}

TEST(CheckpointTest, ReadersAndWritersMayOverlap) {
  const fs::path folder = ScratchFolder(), path = folder / kSingle;
  Save(path, 1, 3);
  std::atomic<int> writers = 2;
  const auto write = [&](int64_t first) {
    for (int i = 0; i < 60; ++i) {
      Save(path, first + i, 3);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    --writers;
  };
  {
    const std::jthread one(write, 100), other(write, 200);
    while (writers > 0) try {
        EXPECT_GT(Loaded(path), 0);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("keeps being replaced"));
      }
  }
  EXPECT_THAT(Loaded(path), AnyOf(159, 259));
  EXPECT_EQ(NamesIn(folder), NamesOfForm(3));
}

TEST(CheckpointTest, SavesToThePathOfItsIndex) {
  const fs::path folder = ScratchFolder();
  Save(folder / kSingle, 1, kOneFile);
  for (const int shards : {3, kOneFile, 2}) {
    Save(folder / kIndex, 10 + shards, shards);
    EXPECT_EQ(Loaded(folder / kIndex), 10 + shards);
    EXPECT_EQ(Loaded(folder / kSingle), 10 + shards);
    EXPECT_EQ(NamesIn(folder), NamesOfForm(shards == kOneFile ? 1 : shards));
  }
  Save(folder / "m.json", 5, 2);
  EXPECT_EQ(Loaded(folder / "m.json"), 5);
  EXPECT_EQ(Loaded(folder / kIndex), 12);
}

TEST(CheckpointTest, RemovesOnlyItsOwnFiles) {
  const fs::path folder = ScratchFolder();
  Save(folder / "base.safetensors", 1, 2);
  for (const char* name : {"m-00001-of-00009.safetensors", "m-best.safetensors", "notes", "n"}) {
    WriteFile(folder / name, "mine");
  }
  const Names others = NamesIn(folder);
  for (const int shards : {kOneFile, 3}) {
    fs::copy_file(folder / "base.safetensors.index.json", folder / kIndex);
    Save(folder / kSingle, 2, shards);
    Names expected = NamesOfForm(shards);
    expected.insert(others.begin(), others.end());
    EXPECT_EQ(NamesIn(folder), expected);
    EXPECT_EQ(Loaded(folder / "base.safetensors"), 1);
  }
  Save(folder / "n.index.json", 3, 2);
  EXPECT_EQ(ReadFile(folder / "n"), "mine");
  WriteFile(folder / "p.index.json", "no index");
  Save(folder / "p", 4, kOneFile);
  EXPECT_EQ(ReadFile(folder / "p.index.json"), "no index");
}

TEST(CheckpointTest, KeepsPermissionsFromFormToForm) {
  const fs::path folder = ScratchFolder();
  constexpr fs::perms kMode =
      fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  Save(folder / kSingle, 1, kOneFile);
  fs::permissions(folder / kSingle, kMode);
  for (const int shards : {2, 2, 3, kOneFile}) {
    Save(folder / kSingle, 2, shards);
    for (const std::string& name : NamesIn(folder)) {
      EXPECT_EQ(fs::status(folder / name).permissions(), kMode) << name;
    }
  }
}

TEST(CheckpointTest, LeavesAloneWhatItsShardsLinkTo) {
  const fs::path store = ScratchFolder();
  Save(store / kSingle, 1, 2);
  for (const int shards : {kOneFile, 2, 3}) {
    const fs::path folder = ScratchFolder();
    for (const std::string& name : NamesIn(store)) fs::create_symlink(store / name, folder / name);
    EXPECT_EQ(Loaded(folder / kSingle), 1);
    Save(folder / kSingle, 2, shards);
    EXPECT_EQ(Loaded(folder / kSingle), 2);
    EXPECT_EQ(NamesIn(folder), NamesOfForm(shards));
    EXPECT_EQ(Loaded(store / kSingle), 1);
  }
}

TEST(CheckpointTest, FollowsALinkThatIsAnotherNameForIt) {
  const fs::path folder = ScratchFolder(), latest = folder / "latest.index.json";
  Save(folder / kSingle, 1, 2);
  fs::create_symlink(kIndex, latest);
  Save(latest, 2, 3);
  EXPECT_TRUE(is_symlink(latest));
  EXPECT_EQ(Loaded(latest), 2);
  EXPECT_EQ(Loaded(folder / kSingle), 2);

  const fs::path elsewhere = ScratchFolder();
  fs::create_symlink(elsewhere / "not_yet", folder / "link");
  Save(folder / "link", 3, kOneFile);
  EXPECT_TRUE(is_symlink(folder / "link"));
  EXPECT_THAT(NamesIn(elsewhere), ElementsAre("not_yet"));
}

TEST(CheckpointTest, RefusesAFolderInItsPlaceBeforeItChangesAnything) {
  const fs::path folder = ScratchFolder(), path = folder / kSingle;
  fs::create_directory(path);
  EXPECT_FAILS(Save(path, 1, 2), path.native(), "not a regular file");
  EXPECT_THAT(NamesIn(folder), ElementsAre(kSingle));
  EXPECT_FAILS(Save(folder / "no/m", 1, 2), (folder / "no/m").native(), "No such file");
}

}  // namespace
}  // namespace tenuto::test
