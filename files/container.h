#pragma once

// The frame of Tenuto's own files: one line, a header that it vouches for, and then a payload that
// starts at a multiple of 64 bytes.
//
//   <format> <version> <bytes of header> <its CRC-32C> <bytes of payload>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "files/input_file.h"

namespace tenuto::files {

inline constexpr size_t kPayloadAlignment = 64;

struct Format {
  std::string_view name;
  int64_t version;  // which is written; those from 1 up to it are read
};

struct Container {
  std::string header;
  uint64_t payload_offset, payload_bytes;
};

// All that comes before the payload.
std::string ContainerPreamble(Format format, std::string_view header, size_t payload_bytes);
// Throws unless the file is whole, and of this format. It does not read the payload.
Container OpenContainer(Format format, const InputFile& file);

}  // namespace tenuto::files
