#include "files/stored_array.h"

#include <algorithm>
#include <cstdint>
#include <span>

#include "absl/strings/str_join.h"
#include "files/file.h"
#include "ir/graph.h"

namespace tenuto::files {

uint64_t ByteCount(ScalarType dtype, std::span<const int64_t> sizes) {
  if (sizes.size() > ir::kMaxRank) {
    Refuse(sizes.size(), " dimensions are more than the limit of ", ir::kMaxRank);
  }
  int64_t reach = 1;
  for (const int64_t size : sizes) {
    if (size < 0 || size > ir::kMaxElements / reach) {
      Refuse("no tensor has the shape [", absl::StrJoin(sizes, ", "), "]");
    }
    reach *= std::max<int64_t>(size, 1);
  }
  return std::ranges::count(sizes, 0) > 0 ? 0 : reach * ir::ByteSize(dtype);
}

}  // namespace tenuto::files
