#include "files/lock_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <utility>

#include "files/file.h"

namespace tenuto::files {

LockFile::LockFile(std::filesystem::path path) : path_(std::move(path)) {
  while (true) {
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE);
    // Another user's file. Reading is enough for a lock, except over NFS.
    if (descriptor_ < 0 && errno == EACCES) {
      descriptor_ = open(path_.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE);
    }
    Require(descriptor_ >= 0, "write");
    // Some cluster file systems are mounted with no locks, and must still take a save.
    if (TEMP_FAILURE_RETRY(flock(descriptor_, LOCK_EX)) != 0) return;
    struct stat held = {}, named = {};
    if (fstat(descriptor_, &held) == 0 && stat(path_.c_str(), &named) == 0 &&
        held.st_ino == named.st_ino) {
      return;
    }
    close(descriptor_);  // the holder before us has removed this file
  }
}

LockFile::~LockFile() {
  unlink(path_.c_str());
  flock(descriptor_, LOCK_UN);  // closing would not do, if a forked child has the descriptor too
  close(descriptor_);
}

}  // namespace tenuto::files
