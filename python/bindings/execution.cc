// Running, and looking at what runs: tenuto/execution.h.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include <cstdint>
#include <string>
#include <utility>

#include "base/settings.h"
#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

constexpr std::pair<const char*, int64_t Metrics::*> kCounts[] = {
    {"compiles", &Metrics::compiles},
    {"cache_loads", &Metrics::cache_loads},
    {"specializations", &Metrics::specializations},
    {"executions", &Metrics::executions},
    {"fallbacks", &Metrics::fallbacks},
    {"kernels_compiled", &Metrics::kernels_compiled},
    {"kernel_launches", &Metrics::kernel_launches},
    {"cuts", &Metrics::cuts},
    {"memory_cuts", &Metrics::memory_cuts},
};

std::string Describe(const Metrics& metrics) {
  std::string text = "Metrics(";
  for (const auto& [name, count] : kCounts) {
    text += std::string(name) + "=" + std::to_string(metrics.*count) + ", ";
  }
  return text + "compile_seconds=" + std::to_string(metrics.compile_seconds) + ")";
}

void BindProfile(Binder& bind) {
  nb::class_<KernelProfile>(bind.module(), "KernelProfile", nb::is_final(),
                            "The totals of one kernel over all its launches.")
      .def_ro("name", &KernelProfile::name)
      .def_ro("ops", &KernelProfile::ops, "The user's ops that it does some of.")
      .def_ro("launches", &KernelProfile::launches)
      .def_ro("seconds", &KernelProfile::seconds)
      .def_ro("bytes", &KernelProfile::bytes)
      .def_ro("flops", &KernelProfile::flops)
      .def_ro("work_seconds", &KernelProfile::work_seconds, "Processor time of all threads.")
      .def_ro("longest_path_seconds", &KernelProfile::longest_path_seconds,
              "Processor time of the longest chain of tasks that must follow one another.");
  nb::class_<Profile>(bind.module(), "Profile", nb::is_final())
      .def("kernels", &Profile::kernels, "The slowest first.")
      .def("table", &Profile::table)
      .def("chrome_trace", &Profile::chrome_trace, "JSON for chrome://tracing or Perfetto.");
  bind.Publish("KernelProfile");
  bind.Publish("Profile");
  bind.Function("start_profile", start_profile, "Times every launch until stop_profile().");
  bind.Function("stop_profile", stop_profile);
}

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
  BindProfile(bind);
  bind.Function("set_num_threads", set_num_threads, "count"_a);
  bind.Function("get_num_threads", get_num_threads);
  bind.module().def("is_strict_by_default", [] { return base::IsOn(base::Switch::kStrict); });
}

}  // namespace tenuto::python
