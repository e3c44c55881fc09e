#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <vector>

#include "lazy/eval/foreign_arrays.h"
#include "tenuto/tensor.h"

namespace tenuto::python {

// A tensor over the memory of an object that has `__dlpack__`, or of a capsule.
Tensor FromDlpack(nanobind::handle source);

// A capsule of the unversioned kind, which every consumer takes.
nanobind::object ToCapsule(lazy::ForeignArray array);

std::vector<int64_t> ContiguousStrides(const std::vector<int64_t>& sizes);

}  // namespace tenuto::python
