// Copies between tensors and Python's lists.

#include "python/bindings/data.h"

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "ir/dtype.h"
#include "ir/graph.h"
#include "lazy/ops/support/promotion.h"
#include "python/bindings/binder.h"
#include "python/bindings/dlpack.h"

namespace tenuto::python {
namespace {

// As in PyTorch, one of NumPy's scalars brings its own dtype, if Tenuto has that.
ScalarType DtypeOfNumber(nb::handle number, const Scalar& value) {
  const ScalarType usual = value.isFloatingPoint() ? kFloat32 : value.type();
  PyObject* object = number.ptr();
  if (PyFloat_CheckExact(object) || PyLong_Check(object) || !nb::hasattr(number, "dtype")) {
    return usual;
  }
  const nb::str name(nb::handle(nb::getattr(number, "dtype")));
  return ir::FindDType(&ir::DTypeInfo::name, name.c_str()).value_or(usual);
}

void RequireFit(const detail::Literal& literal, ScalarType dtype) {
  if (!literal.is_list) RequireFits(literal.value, dtype);
  for (const detail::Literal& element : literal.elements) RequireFit(element, dtype);
}

// The rank limit bounds the recursion, even for a list that contains itself.
detail::Literal ToLiteral(nb::handle data, int depth, MaybeDtype& widest) {
  detail::Literal literal;
  PyObject* object = data.ptr();
  literal.is_list = PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object);
  if (!literal.is_list) {
    if (Load(data, literal.value)) {
      widest = ir::PromoteTypes(widest.value_or(kBool), DtypeOfNumber(data, literal.value));
      return literal;
    }
    if (PyLong_Check(object)) throw std::overflow_error("tensor: an integer does not fit in int64");
    nb::raise_type_error("tensor: expected a number or a list, not %s",
                         nb::inst_name(data).c_str());
  }
  if (depth == ir::kMaxRank) nb::raise("tensor: the lists are nested more than %d deep", depth);
  for (const nb::handle element : data) {
    literal.elements.push_back(ToLiteral(element, depth + 1, widest));
  }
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
  MaybeDtype widest;
  const detail::Literal literal = ToLiteral(data, 0, widest);
  return WithoutGil([&] {
    TENUTO_OP("tensor");
    if (dtype && ir::IsInteger(*dtype)) RequireFit(literal, *dtype);
    return tensor(literal, dtype ? dtype : widest);
  });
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
