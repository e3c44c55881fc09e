#pragma once

#include <filesystem>

namespace tenuto::files {

// Waits until no other thread or process holds the lock of this path. The file exists only while it
// is held, or after its holder was killed.
class LockFile {
 public:
  explicit LockFile(std::filesystem::path path);
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;
  ~LockFile();

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace tenuto::files
