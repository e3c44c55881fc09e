#pragma once

// The bytes of a small GGUF file.

#include <cstdint>
#include <string>
#include <string_view>

namespace tenuto::test {

template <typename T>
std::string BytesOf(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

inline std::string GgufText(std::string_view text) {
  return BytesOf(uint64_t{text.size()}).append(text);
}

// It has the keys "name" and "list", the float32 tensor "pair", and "block", which is one block of
// Q8_0 unless another type or offset is given.
inline std::string SampleGguf(uint32_t type = 8, uint64_t offset = 32) {
  const auto u32 = BytesOf<uint32_t>;
  const auto u64 = BytesOf<uint64_t>;
  std::string file = "GGUF" + u32(3) + u64(2) + u64(2);
  file += GgufText("name") + u32(8) + GgufText("sample");
  file += GgufText("list") + u32(9) + u32(5) + u64(2) + u32(7) + u32(-1);
  file += GgufText("pair") + u32(1) + u64(2) + u32(0) + u64(0);
  file += GgufText("block") + u32(2) + u64(32) + u64(1) + u32(type) + u64(offset);
  file.resize((file.size() + 31) / 32 * 32);
  file += BytesOf(1.5F) + BytesOf(-2.0F) + std::string(24, '\0');
  return file + BytesOf<uint16_t>(0x3800) + std::string(31, '\x06') + '\xff';
}

}  // namespace tenuto::test
