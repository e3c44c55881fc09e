#include "files/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "files/file.h"

namespace tenuto::files {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDraftPrefix = ".tenuto";
constexpr int kMaxLinks = 40;  // as in Linux

enum class Flush : uint8_t { kNo, kYes };

void Create(const fs::path& path, Parts parts, const std::optional<Permissions>& permissions,
            Flush flush) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                        permissions ? permissions->mode : DEFFILEMODE);
  Require(file >= 0, "write");
  absl::Cleanup remover = [&] { unlink(path.c_str()); };
  absl::Cleanup closer = [file] { close(file); };
  if (permissions) {
    // Only root can keep another's ownership, and only a member the group.
    std::ignore = fchown(file, permissions->owner, permissions->group) == 0 ||
                  fchown(file, -1, permissions->group) == 0;
    Require(fchmod(file, permissions->mode) == 0, "write");
  }
  for (std::string_view rest : parts) {
    while (!rest.empty()) {
      const ssize_t written = write(file, rest.data(), rest.size());
      Require(written > 0 || errno == EINTR, "write");
      if (written > 0) rest.remove_prefix(written);
    }
  }
  // Otherwise a loss of power could keep the rename and lose the contents. EINVAL is from a file
  // system that has no such thing.
  if (flush == Flush::kYes) Require(fdatasync(file) == 0 || errno == EINVAL, "write");
  std::move(closer).Cancel();
  Require(close(file) == 0, "write");
  std::move(remover).Cancel();
}

void Replace(const fs::path& path, Parts parts, const std::optional<Permissions>& permissions,
             Flush flush) {
  const fs::path draft =
      path.parent_path() / absl::StrCat(kDraftPrefix, "-", getpid(), "-", std::random_device()());
  Create(draft, parts, permissions, flush);
  absl::Cleanup remover = [&] { unlink(draft.c_str()); };
  Require(std::rename(draft.c_str(), path.c_str()) == 0, "write");
  std::move(remover).Cancel();
}

}  // namespace

std::optional<Permissions> PermissionsToReplace(const fs::path& path) {
  struct stat old = {};
  if (stat(path.c_str(), &old) != 0) return std::nullopt;
  if (!S_ISREG(old.st_mode)) Refuse("this is not a regular file");
  Require(access(path.c_str(), W_OK) == 0, "write");
  return Permissions{old.st_mode & ACCESSPERMS, old.st_uid, old.st_gid};
}

fs::path FollowLinks(fs::path path) {
  for (int links = 0; fs::is_symlink(path); ++links) {
    if (links == kMaxLinks) Refuse("the symbolic links form a loop");
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

void WriteNew(const fs::path& path, Parts parts, const std::optional<Permissions>& permissions) {
  Create(path, parts, permissions, Flush::kYes);
}

void WriteAtomically(const fs::path& path, Parts parts) {
  const std::optional<Permissions> permissions = PermissionsToReplace(path);
  Replace(FollowLinks(path), parts, permissions, Flush::kYes);
}

void WritePrivately(const fs::path& path, std::string_view bytes) {
  Replace(path, {&bytes, 1}, Permissions{S_IRUSR | S_IWUSR, geteuid(), getegid()}, Flush::kNo);
}

bool IsDraftName(std::string_view name) {
  const std::vector<std::string_view> words = absl::StrSplit(name, '-');
  const auto is_number = [](std::string_view word) {
    return !word.empty() && std::ranges::all_of(word, absl::ascii_isdigit);
  };
  return words.size() == 3 && words[0] == kDraftPrefix && is_number(words[1]) &&
         is_number(words[2]);
}

}  // namespace tenuto::files
