#pragma once

// The text files of a model's folder. Every complaint about one starts with its path.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "nlohmann/json_fwd.hpp"

namespace text {

template <typename... Pieces>
[[noreturn]] void Refuse(const Pieces&... cause) {
  throw std::runtime_error(absl::StrCat(cause...));
}

// Does the work, and puts the path in front of any error.
void Naming(const std::filesystem::path& path, const std::function<void()>& work);

// A large list or object, whose entries go to `take` as they are parsed and are then dropped. It is
// left empty. The key of a list's entry is "".
struct Streamed {
  std::string pointer;  // such as "/model/vocab"
  std::function<void(const std::string& key, const nlohmann::json& value)> take;
};

// These two give the file's contents to `use`, and name the file in its errors too.
void ReadText(const std::filesystem::path& path,
              const std::function<void(const std::string&)>& use);
void ReadObject(const std::filesystem::path& path, const std::function<void(nlohmann::json&)>& use,
                const std::vector<Streamed>& streamed = {});

// Whether a setting, given as a JSON pointer, is there and not null, false, 0 or empty.
bool IsSet(const nlohmann::json& object, const char* setting);
// Refuses each of them that is.
void RequireOff(const nlohmann::json& object, std::initializer_list<const char*> settings);

int64_t TokenId(const nlohmann::json& value);

}  // namespace text
