// Running, and looking at what runs: tenuto/execution.h.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "python/binder.h"

namespace tenuto::python {
namespace {

constexpr std::pair<const char*, int64_t Metrics::*> kCounts[] = {
    {"compiles", &Metrics::compiles},
    {"specializations", &Metrics::specializations},
    {"executions", &Metrics::executions},
    {"fallbacks", &Metrics::fallbacks},
    {"kernels_compiled", &Metrics::kernels_compiled},
    {"kernel_launches", &Metrics::kernel_launches},
    {"cuts", &Metrics::cuts},
    {"memory_cuts", &Metrics::memory_cuts},
};

constexpr std::pair<std::string_view, Stage> kStages[] = {
    {"recorded", Stage::kRecorded},
    {"canonical", Stage::kCanonical},
    {"kernels", Stage::kKernels},
};

std::string Describe(const Metrics& metrics) {
  std::string text = "Metrics(";
  for (const auto& [name, count] : kCounts) {
    text += std::string(name) + "=" + std::to_string(metrics.*count) + ", ";
  }
  return text + "compile_seconds=" + std::to_string(metrics.compile_seconds) + ")";
}

std::string DumpList(TensorList tensors, std::string_view stage) {
  for (const auto& [name, value] : kStages) {
    if (name == stage) return dump_ir(tensors, value);
  }
  throw nb::value_error("dump_ir: the stage must be 'recorded', 'canonical' or 'kernels'");
}

std::string DumpOne(In tensor, std::string_view stage) { return DumpList(tensor, stage); }

}  // namespace

void BindExecution(Binder& bind) {
  nb::class_<Metrics> type(bind.module(), "Metrics", nb::is_final(),
                           "Counts since the start of the process or the last reset_metrics().");
  bind.Publish("Metrics");
  for (const auto& [name, count] : kCounts) type.def_ro(name, count);
  type.def_ro("compile_seconds", &Metrics::compile_seconds)
      .def_ro("counters", &Metrics::counters, "Nodes recorded, by kind, such as 'aten::add'.")
      .def("counter", &Metrics::counter, "kind"_a)
      .def("__repr__", Describe);

  bind.Function("metrics", metrics);
  bind.Function("reset_metrics", reset_metrics);
  bind.Function("sync", tenuto::sync, "Computes every pending tensor that is still held.");
  bind.Function("dump_ir", DumpOne, "tensors"_a, "stage"_a = "recorded",
                "The pending work as text: 'recorded', 'canonical' or 'kernels'. Runs nothing.");
  bind.Function("dump_ir", DumpList, "tensors"_a, "stage"_a = "recorded");
  bind.Function("set_num_threads", set_num_threads, "count"_a);
  bind.Function("get_num_threads", get_num_threads);
}

}  // namespace tenuto::python
