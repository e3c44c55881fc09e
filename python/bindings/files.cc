// Tensors and functions in files: tenuto/io.h and tenuto/export.h.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>

#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lazy/tensor/record.h"
#include "lazy/tensor/views.h"
#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

using Path = const std::filesystem::path&;
using Input = std::tuple<ScalarType, std::vector<std::variant<int64_t, std::string, Dim>>>;

void SaveSafetensors(Path path, const std::map<std::string, Tensor>& tensors,
                     const std::optional<std::map<std::string, std::string>>& metadata,
                     std::optional<int64_t> max_shard_bytes) {
  save_safetensors(path, tensors, metadata.value_or(std::map<std::string, std::string>()),
                   max_shard_bytes);
}

std::vector<InputType> TypesOf(const nb::dict& inputs, const std::string& caller) {
  std::vector<InputType> types;
  for (const auto [name, description] : inputs) {
    Input input;
    if (!nb::isinstance<nb::str>(name) || !nb::try_cast(description, input)) {
      throw nb::type_error((caller + ": each input must be name: (dtype, [dimensions])").c_str());
    }
    InputType& type = types.emplace_back(nb::cast<std::string>(name), std::get<0>(input));
    for (const auto& dim : std::get<1>(input)) {
      type.dims.push_back(std::visit([](const auto& given) { return Dim(given); }, dim));
    }
  }
  return types;
}

TensorFunction Wrapped(const nb::callable& function, const std::string& caller) {
  return [&function, caller](const std::vector<Tensor>& arguments) {
    const nb::gil_scoped_acquire held;
    const nb::object result = function(*nb::cast(arguments));
    if (const Tensor* tensor = AsTensor(result)) return std::vector{*tensor};
    if (std::vector<Tensor> tensors; Load(result, tensors)) return tensors;
    throw nb::type_error((caller + ": the function must give a tensor, or a list of them").c_str());
  };
}

void Export(Path path, const nb::dict& inputs, const nb::callable& function) {
  const std::vector<InputType> types = TypesOf(inputs, "export_function");
  const ReleaseGil released;
  export_function(path, types, Wrapped(function, "export_function"));
}

void Trace(TracedFunction* self, const nb::dict& inputs, const nb::callable& function) {
  const std::vector<InputType> types = TypesOf(inputs, "TracedFunction");
  const ReleaseGil released;
  new (self) TracedFunction(types, Wrapped(function, "TracedFunction"));
}

std::vector<Tensor> TensorsOf(const nb::args& arguments) {
  std::vector<Tensor> tensors;
  if (!Load(arguments, tensors)) throw nb::type_error("run: the arguments must be tensors");
  return tensors;
}

std::vector<Tensor> Call(const ExportedFunction& function, const nb::args& arguments) {
  const std::vector<Tensor> tensors = TensorsOf(arguments);
  return WithoutGil([&] { return call(function, tensors); });
}

std::vector<Tensor> CallTraced(const TracedFunction& function, const nb::args& arguments) {
  const std::vector<Tensor> tensors = TensorsOf(arguments);
  return WithoutGil([&] { return function(tensors); });
}

// Text that is not UTF-8, as some tokens are, keeps its bytes the way that Python's file names do.
nb::object ToPython(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

nb::object ToPython(const GgufValue& entry) {
  if (const auto* text = std::get_if<std::string>(&entry.value)) return ToPython(*text);
  if (const auto* items = std::get_if<std::vector<GgufValue>>(&entry.value)) {
    nb::list list;
    for (const GgufValue& item : *items) list.append(ToPython(item));
    return list;
  }
  const auto number = []<typename T>(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) return nb::cast(value);
    return nb::object();
  };
  return std::visit(number, entry.value);
}

nb::tuple LoadGguf(Path path) {
  const GgufFile file = WithoutGil([&] { return load_gguf(path); });
  nb::dict metadata, tensors;
  for (const auto& [key, value] : file.metadata) metadata[ToPython(key)] = ToPython(value);
  for (const auto& [name, tensor] : file.tensors)
    tensors[ToPython(name)] = nb::cast(tensor, nb::rv_policy::copy);
  return nb::make_tuple(metadata, tensors);
}

