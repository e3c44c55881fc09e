#pragma once

// Test inputs. Each is a buffer, so no pass can fold what is computed from it.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ir/interpreter/interpreter.h"
#include "tenuto/tenuto.h"

namespace tenuto::test {

// Reads "u8[1, 2]", "f32[[nan], [-inf]]", "bool[1, 0]" or, with no dimensions, "i64(-1)". An empty
// array may give its sizes, as in "f32<0, 3>".
ir::Array ParseArray(std::string_view text);
// The same notation.
std::string FormatArray(const ir::Array& array);

int64_t ElementCount(const ir::Array& array);

Tensor ToTensor(const ir::Array& array);
inline Tensor operator""_t(const char* text, size_t length) {
  return ToTensor(ParseArray({text, length}));
}

// The values in row-major order, repeated until they fill the sizes.
Tensor MakeTensor(ScalarType dtype, const std::vector<int64_t>& sizes,
                  const std::vector<double>& values);

}  // namespace tenuto::test
