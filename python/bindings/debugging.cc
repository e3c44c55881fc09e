// Seeing what Tenuto does: tenuto/debug.h.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <string>
#include <string_view>

#include "lazy/debug/dumps.h"
#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

std::string DumpList(TensorList tensors, std::string_view stage) {
  std::string known;
  for (const auto& [value, name] : lazy::kStageNames) {
    if (name == stage) return dump_ir(tensors, value);
    known += (known.empty() ? "" : ", ") + std::string(name);
  }
  throw nb::value_error(("dump_ir: the stage must be one of " + known).c_str());
}

std::string DumpOne(In tensor, std::string_view stage) { return DumpList(tensor, stage); }

}  // namespace

void BindDebugging(Binder& bind) {
  bind.Function("dump_ir", DumpOne, "tensors"_a, "stage"_a = "recorded",
                "The pending work as text. Runs nothing.\n\n"
                "The stages are 'recorded', 'canonical', 'kernels', 'llvm', 'assembly' and 'dot'.");
  bind.Function("dump_ir", DumpList, "tensors"_a, "stage"_a = "recorded");
  bind.Function("set_run_at_once", set_run_at_once, "enabled"_a,
                "Makes each op run before it returns, for use in a debugger.");
  bind.module().def(
      "explain", [](const nb::callable& work) { return explain([&] { work(); }); },
      nb::sig("def explain(work: Callable[[], object]) -> str"), "work"_a,
      "Calls `work`, and tells what forced each run, and why ops were compiled or not fused.");
  bind.Publish("explain");
  bind.module().def("set_call_site_namer", SetCallSiteNamer,
                    nb::sig("def set_call_site_namer(namer: Callable[[], str], /) -> None"));
}

}  // namespace tenuto::python
