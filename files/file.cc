#include "files/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace tenuto::files {
namespace {

void Require(bool has_succeeded, std::string_view action) {
  if (!has_succeeded) Refuse("cannot ", action, ": ", std::generic_category().message(errno));
}

void Replace(const std::filesystem::path& path, std::span<const std::string_view> parts,
             std::optional<mode_t> mode) {
  const std::filesystem::path draft =
      path.parent_path() / absl::StrCat(".tenuto-", getpid(), "-", std::random_device()());
  const int file =
      open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode.value_or(DEFFILEMODE));
  Require(file >= 0, "write");
  absl::Cleanup remover = [&] { unlink(draft.c_str()); };
  absl::Cleanup closer = [file] { close(file); };
  if (mode) Require(fchmod(file, *mode) == 0, "write");
  for (std::string_view rest : parts) {
    while (!rest.empty()) {
      const ssize_t written = write(file, rest.data(), rest.size());
      Require(written > 0 || errno == EINTR, "write");
      if (written > 0) rest.remove_prefix(written);
    }
  }
  std::move(closer).Cancel();
  Require(close(file) == 0 && std::rename(draft.c_str(), path.c_str()) == 0, "write");
  std::move(remover).Cancel();
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0 && errno == ENOENT) Refuse("the file is missing");
  Require(file >= 0, "open");
  const absl::Cleanup closer = [file] { close(file); };
  struct stat status = {};
  Require(fstat(file, &status) == 0, "open");
  if (!S_ISREG(status.st_mode)) Refuse("this is not a regular file");
  if (status.st_size == 0) Refuse("the file is empty");
  const void* data = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  Require(data != MAP_FAILED, "map");
  bytes_ = {static_cast<const char*>(data), static_cast<size_t>(status.st_size)};
}

MappedFile::~MappedFile() { munmap(const_cast<char*>(bytes_.data()), bytes_.size()); }

void WriteAtomically(const std::filesystem::path& path, std::span<const std::string_view> parts) {
  struct stat old = {};
  if (stat(path.c_str(), &old) != 0) return Replace(path, parts, std::nullopt);
  if (!S_ISREG(old.st_mode)) Refuse("this is not a regular file");
  Require(access(path.c_str(), W_OK) == 0, "write");
  Replace(std::filesystem::canonical(path), parts, old.st_mode & ACCESSPERMS);
}

void WritePrivately(const std::filesystem::path& path, std::string_view bytes) {
  Replace(path, {&bytes, 1}, S_IRUSR | S_IWUSR);
}

}  // namespace tenuto::files
