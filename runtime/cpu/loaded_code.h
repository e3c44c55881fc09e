#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "runtime/machine_code.h"

namespace tenuto::runtime {

// Images in one stretch of executable memory, which is freed with this object. They may import the
// functions of external_functions.h.
class LoadedCode {
 public:
  // Throws Error if an image is malformed, or the system gives no executable memory.
  explicit LoadedCode(std::span<const CodeImagePtr> images);
  LoadedCode(const LoadedCode&) = delete;
  LoadedCode& operator=(const LoadedCode&) = delete;
  ~LoadedCode();

  // The address of a function in one of these loaded images. Throws Error if none has it.
  void* Find(std::span<const CodeImagePtr> images, const std::string& function) const;

 private:
  std::byte* memory_ = nullptr;
  size_t size_ = 0;
  absl::flat_hash_map<CodeImagePtr, size_t> starts_;
};

}  // namespace tenuto::runtime
