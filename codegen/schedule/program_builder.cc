#include "codegen/schedule/program_builder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "codegen/kernel/kernel_signature.h"
#include "codegen/schedule/estimates.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {

ProgramBuilder::ProgramBuilder(const ir::Graph& graph)
    : graph_(graph), definitions_(graph.definitions), checks_(graph.checks) {
  DeclareSymbols();
  BeginSegment();
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].kind != prim::input) continue;
    program().buffers[Use(id)].allocation = graph[id].attrs.number();
    ++program().allocation_count;
  }
}

void ProgramBuilder::DeclareSymbols() {
  std::vector<Expr> symbols;
  ForEachExpr(graph_, [&](const Expr& e) {
    ForEachAtom(e, [&](const Expr& atom) {
      if (!atom.is(symint::AtomKind::kSize) && !atom.is(symint::AtomKind::kInteger)) return;
      symbols.resize(std::max<size_t>(symbols.size(), atom.id() + 1));
      symbols[atom.id()] = atom;
    });
  });
  // A number is missing where renaming the symbols let one be simplified away.
  for (int64_t id = 0; const Expr& symbol : symbols) {
    program().symbols.push_back(
        program().tape.Input(symbol.is_constant() ? Expr::Size(id) : symbol));
    ++id;
  }
}

// Takes in the definitions and checks that the counts so far allow.
void ProgramBuilder::BeginSegment() {
  if (!program().segments.empty()) program().segments.back().tape_end = program().tape.size();
  runtime::Segment& segment = program().segments.emplace_back();
  const auto is_known = [&](const Expr& e) {
    bool known = true;
    ForEachAtom(e, [&](const Expr& atom) {
      known &= !atom.is(symint::AtomKind::kCount) || known_counts_.contains(atom);
    });
    return known;
  };
  std::erase_if(definitions_, [&](const ir::Definition& definition) {
    if (!is_known(definition.value)) return false;
    program().tape.Bind(definition.symbol, Size(definition.value));
    return known_counts_.insert(definition.symbol).second;
  });
  std::erase_if(checks_, [&](const ir::Check& check) {
    if (!is_known(check.a) || !is_known(check.b)) return false;
    segment.checks.push_back({check, Size(check.a), Size(check.b)});
    return true;
  });
}

std::vector<runtime::Register> ProgramBuilder::Sizes(std::span<const Expr> list) {
  std::vector<runtime::Register> registers;
  for (const Expr& e : list) registers.push_back(Size(e));
  return registers;
}

runtime::BufferId ProgramBuilder::Use(StorageId id) {
  const auto found = planned_.find(id);
  if (found == planned_.end()) {
    return Declare(id, graph_[id].type.dtype, graph_[id].type.numel(), /*is_per_thread=*/false);
  }
  lifetimes_[found->second].last_step = steps_;
  lifetimes_[found->second].last_segment = segment();
  return found->second;
}

runtime::BufferId ProgramBuilder::Declare(StorageId id, DType dtype, const Expr& elements,
                                          bool is_per_thread) {
  program().buffers.push_back({dtype, Size(elements), is_per_thread});
  lifetimes_.push_back({steps_, steps_, segment(), segment(), elements * ir::ByteSize(dtype)});
  return planned_[id] = static_cast<runtime::BufferId>(lifetimes_.size() - 1);
}

void ProgramBuilder::Rename(StorageId old, StorageId id) {
  const runtime::BufferId buffer = Use(old);
  planned_[id] = buffer;
}

void ProgramBuilder::OfferInput(runtime::BufferId heir, ir::NodeId input) {
  program().buffers[heir].donor = graph_[input].attrs.number();
}

int32_t ProgramBuilder::MemoryOf(runtime::BufferId id) {
  // Until memory is planned, only the inputs have allocations.
  const int32_t input = std::max(program().buffers[id].allocation, program().buffers[id].donor);
  return input >= 0 ? ~input : id;
}

runtime::KernelCall ProgramBuilder::Call(Kernel kernel, const std::string& op) {
  AbstractKernel abstract = {};
  runtime::KernelCall call = Bind(std::move(kernel), abstract);
  call.kernel = AddKernel(std::move(abstract), op);
  return call;
}

runtime::KernelCall ProgramBuilder::Bind(Kernel kernel, AbstractKernel& abstract) {
  const Signature signature = Abstract(kernel);
  runtime::KernelCall call = {.sizes = Sizes(signature.sizes),
                              .scalars = signature.scalars,
                              .operations = OperationsPerElement(kernel)};
  for (const StorageId buffer : signature.buffers) call.buffers.push_back(Use(buffer));
  for (const KernelFault& fault : kernel.faults) {
    call.faults.push_back(static_cast<int32_t>(program().fault_sites.size()));
    program().fault_sites.push_back(
        {fault.node, graph_[fault.node].origin, fault.dim, Size(fault.size)});
  }
  abstract.text = ToString(kernel);
  abstract.kernel = std::move(kernel);
  abstract.buffers = static_cast<int>(call.buffers.size());
  abstract.sizes = static_cast<int>(call.sizes.size());
  abstract.scalars = static_cast<int>(call.scalars.size());
  call.fingerprint = std::hash<std::string>()(abstract.text);
  return call;
}

int32_t ProgramBuilder::AddKernel(AbstractKernel kernel, const std::string& op) {
  kernel.name = absl::StrFormat("%s_%06x", op, std::hash<std::string>()(kernel.text) & 0xffffff);
  if (step_name_.empty()) step_name_ = kernel.name;
  const auto [entry, is_new] = functions_.try_emplace(kernel.text, schedule_.kernels.size());
  if (is_new) schedule_.kernels.push_back(std::make_shared<AbstractKernel>(std::move(kernel)));
  return entry->second;
}

void ProgramBuilder::AddStep(runtime::Step step, runtime::StepLabel label) {
  if (!step_name_.empty()) label.name = std::exchange(step_name_, {});
  program().segments.back().steps.push_back(std::move(step));
  program().segments.back().labels.push_back(std::move(label));
  ++steps_;
}

void ProgramBuilder::AddCount(StorageId from, const Expr& count, runtime::StepLabel label) {
  AddStep(runtime::CountStep{Use(from), program().tape.Input(count)}, std::move(label));
  known_counts_.insert(count);
  BeginSegment();
}

Schedule ProgramBuilder::Finish(std::span<const StorageId> outputs) {
  for (const StorageId output : outputs) program().outputs.push_back(Use(output));
  for (const ir::NodeId output : graph_.outputs) {
    for (const Expr& size : graph_[output].type.dims) program().output_sizes.push_back(Size(size));
  }
  program().segments.back().tape_end = program().tape.size();
  PlanMemory(lifetimes_, program());
  return std::move(schedule_);
}

}  // namespace tenuto::codegen
