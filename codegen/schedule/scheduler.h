#pragma once

// Turns groups into steps. This is what all targets share. How loops and products are launched is
// left to cpu_scheduler.cc and gpu_scheduler.cc.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/fusion/groups.h"
#include "codegen/fusion/storage_plan.h"
#include "codegen/kernel/kernel_builder.h"
#include "codegen/schedule/donation.h"
#include "codegen/schedule/program_builder.h"
#include "codegen/schedule/schedule.h"

namespace tenuto::codegen {

class Scheduler {
 public:
  Scheduler(const ir::Graph& graph, std::span<const ir::OpKind> origins, const Target& target,
            std::string* listing);
  virtual ~Scheduler() = default;

  Schedule Run();

 protected:
  // A matmul's group, or the three groups of a chain.
  virtual void AddProducts(std::span<const Group> groups) = 0;
  // Kernels of the group that may run in any order.
  virtual void AddKernels(const Group& group, std::vector<Kernel> kernels) = 0;
  // Comes before each step that is added here. `copy` is null unless the step is that.
  virtual void MakeWayFor(const runtime::CopyStep* /*copy*/) {}

  template <typename... Parts>
  void List(const Parts&... parts) {
    if (listing_ != nullptr) absl::StrAppend(listing_, parts...);
  }
  runtime::MatrixOperand Operand(ir::NodeId id) { return Operand(storage_.StridesOf(id)); }
  runtime::MatrixOperand Operand(const StridedAccess& access);
  void OfferDeadInputs(const Group& group, const Kernel& kernel);

  const ir::Graph& graph_;
  const Target& target_;
  std::string* listing_;
  StoragePlan storage_;
  std::vector<Group> groups_;
  KernelBuilder kernels_;
  ProgramBuilder program_;
  StorageId next_temporary_;
  runtime::StepLabel label_;  // of the groups being added
  int32_t kernel_count_ = 0;

 private:
  runtime::StepLabel Labelled(const char* name) const { return {name, label_.ops}; }
  void DeclareFrames(const Group& group);
  void Add(const Group& group);
  void AddBorder(const Group& group);
  void AddAttention(ir::NodeId id);
  void AddCopy(ir::NodeId old, ir::NodeId id, bool is_dead);
  void AddUpdate(const Group& group, Kernel kernel);
  void AddCat(const Group& group);
  void AddSort(ir::NodeId id);
  void AddCall(ir::NodeId id);
  void AddCount(ir::NodeId id);

  std::span<const ir::OpKind> origins_;
  LastReaders last_readers_;
  std::vector<StorageId> outputs_;
  int32_t counts_to_come_ = 0;
};

Schedule ScheduleForCpu(const ir::Graph& graph, std::span<const ir::OpKind> origins,
                        const Target& target, std::string* listing);
Schedule ScheduleForGpu(const ir::Graph& graph, std::span<const ir::OpKind> origins,
                        const Target& target, std::string* listing);

}  // namespace tenuto::codegen
