#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "nlohmann/json_fwd.hpp"

namespace gpt2 {

// A text file of a model's folder. Every complaint about it starts with its path.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  std::string_view bytes() const { return bytes_; }

  // The JSON object that the file holds.
  nlohmann::json ParseObject() const;

  template <typename... Pieces>
  [[noreturn]] void Refuse(const Pieces&... cause) const {
    throw std::runtime_error(absl::StrCat(path_.native(), ": ", cause...));
  }

 private:
  std::filesystem::path path_;
  std::string bytes_;
};

}  // namespace gpt2
