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
#include <variant>
#include <vector>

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

void Export(Path path, const nb::dict& inputs, const nb::callable& function) {
  std::vector<InputType> types;
  for (const auto [name, description] : inputs) {
    Input input;
    if (!nb::isinstance<nb::str>(name) || !nb::try_cast(description, input)) {
      throw nb::type_error("export_function: each input must be name: (dtype, [dimensions])");
    }
    InputType& type = types.emplace_back(nb::cast<std::string>(name), std::get<0>(input));
    for (const auto& dim : std::get<1>(input)) {
      type.dims.push_back(std::visit([](const auto& given) { return Dim(given); }, dim));
    }
  }
  const ReleaseGil released;
  export_function(path, types, [&](const std::vector<Tensor>& arguments) {
    const nb::gil_scoped_acquire held;
    const nb::object result = function(*nb::cast(arguments));
    if (const Tensor* tensor = AsTensor(result)) return std::vector{*tensor};
    if (std::vector<Tensor> tensors; Load(result, tensors)) return tensors;
    throw nb::type_error("export_function: the function must give a tensor, or a list of them");
  });
}

std::vector<Tensor> Call(const ExportedFunction& function, const nb::args& arguments) {
  std::vector<Tensor> tensors;
  if (!Load(arguments, tensors)) throw nb::type_error("run: the arguments must be tensors");
  return WithoutGil([&] { return call(function, tensors); });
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
  for (const char* name : {"Dim", "export_function", "ExportedFunction"}) bind.Publish(name);
  bind.module().def("require_at_most", Requiring, nb::call_guard<ReleaseGil>());
}

}  // namespace tenuto::python
