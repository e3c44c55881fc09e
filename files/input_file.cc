#include "files/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "files/file.h"

namespace tenuto::files {
namespace {

constexpr std::string_view kChanged = "the file changed while it was being read";

}  // namespace

InputFile::InputFile(const std::filesystem::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0 && errno == ENOENT) Refuse("the file is missing");
  Require(descriptor_ >= 0, "open");
  absl::Cleanup closer = [this] { close(descriptor_); };
  Require(fstat(descriptor_, &status_) == 0, "open");
  if (!S_ISREG(status_.st_mode)) Refuse("this is not a regular file");
  if (size() == 0) Refuse("the file is empty");
  std::move(closer).Cancel();
}

InputFile::~InputFile() { close(descriptor_); }

std::string InputFile::Read(uint64_t offset, uint64_t bytes) const {
  std::string text(std::min(bytes, size() - std::min(offset, size())), '\0');
  ReadInto(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

void InputFile::ReadInto(uint64_t offset, std::span<std::byte> destination) const {
  while (!destination.empty()) {
    const ssize_t count =
        pread(descriptor_, destination.data(), destination.size(), static_cast<off_t>(offset));
    if (count == 0) Refuse(kChanged);
    Require(count > 0 || errno == EINTR, "read");
    if (count < 0) continue;
    destination = destination.subspan(count);
    offset += count;
  }
}

std::shared_ptr<std::byte> InputFile::Map() const {
  void* data = mmap(nullptr, size(), PROT_READ, MAP_PRIVATE, descriptor_, 0);
  Require(data != MAP_FAILED, "map");
  return {static_cast<std::byte*>(data), [bytes = size()](void* start) { munmap(start, bytes); }};
}

void InputFile::RequireUnchanged() const {
  struct stat now = {};
  Require(fstat(descriptor_, &now) == 0, "read");
  if (now.st_size != status_.st_size || now.st_mtim.tv_sec != status_.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec) {
    Refuse(kChanged);
  }
}

bool InputFile::IsAt(const std::filesystem::path& path) const {
  struct stat there = {};
  return stat(path.c_str(), &there) == 0 && there.st_dev == status_.st_dev &&
         there.st_ino == status_.st_ino;
}

}  // namespace tenuto::files
