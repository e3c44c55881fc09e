#pragma once

// Assembles a program step by step: its sizes, buffers, segments and distinct kernels.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "codegen/kernel/kernel.h"
#include "codegen/schedule/memory_plan.h"
#include "codegen/schedule/schedule.h"
#include "ir/graph.h"
#include "runtime/program.h"

namespace tenuto::codegen {

class ProgramBuilder {
 public:
  explicit ProgramBuilder(const ir::Graph& graph);

  runtime::Register Size(const Expr& e) { return program().tape.Add(e); }
  void Define(const ir::Definition& size) { program().tape.Bind(size.symbol, Size(size.value)); }
  std::vector<runtime::Register> Sizes(std::span<const Expr> list);

  // The program's buffer, which lives at least until the step being added. Unless it was declared,
  // it holds the whole of the node with this id.
  runtime::BufferId Use(StorageId id);
  runtime::BufferId Declare(StorageId id, DType dtype, const Expr& elements, bool is_per_thread);
  void Rename(StorageId old, StorageId id);
  void OfferInput(runtime::BufferId heir, ir::NodeId input);
  // Equal for two buffers if one may take the other's memory, as it was offered.
  int32_t MemoryOf(runtime::BufferId id);

  // `op` begins the kernel's name, and the step's if this is its first call.
  runtime::KernelCall Call(Kernel kernel, const std::string& op);
  // The two halves of that, for kernels that share a launch. The first fills in `abstract`, and the
  // second gives the number for KernelCall::kernel.
  runtime::KernelCall Bind(Kernel kernel, AbstractKernel& abstract);
  int32_t AddKernel(AbstractKernel kernel, const std::string& op);
  void AddStep(runtime::Step step, runtime::StepLabel label);
  // Adds the step that finds the count, and begins the next segment.
  void AddCount(StorageId from, const Expr& count, runtime::StepLabel label);

  // Takes the buffer behind each of the graph's outputs.
  Schedule Finish(std::span<const StorageId> outputs);

 private:
  runtime::Program& program() { return schedule_.program; }
  int32_t segment() { return static_cast<int32_t>(program().segments.size()) - 1; }
  void DeclareSymbols();
  void BeginSegment();

  const ir::Graph& graph_;
  Schedule schedule_;
  absl::flat_hash_map<StorageId, runtime::BufferId> planned_;
  std::vector<Lifetime> lifetimes_;
  absl::flat_hash_map<std::string, int32_t> functions_;
  int32_t steps_ = 0;
  std::string step_name_;

  absl::flat_hash_set<Expr> known_counts_;
  std::vector<ir::Definition> definitions_;  // those still waiting for a count
  std::vector<ir::Check> checks_;
};

}  // namespace tenuto::codegen
