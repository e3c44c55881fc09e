#pragma once

// Machine code that can be stored, and loaded again with no linker.

#include <cstdint>
#include <map>
#include <string>

namespace tenuto::runtime {

// It runs at any address. Offsets count from the first byte.
struct CodeImage {
  std::string bytes;
  std::map<std::string, int64_t> functions;
  // Words to fill with the addresses of these: see external_functions.h.
  std::map<std::string, int64_t> imports;
};

class LoadedImage {
 public:
  // Throws Error if the image is malformed, or the system gives no executable memory.
  explicit LoadedImage(const CodeImage& image);
  LoadedImage(const LoadedImage&) = delete;
  LoadedImage& operator=(const LoadedImage&) = delete;
  ~LoadedImage();

  const std::map<std::string, void*>& functions() const { return functions_; }

 private:
  void* memory_;
  size_t size_;
  std::map<std::string, void*> functions_;
};

}  // namespace tenuto::runtime
