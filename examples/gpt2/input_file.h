#pragma once

// The text files of a model's folder. Every complaint about one starts with its path.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <stdexcept>
#include <string>

#include "absl/strings/str_cat.h"
#include "nlohmann/json_fwd.hpp"

namespace gpt2 {

template <typename... Pieces>
[[noreturn]] void Refuse(const Pieces&... cause) {
  throw std::runtime_error(absl::StrCat(cause...));
}

// Does the work, and puts the path in front of any error.
void Naming(const std::filesystem::path& path, const std::function<void()>& work);

// These two give the file's contents to `use`, and name the file in its errors too.
void ReadText(const std::filesystem::path& path,
              const std::function<void(const std::string&)>& use);
void ReadObject(const std::filesystem::path& path, const std::function<void(nlohmann::json&)>& use);

// Whether a setting, given as a JSON pointer, is there and not null, false, 0 or empty.
bool IsSet(const nlohmann::json& object, const char* setting);
// Refuses each of them that is.
void RequireOff(const nlohmann::json& object, std::initializer_list<const char*> settings);

int64_t TokenId(const nlohmann::json& value);

}  // namespace gpt2
