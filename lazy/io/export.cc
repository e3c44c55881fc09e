#include "tenuto/export.h"
#include "tenuto/autograd.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "codegen/compile.h"
#include "files/file.h"
#include "ir/passes/resolve.h"
#include "ir/text/text.h"
#include "lazy/compile/generalise.h"
#include "lazy/debug/counters.h"
#include "lazy/eval/foreign_arrays.h"
#include "lazy/eval/function.h"
#include "lazy/io/tracing.h"
#include "runtime/devices.h"
#include "runtime/serialized/exported_function.h"
#include "runtime/serialized/stored_program.h"
#include "tenuto/tenuto.h"

namespace tenuto {
namespace {

using files::Refuse;
using runtime::ExportedFile;

ExportedFile Describe(const lazy::Tracing& inputs) {
  const lazy::Function::Definition& definition = inputs.function->definition();
  ExportedFile file = {.inputs = inputs.types, .random_keys = inputs.random_keys};
  lazy::RecordedCall call = definition.call;
  for (const int64_t value : call.slots) file.slots.push_back({"", value});
  for (const auto& [slot, parameter] : definition.parameter_slots) {
    file.slots[slot].name = inputs.named[parameter].name;
    call.slots[slot] = inputs.named[parameter].example;
  }
  const ir::Graph graph = call.ToGraph();
  file.ir = ir::Print(graph);
  for (const ir::NodeId id : graph.outputs) {
    file.outputs.push_back({graph[id].type.dtype, graph[id].type.rank()});
  }
  for (const auto& [placeholder, captured] : definition.sources) {
    ExportedFile::Source& source = file.sources.emplace_back(static_cast<int64_t>(placeholder));
    if (placeholder < inputs.types.size() + inputs.random_keys) continue;
    source.input = -1;
    // A tensor that is only measured may have no buffer.
    if (captured != nullptr) {
      source.weight = {reinterpret_cast<const char*>(captured->HostView()),
                       static_cast<size_t>(captured->size())};
    }
  }
  return file;
}

// From the file's lasting part alone, so that what is exported can also be compiled again.
runtime::BoundProgram CompileFile(const ExportedFile& file) {
  lazy::Assumptions assumptions = {.has_fixed_scalars = true};
  std::map<std::string, int32_t> first_slots;
  for (int32_t slot = 0; const auto& [name, value] : file.slots) {
    assumptions.slots.push_back(name.empty() ? ir::kFixedSlot
                                             : first_slots.emplace(name, slot).first->second);
    ++slot;
  }
  ir::Graph recorded = ir::Parse(file.ir);
  if (!ir::HasKnownSlots(recorded)) Refuse("the IR is not a recorded graph");
  auto [canonical, binding, recorded_nodes] = lazy::Generalise(std::move(recorded), assumptions);
  codegen::Compilation compilation = codegen::Compile(
      canonical.graph, canonical.origins, codegen::TargetNamed(runtime::Host().target()));
  ++lazy::counters.compiles;
  return {std::move(binding), std::move(compilation.compiled)};
}

// So that the small runtime takes the file on as many processors as it can.
std::string_view LeastTargetFor(const runtime::CompiledProgram& compiled) {
  const codegen::Target& target = codegen::TargetNamed(runtime::Host().target());
  const bool has_dots = std::ranges::any_of(compiled.code.routines, [](const auto& entry) {
    return entry.first.kind == runtime::Routine::Kind::kDotTiles &&
           ir::ByteSize(entry.first.dtype) < 4;
  });
  return has_dots || target.name_without_dots.empty() ? target.name : target.name_without_dots;
}

}  // namespace

runtime::BoundProgram runtime::Recompile(const ExportedFile& file, const std::string& /*cause*/) {
  return CompileFile(file);
}

void export_function(const std::filesystem::path& path, const std::vector<InputType>& inputs,
                     const TensorFunction& function) {
  const NoGradGuard no_grad;
  ExportedFile file = Describe(lazy::Trace("export_function", inputs, function));
  const auto [binding, compiled] = CompileFile(file);
  file.code = {runtime::kCodeVersion, std::string(LeastTargetFor(*compiled)), StoreBinding(binding),
               StoreProgram(*compiled)};
  files::Naming(path, [&] { WriteExportedFile(path, file); });
}

std::vector<Tensor> call(const ExportedFunction& function, TensorList arguments) {
  std::vector<Tensor> dense;
  std::vector<Array> arrays;
  for (const Tensor& argument : arguments) {
    if (GradMode::is_enabled() && argument.requires_grad()) {
      Refuse("run: an exported function has no gradient, so argument ", dense.size(),
             " must not require one; detach it");
    }
    const Tensor& tensor = dense.emplace_back(argument.detach().contiguous());
    arrays.push_back({tensor.dtype(), tensor.sizes(), tensor.const_data_ptr()});
  }
  std::vector<Tensor> results;
  for (const Array& array : function.run(arrays)) {
    // The owner of a result is its buffer.
    auto buffer =
        std::static_pointer_cast<runtime::Buffer>(std::const_pointer_cast<void>(array.owner));
    results.push_back(lazy::TensorOver(std::move(buffer), array.dtype, array.sizes));
  }
  ++lazy::counters.executions;
  return results;
}

}  // namespace tenuto
