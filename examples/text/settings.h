#pragma once

#include <cstdint>
#include <vector>

#include "examples/text/input_file.h"
#include "nlohmann/json.hpp"

namespace text {

// The keys of a JSON file. Reading one that is absent leaves its default in place.
class Settings {
 public:
  explicit Settings(const nlohmann::json& values) : values_(values) {}

  template <typename T>
  void Read(const char* key, T& value) const {
    if (!Has(key)) return;
    try {
      values_[key].get_to(value);
    } catch (const nlohmann::json::exception& error) {
      Refuse(key, " has the wrong type: ", error.what());
    }
  }

  void ReadSize(const char* key, int64_t& size, int64_t least = 1) const;

  // The key holds null, one id or a list of them.
  void ReadTokens(const char* key, std::vector<int64_t>& tokens) const;

  bool Has(const char* key) const;

  // Refuses the key, unless it is absent or has the value at which it does nothing.
  void RequireNeutral(const char* key, const nlohmann::json& neutral) const;

 private:
  const nlohmann::json& values_;
};

}  // namespace text
