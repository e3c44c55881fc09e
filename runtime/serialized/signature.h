#pragma once

// Holds the arguments of an exported or a traced function to its signature.

#include <cstdint>
#include <map>
#include <span>
#include <string_view>

#include "tenuto/runtime.h"

namespace tenuto::runtime {

using NamedSizes = std::map<std::string_view, int64_t>;

void RequireArgumentCount(std::span<const InputType> types, size_t count);

// Notes the argument's named sizes, and returns its bytes.
int64_t CheckArgument(const InputType& type, ScalarType dtype, std::span<const int64_t> sizes,
                      NamedSizes& named);

}  // namespace tenuto::runtime
