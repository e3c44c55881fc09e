#pragma once

#include <string_view>

#include "nlohmann/json.hpp"

namespace tenuto::files {

// For Tenuto's own files, whose numbers are all whole. The JSON library would cast any other to an
// integer unchecked.
nlohmann::json ParseWholeJson(std::string_view text);

}  // namespace tenuto::files
