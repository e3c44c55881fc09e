#pragma once

// What the process's control groups allow it. A container or a systemd unit sees all of its host's
// processors and memory, and may use only these.

#include <cstdint>
#include <filesystem>
#include <optional>

namespace tenuto::runtime {

// Each is the least that the process's own group and its ancestors set, in version 1 or 2.
struct CgroupLimits {
  std::optional<int64_t> processors;  // the quota of time, rounded up
  std::optional<int64_t> memory_bytes;
};

// `root` is the folder that holds proc and sys. A file that is missing sets no limit.
CgroupLimits ReadCgroupLimits(const std::filesystem::path& root = "/");

}  // namespace tenuto::runtime
