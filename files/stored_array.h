#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tenuto/dtype.h"

namespace tenuto::files {

// Where a file has an array, which need not be aligned.
struct StoredArray {
  ScalarType dtype;
  std::vector<int64_t> sizes;
  uint64_t offset, bytes;
  bool is_big_endian = false;
  bool is_column_major = false;
};

// Throws for sizes that no tensor can have.
uint64_t ByteCount(ScalarType dtype, std::span<const int64_t> sizes);

}  // namespace tenuto::files
