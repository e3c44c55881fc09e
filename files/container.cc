#include "files/container.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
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

Container OpenContainer(Format format, std::string_view file) {
  const std::string_view start = file.substr(0, kMaxLine);
  const std::string name = absl::StrCat(format.name, " ");
  if (!start.starts_with(name) && !name.starts_with(start)) {
    Refuse("this is not a ", format.name, " file");
  }
  const size_t line_bytes = start.find('\n');
  if (line_bytes == std::string_view::npos) Refuse("the file is cut off in its first line");
  const std::vector<std::string_view> words = absl::StrSplit(start.substr(0, line_bytes), ' ');
  const auto number = [&](size_t i) {
    uint64_t value = 0;
    if (i >= words.size() || !absl::SimpleAtoi(words[i], &value)) {
      Refuse("the first line is damaged");
    }
    return value;
  };
  if (number(1) != static_cast<uint64_t>(format.version)) {
    Refuse("the file has version ", number(1), " of its format, and this release of Tenuto reads ",
           format.version);
  }
  const std::string_view header = file.substr(line_bytes + 1, number(2));
  const size_t payload_start = Aligned(line_bytes + 1 + header.size());
  if (header.size() < number(2) || file.size() < payload_start ||
      file.size() - payload_start < number(4)) {
    Refuse("the file is cut off");
  }
  if (Checksum(header) != number(3) || file.size() - payload_start > number(4)) {
    Refuse("the file is damaged");
  }
  return {header, file.substr(payload_start)};
}

}  // namespace tenuto::files
