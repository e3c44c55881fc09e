#pragma once

// The keys under "tokenizer.ggml." in a GGUF file's metadata. Errors name the key in full.

#include <cstdint>
#include <string>
#include <string_view>

#include "nlohmann/json_fwd.hpp"

namespace text {

class GgufKeys {
 public:
  explicit GgufKeys(const nlohmann::json& metadata) : metadata_(metadata) {}

  static std::string FullName(std::string_view key);

  bool Has(std::string_view key) const;
  bool Flag(std::string_view key, bool if_absent) const;
  // The rest refuse a key that is absent.
  const std::string& Text(std::string_view key) const;
  const nlohmann::json& Texts(std::string_view key) const;
  // A list with a number for each token.
  const nlohmann::json& Numbers(std::string_view key) const;
  // One of the vocabulary's.
  int64_t Id(std::string_view key) const;

 private:
  const nlohmann::json& At(std::string_view key) const;

  const nlohmann::json& metadata_;
};

}  // namespace text
