// The trees are laid out as the kernel's documentation of cgroups and of mountinfo has them.

#include "runtime/host/cgroups.h"

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "gtest/gtest.h"
#include "tests/support/scratch.h"

namespace tenuto::runtime {
namespace {

constexpr const char* kVersion2Mounts =
    "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 master:2 - cgroup2 cgroup2 rw,nsdelegate\n";
constexpr const char* kNoVersion1Limit = "9223372036854771712\n";

CgroupLimits LimitsOf(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = test::ScratchFolder();
  for (const auto& [name, text] : files) {
    create_directories((root / name).parent_path());
    test::WriteFile(root / name, text);
  }
  return ReadCgroupLimits(root);
}

void ExpectLimits(const CgroupLimits& limits, std::optional<int64_t> processors,
                  std::optional<int64_t> memory_bytes) {
  EXPECT_EQ(limits.processors, processors);
  EXPECT_EQ(limits.memory_bytes, memory_bytes);
}

TEST(CgroupsTest, AContainerWithItsOwnNamespace) {
  ExpectLimits(LimitsOf({{"proc/self/mountinfo", kVersion2Mounts},
                         {"proc/self/cgroup", "0::/\n"},
                         {"sys/fs/cgroup/cpu.max", "150000 100000\n"},
                         {"sys/fs/cgroup/memory.max", "5000\n"}}),
               2, 5000);
}

TEST(CgroupsTest, NestedGroupsGiveTheLeastOfTheAncestors) {
  ExpectLimits(LimitsOf({{"proc/self/mountinfo", kVersion2Mounts},
                         {"proc/self/cgroup", "0::/a/b:c/d\n"},
                         {"sys/fs/cgroup/a/cpu.max", "300000 100000\n"},
                         {"sys/fs/cgroup/a/memory.max", "9000\n"},
                         {"sys/fs/cgroup/a/b:c/cpu.max", "max 100000\n"},
                         {"sys/fs/cgroup/a/b:c/memory.max", "max\n"},
                         {"sys/fs/cgroup/a/b:c/d/cpu.max", "400000 50000\n"},
                         {"sys/fs/cgroup/a/b:c/d/memory.max", "7000\n"},
                         {"sys/fs/cgroup/a/b:c/d/child/memory.max", "10\n"},
                         {"sys/fs/cgroup/a/sibling/cpu.max", "1000 100000\n"}}),
               3, 7000);
}

TEST(CgroupsTest, Version1HasAGroupInEachHierarchy) {
  ExpectLimits(
      LimitsOf(
          {{"proc/self/mountinfo",
            "31 30 0:27 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
            "32 30 0:28 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
            "33 30 0:29 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
            "34 30 0:30 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"},
           {"proc/self/cgroup", "5:memory:/job/step\n4:cpuset:/x\n3:cpu,cpuacct:/batch\n0::/x\n"},
           {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
           {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
           {"sys/fs/cgroup/cpu,cpuacct/batch/cpu.cfs_quota_us", "400000\n"},
           {"sys/fs/cgroup/cpu,cpuacct/batch/cpu.cfs_period_us", "100000\n"},
           {"sys/fs/cgroup/cpu,cpuacct/x/cpu.cfs_quota_us", "100000\n"},
           {"sys/fs/cgroup/cpu,cpuacct/x/cpu.cfs_period_us", "100000\n"},
           {"sys/fs/cgroup/memory/memory.limit_in_bytes", kNoVersion1Limit},
           {"sys/fs/cgroup/memory/x/memory.limit_in_bytes", "10\n"},
           {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "8000\n"},
           {"sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", kNoVersion1Limit}}),
      4, 8000);
}

TEST(CgroupsTest, AMountMayStartAtTheContainersGroup) {
  ExpectLimits(
      LimitsOf({{"proc/self/mountinfo",
                 "31 30 0:27 /docker/1f /my\\040groups/cpu ro - cgroup cgroup rw,cpu\n"
                 "32 30 0:27 /docker/1 /other ro - cgroup cgroup rw,cpu\n"
                 "33 30 0:29 /docker/1f /my\\040groups/memory ro - cgroup cgroup rw,memory\n"},
                {"proc/self/cgroup", "5:memory:/docker/1f\n3:cpu:/docker/1f/inner\n"},
                {"my groups/cpu/inner/cpu.cfs_quota_us", "250000\n"},
                {"my groups/cpu/inner/cpu.cfs_period_us", "100000\n"},
                {"other/cpu.cfs_quota_us", "1000\n"},
                {"other/cpu.cfs_period_us", "100000\n"},
                {"my groups/memory/memory.limit_in_bytes", kNoVersion1Limit},
                {"my groups/memory/memory.stat", "cache 12\nhierarchical_memory_limit 6000\n"}}),
      3, 6000);
}

TEST(CgroupsTest, WhatIsMissingOrUnlimitedSetsNoLimit) {
  ExpectLimits(LimitsOf({}), std::nullopt, std::nullopt);
  ExpectLimits(LimitsOf({{"sys/fs/cgroup/cpu.max", "1000 100000\n"}}), 1, std::nullopt);
  ExpectLimits(
      LimitsOf({{"proc/self/mountinfo", std::string("-\n1 2 - cgroup\n") + kVersion2Mounts},
                {"proc/self/cgroup", "\nodd\n0::/a\n0::/../b\n"},
                {"sys/fs/b/memory.max", "10\n"},
                {"sys/fs/cgroup/a/cpu.max", "100 0\n"},
                {"sys/fs/cgroup/a/memory.max", "max\n"}}),
      std::nullopt, std::nullopt);
}

}  // namespace
}  // namespace tenuto::runtime
