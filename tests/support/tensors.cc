#include "tests/support/tensors.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "ir/dtype.h"

namespace tenuto::test {
namespace {

void Expect(bool holds, std::string_view text) {
  if (!holds) throw std::invalid_argument(absl::StrCat("cannot parse '", text, "'"));
}

ir::Bits ParseElement(std::string_view text, ScalarType dtype) {
  int64_t integer = 0;
  double real = 0;
  Expect(ir::IsFloat(dtype) ? absl::SimpleAtod(text, &real) : absl::SimpleAtoi(text, &integer),
         text);
  return ir::IsFloat(dtype) ? ir::FromDouble(real, dtype) : ir::FromInt(integer, dtype);
}

std::string FormatElement(ir::Bits bits, ScalarType dtype) {
  if (!ir::IsFloat(dtype)) return absl::StrCat(ir::ToInt(bits, dtype));
  char text[32];
  const double value = ir::ToDouble(bits, dtype);
  const auto printed = dtype == kFloat64
                           ? std::to_chars(text, std::end(text), value)
                           : std::to_chars(text, std::end(text), static_cast<float>(value));
  return {text, printed.ptr};
}

// Counts the items of the first list at each depth.
std::vector<int64_t> NestedSizes(std::string_view lists) {
  std::vector<int64_t> sizes(std::min(lists.find_first_not_of('['), lists.size()), 1);
  size_t depth = 0;
  size_t open_first_lists = sizes.size();
  for (const char c : lists) {
    if (c == '[') ++depth;
    if (c == ']') open_first_lists = std::min(open_first_lists, --depth);
    if (c == ',' && depth == open_first_lists) ++sizes[depth - 1];
  }
  if (lists.find("[]") != std::string_view::npos) sizes.back() = 0;
  return sizes;
}

ir::Array Allocate(ScalarType dtype, const std::vector<int64_t>& sizes) {
  ir::Array array = {dtype, sizes};
  array.data.resize(ElementCount(array) * ir::ByteSize(dtype));
  return array;
}

}  // namespace

int64_t ElementCount(const ir::Array& array) {
  return std::reduce(array.sizes.begin(), array.sizes.end(), int64_t{1}, std::multiplies());
}

ir::Array ParseArray(std::string_view text) {
  const std::string_view name = text.substr(0, text.find_first_of("[(<"));
  const std::string_view body = text.substr(name.size());
  const auto* dtype = std::ranges::find(ir::kAllDTypes, name, ir::ShortName);
  Expect(dtype != std::end(ir::kAllDTypes) && !body.empty(), text);
  std::vector<std::string_view> items =
      absl::StrSplit(body, absl::ByAnyChar("[]()<>, "), absl::SkipEmpty());
  std::vector<int64_t> sizes;
  if (body[0] == '[') sizes = NestedSizes(body);
  if (body[0] == '<') {
    for (const std::string_view item : items) sizes.push_back(std::stoll(std::string(item)));
    items.clear();
  }
  ir::Array array = Allocate(*dtype, sizes);
  Expect(ElementCount(array) == std::ssize(items), text);
  for (int64_t i = 0; i < std::ssize(items); ++i) {
    ir::StoreElement(array.data.data(), i, *dtype, ParseElement(items[i], *dtype));
  }
  return array;
}

std::string FormatArray(const ir::Array& array) {
  const std::string_view name = ir::ShortName(array.dtype);
  const int64_t count = ElementCount(array);
  if (count == 0) return absl::StrCat(name, "<", absl::StrJoin(array.sizes, ", "), ">");
  std::vector<std::string> items;
  items.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    items.push_back(FormatElement(ir::LoadElement(array.data.data(), i, array.dtype), array.dtype));
  }
  if (array.sizes.empty()) return absl::StrCat(name, "(", items[0], ")");
  for (auto size = array.sizes.rbegin(); size != array.sizes.rend(); ++size) {
    std::vector<std::string> lists;
    for (auto first = items.begin(); first != items.end(); first += *size) {
      lists.push_back(absl::StrCat("[", absl::StrJoin(first, first + *size, ", "), "]"));
    }
    items.swap(lists);
  }
  return absl::StrCat(name, items[0]);
}

Tensor ToTensor(const ir::Array& array) {
  std::vector<std::byte> bytes = array.data;
  return from_blob(bytes.data(), array.sizes, array.dtype).clone();
}

Tensor MakeTensor(ScalarType dtype, const std::vector<int64_t>& sizes,
                  const std::vector<double>& values) {
  ir::Array array = Allocate(dtype, sizes);
  for (int64_t i = 0; i < ElementCount(array); ++i) {
    ir::StoreElement(array.data.data(), i, dtype, ir::FromDouble(values[i % values.size()], dtype));
  }
  return ToTensor(array);
}

}  // namespace tenuto::test
