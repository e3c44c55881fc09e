#include "files/container.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "files/file.h"

namespace tenuto::files {
namespace {

constexpr size_t kMaxLine = 128;

uint32_t Checksum(std::string_view header) {
  return static_cast<uint32_t>(absl::ComputeCrc32c(header));
}

size_t Aligned(size_t bytes) {
  return (bytes + kPayloadAlignment - 1) / kPayloadAlignment * kPayloadAlignment;
}

}  // namespace

std::string ContainerPreamble(Format format, std::string_view header, size_t payload_bytes) {
  std::string text = absl::StrCat(format.name, " ", format.version, " ", header.size(), " ",
                                  Checksum(header), " ", payload_bytes, "\n", header);
  text.resize(Aligned(text.size()), '\n');
  return text;
}

Container OpenContainer(Format format, const InputFile& file) {
  const std::string start = file.Read(0, kMaxLine);
  const std::string name = absl::StrCat(format.name, " ");
  if (!start.starts_with(name) && !name.starts_with(start)) {
    Refuse("this is not a ", format.name, " file");
  }
  const size_t line_bytes = start.find('\n');
  if (line_bytes == std::string_view::npos) Refuse("the file is cut off in its first line");
  const std::vector<std::string> words = absl::StrSplit(start.substr(0, line_bytes), ' ');
  const auto number = [&](size_t i) {
    uint64_t value = 0;
    if (i >= words.size() || !absl::SimpleAtoi(words[i], &value)) {
      Refuse("the first line is damaged");
    }
    return value;
  };
  if (number(1) < 1 || std::cmp_greater(number(1), format.version)) {
    Refuse("the file has version ", number(1),
           " of its format, and this release of Tenuto reads up to ", format.version);
  }
  // The lengths are checked first, so that a damaged one costs no memory.
  const uint64_t header_bytes = number(2), payload_bytes = number(4);
  const uint64_t payload_offset = Aligned(line_bytes + 1 + std::min(header_bytes, file.size()));
  if (file.size() < payload_offset || file.size() - payload_offset < payload_bytes) {
    Refuse("the file is cut off");
  }
  if (file.size() - payload_offset > payload_bytes) Refuse("the file is damaged");
  std::string header = file.Read(line_bytes + 1, header_bytes);
  if (Checksum(header) != number(3)) Refuse("the file is damaged");
  return {std::move(header), payload_offset, payload_bytes};
}

}  // namespace tenuto::files
