#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "tenuto/error.h"

namespace tenuto::files {

template <typename... Parts>
[[noreturn]] void Refuse(const Parts&... cause) {
  throw Error(absl::StrCat(cause...));
}

// Does the work, and puts the path in front of any error.
template <typename Work>
auto Naming(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (const OutOfMemoryError& error) {
    throw OutOfMemoryError(absl::StrCat(path.native(), ": ", error.what()));
  } catch (const std::exception& error) {
    Refuse(path.native(), ": ", error.what());
  }
}

// A regular file, mapped for reading. Errors give the cause alone, here and below: see Naming.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

// Replaces the file in one step, so that a reader sees all of the old one or all of the new one.
// It follows a symbolic link, and keeps the permissions of the file that it replaces.
void WriteAtomically(const std::filesystem::path& path, std::span<const std::string_view> parts);
// The same, but for the owner alone, and whatever was there.
void WritePrivately(const std::filesystem::path& path, std::string_view bytes);

}  // namespace tenuto::files
