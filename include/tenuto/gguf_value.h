#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace tenuto {

// An entry of a GGUF file's metadata. An integer is an int64_t, unless only uint64_t can hold it.
struct GgufValue {
  std::variant<bool, int64_t, uint64_t, double, std::string, std::vector<GgufValue>> value;
};

}  // namespace tenuto
