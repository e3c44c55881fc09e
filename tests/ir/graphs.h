#pragma once

// Short ways to write graphs and arrays in tests.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "ir/graph.h"
#include "ir/interpreter/interpreter.h"
#include "tenuto/error.h"

namespace tenuto::ir {

// These parse what follows the header. `body` starts on the header's line, so that in a raw string
// the line numbers are those of the text.
Graph RecordedGraph(std::string_view body);
Graph CanonicalGraph(std::string_view body);

Array ArrayOf(DType dtype, std::vector<int64_t> sizes, const std::vector<double>& values);
// Such as "f32[2, 1] 1.5 2". Several arrays are joined by " | ".
std::string Show(const std::vector<Array>& arrays);

template <typename Exception = Error>
auto FailsWith(const std::string& cause) {
  return ::testing::ThrowsMessage<Exception>(::testing::HasSubstr(cause));
}

}  // namespace tenuto::ir
