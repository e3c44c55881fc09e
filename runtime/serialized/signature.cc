#include "runtime/serialized/signature.h"

#include <string>

#include "absl/strings/str_join.h"
#include "files/file.h"
#include "ir/dtype.h"

namespace tenuto::runtime {
namespace {

using files::Refuse;

std::string Signature(const InputType& type) {
  const auto print = [](std::string* out, const Dim& dim) {
    absl::StrAppend(out, dim.name.empty() ? absl::StrCat(dim.min) : dim.name);
  };
  return absl::StrCat(ir::Name(type.dtype), "[", absl::StrJoin(type.dims, ", ", print), "]");
}

}  // namespace

void RequireArgumentCount(std::span<const InputType> types, size_t count) {
  if (count != types.size())
    Refuse("run: the function takes ", types.size(), " arguments, not ", count);
}

int64_t CheckArgument(const InputType& type, ScalarType dtype, std::span<const int64_t> sizes,
                      NamedSizes& named) {
  const auto refuse = [&](const auto&... cause) {
    Refuse("run: ", type.name, " must be ", Signature(type), cause..., ", but is ", ir::Name(dtype),
           "[", absl::StrJoin(sizes, ", "), "]");
  };
  if (dtype != type.dtype || sizes.size() != type.dims.size()) refuse();
  int64_t bytes = ir::ByteSize(type.dtype);
  for (size_t d = 0; d < type.dims.size(); ++d) {
    const Dim& dim = type.dims[d];
    const int64_t size = sizes[d];
    if (size < dim.min || size > dim.max) {
      if (dim.name.empty()) refuse();
      refuse(" with ", dim.name, " from ", dim.min, " to ", dim.max);
    }
    if (!dim.name.empty() && named.emplace(dim.name, size).first->second != size) {
      refuse(" with ", dim.name, " = ", named[dim.name]);
    }
    if (__builtin_mul_overflow(bytes, size, &bytes)) refuse(" of a size that fits in memory");
  }
  return bytes;
}

}  // namespace tenuto::runtime
