#include "python/bindings/casters.h"

#include <cstdint>
#include <exception>
#include <string_view>
#include <vector>

#include "python/bindings/dlpack.h"

namespace tenuto::python {
namespace {

template <typename T>
const T* Inside(nb::handle object) noexcept {
  static const nb::handle type = nb::type<T>();
  const bool is_instance = object.type().is(type) && nb::inst_ready(object);
  return is_instance ? nb::inst_ptr<T>(object) : nullptr;
}

// Whether the last conversion succeeded. A failed one only rules out an overload.
bool Converted() noexcept {
  if (PyErr_Occurred() == nullptr) return true;
  PyErr_Clear();
  return false;
}

bool IsNumPy(nb::handle object, std::string_view type) noexcept {
  if (PyLong_Check(object.ptr()) || AsSymInt(object) || AsTensor(object)) return false;
  const auto text = [&](const char* attribute) {
    return nb::str(nb::getattr(object.type(), attribute, nb::none()));
  };
  return text("__module__").equal(nb::str("numpy")) &&
         std::string_view(text("__name__").c_str()).starts_with(type);
}

bool IsList(nb::handle object) { return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()); }

template <typename T>
bool LoadList(nb::handle list, std::vector<T>& values) noexcept {
  // Loading an element may run Python code, which could change a list.
  const auto elements = nb::steal<nb::tuple>(PySequence_Tuple(list.ptr()));
  if (!elements.is_valid()) return Converted();
  values.reserve(elements.size());
  for (const nb::handle element : elements) {
    if (!Load(element, values.emplace_back())) return false;
  }
  return true;
}

template <typename T>
bool LoadIntegers(nb::handle object, std::vector<T>& values) noexcept {
  if (object.is_none()) return true;
  return IsList(object) ? LoadList(object, values) : Load(object, values.emplace_back());
}

}  // namespace

const Tensor* AsTensor(nb::handle object) noexcept { return Inside<Tensor>(object); }
const SymInt* AsSymInt(nb::handle object) noexcept { return Inside<SymInt>(object); }

bool IsArray(nb::handle object) noexcept { return nb::hasattr(object, "__dlpack__"); }

// Arrays convert to numbers too, but only by being read.
bool Load(nb::handle object, int64_t& value) noexcept {
  PyObject* pointer = object.ptr();
  if (PyBool_Check(pointer)) return false;
  if (!PyLong_Check(pointer) && (!PyIndex_Check(pointer) || IsArray(object))) return false;
  value = PyLong_AsLongLong(pointer);
  return value != -1 || Converted();
}

bool Load(nb::handle object, SymInt& value) noexcept {
  if (const SymInt* size = AsSymInt(object)) {
    value = *size;
    return true;
  }
  int64_t plain = 0;
  if (!Load(object, plain)) return false;
  value = plain;
  return true;
}

bool Load(nb::handle object, Scalar& value) noexcept {
  PyObject* pointer = object.ptr();
  if (PyFloat_Check(pointer) || IsNumPy(object, "float")) {
    value = PyFloat_AsDouble(pointer);
    return Converted();
  }
  if (PyBool_Check(pointer) || IsNumPy(object, "bool")) {
    value = PyObject_IsTrue(pointer) == 1;
    return true;
  }
  SymInt integer;
  if (!Load(object, integer)) return false;
  value = std::move(integer);
  return true;
}

bool Load(nb::handle object, Tensor& value) noexcept {
  if (AsTensor(object) == nullptr && !IsArray(object)) return object.is_none();
  try {
    value = FromDlpack(object);
    return true;
  } catch (const std::exception&) {
    return false;  // nanobind then names the argument's type
  }
}

bool Load(nb::handle object, std::vector<int64_t>& values) noexcept {
  return LoadIntegers(object, values);
}

bool Load(nb::handle object, std::vector<SymInt>& values) noexcept {
  return LoadIntegers(object, values);
}

bool Load(nb::handle object, std::vector<Tensor>& values) noexcept {
  return IsList(object) && LoadList(object, values);
}

nb::object ToPython(const Scalar& value) {
  if (value.isBoolean()) return nb::bool_(value.toBool());
  if (value.isFloatingPoint()) return nb::float_(value.toDouble());
  return nb::int_(value.toLong());
}

nb::handle ValuesAndIndicesType() {
  static const nb::handle type =
      nb::module_::import_("collections")
          .attr("namedtuple")("ValuesAndIndices", "values indices", nb::arg("module") = "tenuto")
          .release();
  return type;
}

}  // namespace tenuto::python
