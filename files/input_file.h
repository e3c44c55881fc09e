#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace tenuto::files {

// A regular file that is not empty, open for reading. Its methods are safe across threads.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  // When it was opened.
  uint64_t size() const { return status_.st_size; }

  // Fewer than `bytes` if the file ends sooner.
  std::string Read(uint64_t offset, uint64_t bytes) const;
  // The range must lie within size().
  void ReadInto(uint64_t offset, std::span<std::byte> destination) const;

  // All of it, for as long as the result lives. Unlike what is read, this shows later writes into
  // the file, and touching it is SIGBUS once the file has been cut short.
  std::shared_ptr<std::byte> Map() const;

  // Throws if the file has been written since it was opened, as what was read may then be mixed.
  void RequireUnchanged() const;
  // Whether the path still leads to this very file.
  bool IsAt(const std::filesystem::path& path) const;

 private:
  int descriptor_;
  struct stat status_ = {};
};

}  // namespace tenuto::files
