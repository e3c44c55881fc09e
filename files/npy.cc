#include "files/npy.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "files/file.h"
#include "ir/dtype.h"

namespace tenuto::files {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kAlignment = 64;
constexpr uint32_t kMaxHeaderBytes = 1 << 20;
constexpr size_t kMaxQuoted = 40;

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  StoredArray Parse() {
    StoredArray array = {};
    std::set<std::string_view> seen;
    Expect("{");
    while (!Accept("}")) {
      const std::string_view key = *seen.insert(Quoted()).first;
      Expect(":");
      if (key == "descr") {
        ParseType(array);
      } else if (key == "shape") {
        array.sizes = Shape();
      } else if (key != "fortran_order") {
        Refuse("the header has the unknown key ", Shown(key));
      } else if (array.is_column_major = Accept("True"); !array.is_column_major) {
        Expect("False");
      }
      Accept(",");
    }
    if (seen.size() != 3) Refuse("the header lacks one of descr, fortran_order and shape");
    return array;
  }

 private:
  static std::string Shown(std::string_view text) {
    return absl::StrCat("'", absl::CHexEscape(text.substr(0, kMaxQuoted)), "'");
  }

  bool Accept(std::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) Refuse("the header has ", Shown(rest_), " where ", token, " should be");
  }

  std::string_view Quoted() {
    const std::string_view quote = Accept("\"") ? "\"" : "'";
    if (quote == "'") Expect(quote);
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    Expect(quote);
    return text;
  }

  void ParseType(StoredArray& array) {
    if (Accept("[")) Refuse("Tenuto has no structured dtypes");
    const std::string_view descr = Quoted();
    const bool has_order = descr.find_first_of("<>|=") == 0;
    const auto found = ir::FindDType(&ir::DTypeInfo::numpy_code, descr.substr(has_order));
    if (!found) Refuse("Tenuto has no dtype for ", Shown(descr));
    array.dtype = *found;
    array.is_big_endian = descr.starts_with('>');
  }

  std::vector<int64_t> Shape() {
    std::vector<int64_t> sizes;
    Expect("(");
    while (!Accept(")")) {
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), sizes.emplace_back());
      if (error != std::errc()) Refuse("the shape has ", Shown(rest_), " where a size should be");
      rest_ = {end, rest_.end()};
      Accept("L");  // from Python 2
      Accept(",");
    }
    return sizes;
  }

  std::string_view rest_;
};

}  // namespace

StoredArray ParseNpy(const InputFile& file) {
  const std::string start = file.Read(0, kMagic.size());
  if (start.starts_with("PK")) Refuse("this is a .npz archive; unzip it to get its .npy files");
  if (!kMagic.starts_with(start)) Refuse("this is not a .npy file");
  uint64_t offset = kMagic.size();
  const auto take = [&](uint64_t bytes) {
    if (offset + bytes > file.size()) Refuse("the file is cut off inside its header");
    return file.Read(std::exchange(offset, offset + bytes), bytes);
  };
  const int major = static_cast<uint8_t>(take(2)[0]);
  if (major < 1 || major > 3) Refuse("version ", major, " of the .npy format is unknown");
  uint32_t header_bytes = 0;
  const std::string length = take(major == 1 ? 2 : 4);
  std::memcpy(&header_bytes, length.data(), length.size());
  if (header_bytes > kMaxHeaderBytes) {
    Refuse("the header claims ", header_bytes, " bytes, and the limit is ", kMaxHeaderBytes);
  }

  StoredArray array = HeaderParser(take(header_bytes)).Parse();
  array.offset = offset;
  array.bytes = ByteCount(array.dtype, array.sizes);
  const uint64_t rest = file.size() - offset;
  if (rest < array.bytes) {
    Refuse("the file is cut off: it has ", rest, " of the ", array.bytes,
           " bytes that its header claims");
  }
  if (rest > array.bytes) Refuse("another ", rest - array.bytes, " bytes follow the array");
  return array;
}

std::string NpyHeader(ScalarType dtype, std::span<const int64_t> sizes) {
  const std::string_view code = ir::Info(dtype).numpy_code;
  if (code.empty()) Refuse("NumPy has no ", ir::Name(dtype));
  constexpr size_t kLengthAt = kMagic.size() + 2, kTextAt = kLengthAt + 2;
  std::string header = absl::StrCat(
      kMagic, std::string_view("\1\0..", 4), "{'descr': '", ir::ByteSize(dtype) == 1 ? "|" : "<",
      code, "', 'fortran_order': False, 'shape': (", absl::StrJoin(sizes, ", "),
      sizes.size() == 1 ? ",), }" : "), }");
  header.resize(((header.size() / kAlignment) + 1) * kAlignment, ' ');
  header.back() = '\n';
  const auto length = static_cast<uint16_t>(header.size() - kTextAt);
  std::memcpy(&header[kLengthAt], &length, sizeof length);
  return header;
}

}  // namespace tenuto::files
