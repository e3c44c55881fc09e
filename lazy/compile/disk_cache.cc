#include "lazy/compile/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/settings.h"
#include "files/container.h"
#include "files/file.h"
#include "files/input_file.h"
#include "files/output_file.h"
#include "runtime/serialized/stored_program.h"

namespace tenuto::lazy {
namespace {

namespace fs = std::filesystem;
using base::Setting;
using files::Refuse;

constexpr files::Format kFormat = {"tenuto.cache", 1};
constexpr int64_t kDefaultMebibytes = 512, kMaxMebibytes = UINT32_MAX;
constexpr size_t kNameLength = 16;
// A draft is written in milliseconds, so one this old is from a process that was killed.
constexpr std::chrono::hours kDraftLifetime{1};
// The folder is measured again once this share of the cap has been written.
constexpr uint64_t kSweepsPerCap = 16;

constinit std::atomic<bool> has_warned = false;
constinit std::atomic<uint64_t> written_since_sweep = UINT64_MAX / 2;  // so the first write sweeps

void Warn(const std::exception& error) {
  if (has_warned.exchange(true)) return;
  absl::FPrintF(stderr, "tenuto: warning: the disk cache: %s\n", error.what());
}

fs::path Home() {
  if (const auto own = Setting("TENUTO_CACHE_DIR"); !own.empty()) return own;
  if (const auto caches = Setting("XDG_CACHE_HOME"); caches.starts_with('/')) {
    return fs::path(caches) / "tenuto";
  }
  if (Setting("HOME").empty()) Refuse("neither TENUTO_CACHE_DIR nor HOME is set");
  return fs::path(Setting("HOME")) / ".cache/tenuto";
}

// Whether it exists. An entry is code, so no one else may have been able to put it there.
bool IsPrivate(const fs::path& path) {
  struct stat status = {};
  if (lstat(path.c_str(), &status) != 0) return false;
  if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    Refuse(path.native(), " is a link, or others can write to it");
  }
  return true;
}

struct Entry {
  Entry(const std::string& graph, std::string_view target)
      : key(absl::StrCat(kBuildId, " ", target, "\n", graph, "\n")),
        folder(Home() / "programs"),
        path(folder / absl::StrFormat("%0*x", kNameLength, std::hash<std::string>()(key))) {}

  std::string key;
  fs::path folder, path;
};

bool IsEntryName(std::string_view name) {
  return name.size() == kNameLength && std::ranges::all_of(name, absl::ascii_isxdigit);
}

// Other caches name their files by hashes too.
bool StartsAsEntry(const fs::path& path) try {
  return files::InputFile(path).Read(0, kFormat.name.size()) == kFormat.name;
} catch (const Error&) {
  return false;
}

// Removes the entries unused longest, and abandoned drafts. Other processes may be doing the same.
// Any other file in the folder is neither counted nor touched.
void Sweep(const fs::path& folder, uint64_t cap) {
  const uint64_t room = cap - (cap / kSweepsPerCap);
  const fs::file_time_type now = fs::file_time_type::clock::now();
  std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> entries;
  uint64_t total = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    std::error_code is_gone;
    const std::string name = file.path().filename();
    const bool is_entry = IsEntryName(name);
    if ((!is_entry && !files::IsDraftName(name)) || file.is_symlink(is_gone)) continue;
    const uint64_t bytes = file.file_size(is_gone);
    if (is_gone) continue;
    const fs::file_time_type time = file.last_write_time(is_gone);
    if (is_gone) continue;
    if (is_entry) {
      entries.emplace_back(time, bytes, file.path());
      total += bytes;
    } else if (time < now - kDraftLifetime) {
      fs::remove(file.path());
    }
  }
  if (total <= room) return;  // as is usual, and then no file need be opened
  std::ranges::sort(entries, std::greater());
  uint64_t newer = 0;
  for (const auto& [time, bytes, path] : entries) {
    if (!StartsAsEntry(path)) continue;
    newer += bytes;
    if (newer > room) fs::remove(path);
  }
}

}  // namespace

uint64_t DiskCacheCap() {
  const std::string_view size = Setting("TENUTO_CACHE_SIZE");
  if (base::SaysOff(size) || base::SaysOff(Setting("TENUTO_CACHE_DIR"))) return 0;
  const std::optional<int64_t> mebibytes =
      base::Says(size, "") ? kDefaultMebibytes : base::NumberIn(size, 0, kMaxMebibytes);
  if (!mebibytes) base::RefuseSetting("TENUTO_CACHE_SIZE", "a whole number of MiB, or off");
  return static_cast<uint64_t>(*mebibytes) << 20;
}

std::unique_ptr<runtime::Executable> LoadFromDisk(const std::string& graph, std::string_view target,
                                                  Loader load) try {
  if (DiskCacheCap() == 0) return nullptr;
  const Entry entry(graph, target);
  if (!IsPrivate(entry.folder) || !IsPrivate(entry.path)) return nullptr;
  return files::Naming(entry.path, [&]() -> std::unique_ptr<runtime::Executable> {
    const std::string text = OpenContainer(kFormat, files::InputFile(entry.path)).header;
    if (!text.starts_with(entry.key)) return nullptr;  // another key has the same hash
    utimensat(AT_FDCWD, entry.path.c_str(), nullptr, 0);
    return load(runtime::ParseProgram(std::string_view(text).substr(entry.key.size())));
  });
} catch (const std::exception& error) {
  Warn(error);
  return nullptr;
}

void SaveToDisk(const std::string& graph, std::string_view target,
                const runtime::CompiledProgram& compiled) try {
  const uint64_t cap = DiskCacheCap();
  if (cap == 0) return;
  const Entry entry(graph, target);
  const std::string text = ContainerPreamble(kFormat, entry.key + StoreProgram(compiled), 0);
  fs::create_directories(Home());
  mkdir(entry.folder.c_str(), S_IRWXU);
  IsPrivate(entry.folder);
  files::Naming(entry.path, [&] { files::WritePrivately(entry.path, text); });
  written_since_sweep += text.size();
  if (written_since_sweep < cap / kSweepsPerCap) return;
  written_since_sweep = 0;
  Sweep(entry.folder, cap);
} catch (const std::exception& error) {
  Warn(error);
}

}  // namespace tenuto::lazy
