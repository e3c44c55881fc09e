#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "examples/text/chat/value.h"

namespace text::jinja {

// As Python's `json.dumps(value, ensure_ascii=False, indent=indent)`.
std::string ToJson(const Value& value, std::optional<int64_t> indent);

}  // namespace text::jinja
