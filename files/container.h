#pragma once

// The frame of Tenuto's own files: one line, a header that it vouches for, and then a payload that
// starts at a multiple of 64 bytes.
//
//   <format> <version> <bytes of header> <its CRC-32C> <bytes of payload>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tenuto::files {

inline constexpr size_t kPayloadAlignment = 64;

struct Format {
  std::string_view name;
  int64_t version;
};

struct Container {
  std::string_view header, payload;
};

// All that comes before the payload.
std::string ContainerPreamble(Format format, std::string_view header, size_t payload_bytes);
// Throws unless the file is whole, and of this format and version.
Container OpenContainer(Format format, std::string_view file);

}  // namespace tenuto::files
