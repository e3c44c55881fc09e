#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "nlohmann/json.hpp"

namespace tenuto::files {

// The keys that lead to a value. An element of a list has the empty key.
using JsonPath = std::span<const std::string>;

// Visits every value in order and keeps none, where a tree could take 30 times the memory of its
// text. An object or a list is visited as an empty one, before what it holds.
void ScanJson(std::string_view text,
              absl::FunctionRef<void(JsonPath path, const nlohmann::json& value)> visit);

// For Tenuto's own files, whose numbers are all whole. The JSON library would cast any other to an
// integer unchecked. `max_structures` limits the objects and lists, before any is built.
nlohmann::json ParseWholeJson(std::string_view text,
                              int64_t max_structures = std::numeric_limits<int64_t>::max());

}  // namespace tenuto::files
