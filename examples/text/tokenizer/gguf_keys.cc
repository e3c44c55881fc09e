#include "examples/text/tokenizer/gguf_keys.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "absl/strings/str_cat.h"
#include "examples/text/input_file.h"
#include "nlohmann/json.hpp"

namespace text {

using nlohmann::json;

std::string GgufKeys::FullName(std::string_view key) {
  return absl::StrCat("tokenizer.ggml.", key);
}

bool GgufKeys::Has(std::string_view key) const { return metadata_.contains(FullName(key)); }

const json& GgufKeys::At(std::string_view key) const {
  if (!Has(key)) Refuse(FullName(key), " is missing");
  return metadata_[FullName(key)];
}

bool GgufKeys::Flag(std::string_view key, bool if_absent) const {
  if (!Has(key)) return if_absent;
  if (!At(key).is_boolean()) Refuse(FullName(key), " must be true or false");
  return At(key);
}

const std::string& GgufKeys::Text(std::string_view key) const {
  if (!At(key).is_string()) Refuse(FullName(key), " must be a string");
  return At(key).get_ref<const std::string&>();
}

const json& GgufKeys::Texts(std::string_view key) const {
  const json& list = At(key);
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), std::mem_fn(&json::is_string))) {
    Refuse(FullName(key), " must be a list of strings");
  }
  return list;
}

const json& GgufKeys::Numbers(std::string_view key) const {
  const json& list = At(key);
  const auto is_number = [](const json& one) {
    return one.is_number() && !std::isnan(one.get<double>());
  };
  if (!list.is_array() || list.size() != At("tokens").size() ||
      !std::all_of(list.begin(), list.end(), is_number)) {
    Refuse(FullName(key), " must be a list with a number for each token");
  }
  return list;
}

int64_t GgufKeys::Id(std::string_view key) const {
  const json& id = At(key);
  if (!id.is_number_integer() || id.get<uint64_t>() >= At("tokens").size()) {
    Refuse(FullName(key), " is not the id of a token");
  }
  return id;
}

}  // namespace text
