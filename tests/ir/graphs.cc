#include "tests/ir/graphs.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/text/text.h"

namespace tenuto::ir {

Graph RecordedGraph(std::string_view body) {
  return Parse(absl::StrCat("tenuto.ir 1 recorded", body));
}

Graph CanonicalGraph(std::string_view body) {
  return Parse(absl::StrCat("tenuto.ir 1 canonical", body));
}

Array ArrayOf(DType dtype, std::vector<int64_t> sizes, const std::vector<double>& values) {
  Array array = {dtype, std::move(sizes)};
  array.data.resize(values.size() * ByteSize(dtype));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    StoreElement(array.data.data(), i, dtype, FromDouble(values[i], dtype));
  }
  return array;
}

std::string Show(const std::vector<Array>& arrays) {
  return absl::StrJoin(arrays, " | ", [](std::string* out, const Array& array) {
    absl::StrAppend(out, ShortName(array.dtype), "[", absl::StrJoin(array.sizes, ", "), "]");
    for (int64_t i = 0; i < std::ssize(array.data) / ByteSize(array.dtype); ++i) {
      const Bits bits = LoadElement(array.data.data(), i, array.dtype);
      *out += IsFloat(array.dtype) ? absl::StrCat(" ", ToDouble(bits, array.dtype))
                                   : absl::StrCat(" ", ToInt(bits, array.dtype));
    }
  });
}

}  // namespace tenuto::ir
