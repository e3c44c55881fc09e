// `x[...]` and `x[...] = y`. As in PyTorch, integers and slices make a view first, and then index
// tensors and masks apply to that view.

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "lazy/tensor/record.h"
#include "python/bindings/binder.h"
#include "python/bindings/data.h"

namespace tenuto::python {
namespace {

struct NewAxis {};
struct Ellipsis {};
struct Slice {
  std::optional<SymInt> start, stop, step;
};
using Subscript = std::variant<NewAxis, Ellipsis, Slice, SymInt, Tensor>;

bool IsMask(In index) { return index.dtype() == kBool || index.dtype() == kUInt8; }

// A zero-dimensional integer tensor counts as its value.
Subscript FromTensor(Tensor index) {
  if (index.dim() > 0 || IsMask(index) || index.is_floating_point()) return index;
  return WithoutGil([&] {
    TENUTO_OP("select");
    return lazy::SizeFromTensor(index.to(kInt64), /*may_be_negative=*/true);
  });
}

std::optional<SymInt> ParseBound(nb::handle bound) {
  if (bound.is_none()) return std::nullopt;
  if (SymInt position; Load(bound, position)) return position;
  if (const Tensor* tensor = AsTensor(bound)) {
    Subscript value = FromTensor(*tensor);
    if (auto* position = std::get_if<SymInt>(&value)) return std::move(*position);
  }
  throw nb::type_error("the bounds of a slice must be None or integers that fit in int64");
}

Subscript Parse(nb::handle item) {
  PyObject* object = item.ptr();
  if (item.is_none()) return NewAxis{};
  if (object == Py_Ellipsis) return Ellipsis{};
  if (PySlice_Check(object)) {
    return Slice{ParseBound(item.attr("start")), ParseBound(item.attr("stop")),
                 ParseBound(item.attr("step"))};
  }
  if (SymInt position; Load(item, position)) return position;
  if (const Tensor* tensor = AsTensor(item)) return FromTensor(*tensor);
  if (PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object)) {
    return NewTensor(item, nb::len(item) == 0 ? MaybeDtype(kInt64) : std::nullopt);
  }
  if (PyBool_Check(object) || nb::hasattr(item, "__dlpack__"))
    return FromTensor(NewTensor(item, {}));
  throw IndexError(std::string("index: this ") + nb::inst_name(item).c_str() +
                   " cannot be an index");
}

// PyTorch takes a short list that holds more than numbers, as in `x[[rows, columns]]`, for a tuple.
bool StandsForTuple(nb::handle key) {
  constexpr size_t kLongest = 31;
  if (!PyList_Check(key.ptr()) || nb::len(key) > kLongest) return false;
  for (const nb::handle item : key) {
    PyObject* object = item.ptr();
    if (PySequence_Check(object) || IsArray(item) || PySlice_Check(object)) return true;
    if (object == Py_Ellipsis || item.is_none()) return true;
  }
  return false;
}

std::vector<Subscript> ParseAll(nb::handle key) {
  if (!PyTuple_Check(key.ptr()) && !StandsForTuple(key)) return {Parse(key)};
  std::vector<Subscript> subscripts;
  for (const nb::handle item : nb::tuple(key)) subscripts.push_back(Parse(item));
  return subscripts;
}

int64_t DimsTaken(const Subscript& subscript) {
  if (const auto* index = std::get_if<Tensor>(&subscript)) return IsMask(*index) ? index->dim() : 1;
  return std::holds_alternative<Slice>(subscript) || std::holds_alternative<SymInt>(subscript);
}

int64_t DimsForEllipsis(In self, const std::vector<Subscript>& subscripts) {
  int64_t left = self.dim(), ellipses = 0;
  for (const Subscript& subscript : subscripts) {
    left -= DimsTaken(subscript);
    ellipses += std::holds_alternative<Ellipsis>(subscript);
  }
  if (ellipses > 1) throw IndexError("index: there can be only one ellipsis");
  if (left < 0) {
    throw IndexError("index: too many indices for a tensor of rank " + std::to_string(self.dim()));
  }
  return left;
}

// A view, and the arguments for `index` on it, if any.
struct Selected {
  Tensor view;
  std::vector<Tensor> indices;
};

Selected Select(In self, const std::vector<Subscript>& subscripts) {
  const int64_t skipped = DimsForEllipsis(self, subscripts);
  Tensor view = self;
  std::vector<Tensor> indices;
  int64_t dim = 0, indexed_end = 0;
  for (const Subscript& subscript : subscripts) {
    if (const auto* position = std::get_if<SymInt>(&subscript)) {
      view = view.select(dim, *position);
    } else if (const auto* range = std::get_if<Slice>(&subscript)) {
      if (range->start || range->stop || range->step) {
        view = view.slice(dim, range->start, range->stop, range->step);
      }
      ++dim;
    } else if (const auto* index = std::get_if<Tensor>(&subscript)) {
      indices.resize(indices.size() + (dim - indexed_end));
      indices.push_back(*index);
      indexed_end = dim += DimsTaken(subscript);
    } else if (std::holds_alternative<NewAxis>(subscript)) {
      view = view.unsqueeze(dim++);
    } else {
      dim += skipped;
    }
  }
  return {std::move(view), std::move(indices)};
}

Tensor GetItem(In self, nb::handle key) {
  const std::vector<Subscript> subscripts = ParseAll(key);
  const ReleaseGil released;
  const auto [view, indices] = Select(self, subscripts);
  return indices.empty() ? view : view.index(indices);
}

// A value may have more dimensions than its target, if the extra ones lead and are of size 1.
Tensor WithoutLeadingOnes(Tensor value, int64_t rank) {
  while (value.dim() > rank && value.size(0) == 1) value = value.select(0, 0);
  return value;
}

void SetItem(In self, nb::handle key, const Operand& value) {
  const std::vector<Subscript> subscripts = ParseAll(key);
  const ReleaseGil released;
  const auto [view, indices] = Select(self, subscripts);
  if (!value.is_tensor()) {
    indices.empty() ? view.fill_(value) : view.index_put_(indices, value);
  } else if (indices.empty()) {
    view.copy_(WithoutLeadingOnes(value.tensor(), view.dim()));
  } else {
    view.index_put_(indices, WithoutLeadingOnes(value.tensor(), view.index(indices).dim()));
  }
}

}  // namespace

void BindSubscripts(Binder& bind) {
  bind.tensor()
      .def("__getitem__", GetItem, "key"_a.none())
      .def("__setitem__", SetItem, "key"_a.none(), "value"_a);
}

}  // namespace tenuto::python
