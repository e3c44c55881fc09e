#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "tests/support/scratch.h"

namespace gpt2 {

// A fresh folder for a test to write a model's files into.
class ModelFolder {
 public:
  const std::filesystem::path& path() const { return path_; }
  // Returns the file's path.
  std::filesystem::path Write(std::string_view name, std::string_view contents) const {
    return tenuto::test::WriteFile(path_ / name, contents);
  }

 private:
  std::filesystem::path path_ = tenuto::test::ScratchFolder();
};

struct StoredTensor {
  std::string dtype;
  std::vector<int64_t> shape;
  std::string bytes;
};

// The contents of a safetensors file.
std::string SafetensorsFile(std::string_view header, std::string_view data);
std::string SafetensorsFile(const std::map<std::string, StoredTensor>& tensors);

// Matches a function that throws with this in its message.
inline auto Refuses(const std::string& cause) {
  return testing::ThrowsMessage<std::exception>(testing::HasSubstr(cause));
}

}  // namespace gpt2
