#include "runtime/host/cgroups.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"

namespace tenuto::runtime {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// Version 1 writes "no limit" as the largest multiple of the page size.
constexpr int64_t kUnlimited = int64_t{1} << 62;

// Where a part of a hierarchy can be seen.
struct Mount {
  Words controllers;  // among other options; none in version 2
  fs::path top_group, folder;
};

// "36 27 0:32 /docker/1f /sys/fs/cgroup/cpu rw shared:9 - cgroup cgroup rw,cpu,cpuacct"
std::vector<Mount> ReadMounts(const fs::path& root) {
  std::vector<Mount> mounts;
  std::ifstream file(root / "proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    const Words words = absl::StrSplit(line, ' ');
    const auto dash = std::ranges::find(words, "-");
    std::string top_group, folder;  // a space in these is written \040
    if (dash - words.begin() < 5 || words.end() - dash < 4 || !dash[1].starts_with("cgroup") ||
        !absl::CUnescape(words[3], &top_group) || !absl::CUnescape(words[4], &folder)) {
      continue;
    }
    Mount& mount = mounts.emplace_back(Words(), top_group, root / fs::path(folder).relative_path());
    if (dash[1] == "cgroup") mount.controllers = absl::StrSplit(dash[3], ',');
  }
  return mounts;
}

// From the top of the mount down to the group. None if the mount does not show the group.
std::vector<fs::path> FoldersDownTo(const fs::path& group, const Mount& mount) {
  std::vector<fs::path> folders = {mount.folder};
  for (const fs::path& name : group.lexically_relative(mount.top_group)) {
    if (name == "..") return {};
    if (name != ".") folders.push_back(folders.back() / name);
  }
  return folders;
}

void Lower(std::optional<int64_t>& limit, int64_t value) {
  if (value > 0 && value < kUnlimited) limit = std::min(value, limit.value_or(value));
}

// Where there is no limit, these files say "max" or -1.
void LowerToGroup(const fs::path& folder, CgroupLimits& limits) {
  int64_t quota = 0, period = 0;
  if (std::ifstream(folder / "cpu.max") >> quota >> period ||
      (std::ifstream(folder / "cpu.cfs_quota_us") >> quota &&
       std::ifstream(folder / "cpu.cfs_period_us") >> period)) {
    if (quota > 0 && period > 0) Lower(limits.processors, ((quota - 1) / period) + 1);
  }
  int64_t bytes = 0;
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (std::ifstream(folder / name) >> bytes) Lower(limits.memory_bytes, bytes);
  }
  // Version 1 also tells of the ancestors that a container cannot see.
  std::ifstream statistics(folder / "memory.stat");
  for (std::string key; statistics >> key >> bytes;) {
    if (key == "hierarchical_memory_limit") Lower(limits.memory_bytes, bytes);
  }
}

}  // namespace

CgroupLimits ReadCgroupLimits(const fs::path& root) {
  CgroupLimits limits;
  // A container's own group is usually here, which serves even where /proc says nothing.
  LowerToGroup(root / "sys/fs/cgroup", limits);
  const std::vector<Mount> mounts = ReadMounts(root);
  std::ifstream groups(root / "proc/self/cgroup");
  // "4:cpu,cpuacct:/docker/1f" in version 1, and "0::/user.slice" in version 2.
  for (std::string line; std::getline(groups, line);) {
    const Words fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const Words controllers = absl::StrSplit(fields[1], ',', absl::SkipEmpty());
    for (const Mount& mount : mounts) {
      const bool is_its_hierarchy = controllers.empty()
                                        ? mount.controllers.empty()
                                        : absl::c_linear_search(mount.controllers, controllers[0]);
      if (!is_its_hierarchy) continue;
      for (const fs::path& folder : FoldersDownTo(fields[2], mount)) LowerToGroup(folder, limits);
    }
  }
  return limits;
}

}  // namespace tenuto::runtime
