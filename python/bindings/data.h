#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "tenuto/tenuto.h"

namespace tenuto::python {

// A copy of a number, of nested lists of them, or of another library's array.
Tensor NewTensor(nanobind::handle data, std::optional<ScalarType> dtype);

}  // namespace tenuto::python