void BindGguf(Binder& bind) {
  nb::class_<GgufTensor>(bind.module(), "GgufTensor", nb::is_final(),
                         "A tensor as a GGUF file stores it.")
      .def(
          "__init__",
          [](GgufTensor* self, const std::string& type, In data) {
            GgufTensor tensor = {type, data};
            WithoutGil([&] { return tensor.sizes(); });  // which checks it
            new (self) GgufTensor(std::move(tensor));
          },
          "type"_a, "data"_a)
      .def(
          "__repr__",
          [](const GgufTensor& self) {
            return absl::StrCat("GgufTensor(", self.type, ", size=[",
                                absl::StrJoin(self.sizes(), ", "), "])");
          },
          nb::call_guard<ReleaseGil>())
      .def_ro("type", &GgufTensor::type)
      .def_prop_ro(
          "data", [](const GgufTensor& self) { return self.data; },
          "The values, or of a quantised type uint8 [..., blocks, the bytes of a block].")
      .def_prop_ro(
          "shape",
          [](const GgufTensor& self) {
            return nb::tuple(nb::cast(WithoutGil([&] { return self.sizes(); })));
          },
          nb::sig("def shape(self, /) -> tuple[int, ...]"))
      .def("dequantize", &GgufTensor::dequantize, nb::call_guard<ReleaseGil>(),
           "The values as float32. Call it at each use, and a product decodes them as it goes.");
  bind.module().def("load_gguf", LoadGguf, "path"_a,
                    nb::sig("def load_gguf(path: str | os.PathLike[str]) -> tuple[dict[str, "
                            "object], dict[str, GgufTensor]]"),
                    "Reads the metadata and the tensors.");
  for (const char* name : {"GgufTensor", "load_gguf"}) bind.Publish(name);
}

Tensor Requiring(In tensor, Size low, Size high, std::string_view cause) {
  TENUTO_OP("assert");
  return lazy::RequireAtMost(tensor, low, high, cause);
}

}  // namespace

void BindFiles(Binder& bind) {
  const nb::arg path("path");
  bind.Function("load_npy", load_npy, path);
  bind.Function("save_npy", save_npy, path, "tensor"_a);
  bind.Function("load_safetensors", load_safetensors, path,
                "Reads a file, or the shards of an index.");
  const char* const mapping = "Maps instead of reading. Nothing may write into the file meanwhile.";
  bind.Function("map_npy", map_npy, path, mapping);
  bind.Function("map_safetensors", map_safetensors, path, mapping);
  bind.Function("save_safetensors", SaveSafetensors, path, "tensors"_a, Optional("metadata"),
                Optional("max_shard_bytes"));

  nb::class_<Dim>(bind.module(), "Dim", nb::is_final(), "A named size of an exported function.")
      .def(
          "__init__",
          [](Dim* self, const std::string& name, int64_t min, std::optional<int64_t> max,
             int64_t example) {
            const int64_t most = max.value_or(std::numeric_limits<int64_t>::max());
            new (self) Dim(Dim(name).between(min, most).such_as(example));
          },
          "name"_a, kKeywordsOnly, "min"_a = 0, Optional("max"), "example"_a = 2);
  bind.module().def("export_function", Export, path, "inputs"_a, "function"_a,
                    nb::sig("def export_function(path: str | os.PathLike[str], inputs: dict[str, "
                            "tuple[dtype, Sequence[int | str | Dim]]], function: Callable[..., "
                            "Tensor | Sequence[Tensor]]) -> None"));
  nb::class_<ExportedFunction>(bind.module(), "ExportedFunction", nb::is_final())
      .def(nb::init<Path>(), path, nb::call_guard<ReleaseGil>())
      .def_static("map", ExportedFunction::map, path, nb::call_guard<ReleaseGil>(), mapping)
      .def("__call__", Call, nb::sig("def __call__(self, *arguments: Tensor) -> list[Tensor]"));
  nb::class_<TracedFunction>(
      bind.module(), "TracedFunction", nb::is_final(),
      "A function that is recorded once, with the values that other tensors have then.")
      .def("__init__", Trace, "inputs"_a, "function"_a,
           nb::sig("def __init__(self, inputs: dict[str, tuple[dtype, Sequence[int | str | Dim]]], "
                   "function: Callable[..., Tensor | Sequence[Tensor]]) -> None"))
      .def("__call__", CallTraced,
           nb::sig("def __call__(self, *arguments: Tensor) -> list[Tensor]"));
  BindGguf(bind);
  for (const char* name : {"Dim", "export_function", "ExportedFunction", "TracedFunction"})
    bind.Publish(name);
  bind.module().def("require_at_most", Requiring, nb::call_guard<ReleaseGil>());
}

}  // namespace tenuto::python
