#pragma once

// The header of a GGUF file, of version 2 or 3.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "files/input_file.h"
#include "files/stored_array.h"
#include "tenuto/gguf_value.h"

namespace tenuto::files {

struct GgufType {
  uint32_t number;
  std::string_view name;
  ScalarType dtype = kUInt8;
  // Of a quantised type. They are 0 for one whose elements are of `dtype`.
  int64_t block_elements = 0, block_bytes = 0;
};

// Throws for a type that is not supported.
const GgufType& GgufTypeNamed(std::string_view name);

struct GgufHeader {
  struct Entry {
    const GgufType* type;
    StoredArray array;  // as GgufTensor::data has it
  };

  std::map<std::string, GgufValue> metadata;
  std::map<std::string, Entry> tensors;
};

// Each tensor lies within the file, and overlaps no other.
GgufHeader ParseGguf(const InputFile& file);

}  // namespace tenuto::files
