// Copies between tensors and Python's lists.

#include "python/data.h"

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "ir/dtype.h"
#include "ir/graph.h"
#include "python/binder.h"
#include "python/dlpack.h"

namespace tenuto::python {
namespace {

// The rank limit bounds the recursion, even for a list that contains itself.
detail::Literal ToLiteral(nb::handle data, int depth) {
  detail::Literal literal;
  PyObject* object = data.ptr();
  literal.is_list = PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object);
  if (!literal.is_list) {
    if (Load(data, literal.value)) return literal;
    if (PyLong_Check(object)) throw std::overflow_error("tensor: an integer does not fit in int64");
    nb::raise_type_error("tensor: expected a number or a list, not %s",
                         nb::inst_name(data).c_str());
  }
  if (depth == ir::kMaxRank) nb::raise("tensor: the lists are nested more than %d deep", depth);
  for (const nb::handle element : data) literal.elements.push_back(ToLiteral(element, depth + 1));
  return literal;
}

// The values of a tensor at one moment.
class Snapshot {
 public:
  explicit Snapshot(In tensor)
      : copy_(tensor.clone()),
        first_(copy_.const_data_ptr()),
        sizes_(copy_.sizes()),
        strides_(copy_.strides()) {}

  nb::object ToList(size_t dim = 0, int64_t position = 0) const {
    if (dim == sizes_.size()) return Element(position);
    nb::list list;
    for (int64_t i = 0; i < sizes_[dim]; ++i) {
      list.append(ToList(dim + 1, position + (i * strides_[dim])));
    }
    return list;
  }

 private:
  nb::object Element(int64_t position) const {
    const ScalarType dtype = copy_.dtype();
    const ir::Bits bits = ir::LoadElement(first_, position, dtype);
    if (dtype == kBool) return nb::bool_(bits != 0);
    if (ir::IsFloat(dtype)) return nb::float_(ir::ToDouble(bits, dtype));
    return nb::int_(ir::ToInt(bits, dtype));
  }

  Tensor copy_;
  const void* first_;
  std::vector<int64_t> sizes_, strides_;
};

}  // namespace

Tensor NewTensor(nb::handle data, MaybeDtype dtype) {
  if (nb::hasattr(data, "__dlpack__")) {
    const Tensor shared = FromDlpack(data);
    return WithoutGil([&] { return shared.clone().to(dtype.value_or(shared.dtype())); });
  }
  const detail::Literal literal = ToLiteral(data, 0);
  return WithoutGil([&] { return tensor(literal, dtype); });
}

void BindData(Binder& bind) {
  bind.module().def("tensor", NewTensor, "data"_a, kKeywordsOnly, Optional("dtype"),
                    "A copy of a number, of nested lists of numbers, or of an array.");
  bind.Publish("tensor");
  bind.tensor().def(
      "tolist", [](In self) { return WithoutGil([&] { return Snapshot(self); }).ToList(); },
      nb::sig("def tolist(self) -> Any"));
}

}  // namespace tenuto::python
