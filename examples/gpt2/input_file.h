#pragma once

#include <filesystem>
#include <stdexcept>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "nlohmann/json_fwd.hpp"

namespace gpt2 {

// A file of a model's folder, mapped for reading. Every complaint about it starts with its path.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  std::string_view bytes() const { return bytes_; }

  // The JSON object that the file holds.
  nlohmann::json ParseObject() const;

  template <typename... Pieces>
  [[noreturn]] void Refuse(const Pieces&... cause) const {
    throw std::runtime_error(absl::StrCat(path_.native(), ": ", cause...));
  }

 private:
  std::filesystem::path path_;
  std::string_view bytes_;
};

}  // namespace gpt2
