// On a GPU, kernels wait in an open launch until one comes that depends on them. Other steps that
// have nothing to do with them pass them meanwhile.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "codegen/gpu/products.h"
#include "codegen/gpu/scatters.h"
#include "codegen/gpu/thread_plan.h"
#include "codegen/schedule/scheduler.h"

namespace tenuto::codegen {
namespace {

using ir::NodeId;

// A launch's code, and so the time to compile it, grows with its parts.
constexpr size_t kMostParts = 8;
constexpr size_t kMostValuesInLaunch = 400;
// A thread goes through this many of a scatter's values sooner than further launches could.
constexpr int64_t kLongestSerialScatter = 16;

struct Part {
  Kernel kernel;
  Expr is_wanted = 1;
};

// The memory that some work touches: see ProgramBuilder::MemoryOf.
struct Footprint {
  bool ClashesWith(const Footprint& other) const {
    const auto meet = [](const auto& a, const auto& b) {
      return std::ranges::any_of(a, [&](int32_t memory) { return b.contains(memory); });
    };
    return meet(writes, other.reads) || meet(writes, other.writes) || meet(reads, other.writes);
  }

  absl::flat_hash_set<int32_t> reads, writes;
};

size_t ValueCount(const Kernel& kernel) {
  size_t count = 0;
  for (const Stage& stage : kernel.stages) count += stage.values.size();
  return count;
}

class GpuScheduler final : public Scheduler {
 public:
  using Scheduler::Scheduler;

 private:
  void AddProducts(std::span<const Group> groups) override {
    const GpuProducts products(graph_, storage_, kernels_, groups[0], next_temporary_);
    const Expr& uses_blas = products.uses_blas();
    std::vector<Part> parts;
    if (uses_blas != 0) {
      for (const BlasProduct& product : products.blas_products()) AddBlas(products, product);
      if (std::optional<Kernel> epilogue = products.BlasEpilogue()) {
        parts.push_back({*std::move(epilogue), uses_blas});
      }
    }
    if (uses_blas != 1) parts.push_back({products.Fused(), 1 - uses_blas});
    Queue(std::move(parts));
  }

  void AddBlas(const GpuProducts& products, const BlasProduct& product) {
    const Expr& is_wanted = products.uses_blas();
    for (const BlasProduct::Operand& operand : product.operands) {
      if (!operand.copy) continue;
      program_.Declare(operand.buffer, product.dtype, operand.elements * is_wanted,
                       /*is_per_thread=*/false);
      Queue({{*operand.copy, is_wanted}});
    }
    const auto& [a, b] = product.operands;
    if (const ir::Type& type = graph_[product.result].type; !kernels_.Escapes(product.result)) {
      program_.Declare(product.result, type.dtype, type.numel() * is_wanted,
                       /*is_per_thread=*/false);
    }
    FlushIfClashing({{MemoryOf(a.buffer), MemoryOf(b.buffer)}, {MemoryOf(product.result)}});
    const auto bound = [&](const BlasProduct::Operand& x) -> runtime::BlasStep::Operand {
      return {program_.Use(x.buffer), program_.Size(x.offset), program_.Size(x.batch_stride),
              program_.Size(x.stride), x.is_transposed};
    };
    List("b", product.result, " = b", a.buffer, a.is_transposed ? "'" : "", " b", b.buffer,
         b.is_transposed ? "'" : "", " by cuBLAS", is_wanted == 1 ? "\n" : ", if it is large\n");
    program_.AddStep(runtime::BlasStep{program_.Size(is_wanted), program_.Size(products.batches()),
                                       program_.Size(products.m()), program_.Size(products.n()),
                                       program_.Size(products.k()), bound(a), bound(b),
                                       program_.Use(product.result)},
                     {label_.name + "_cublas", label_.ops});
  }

  void AddKernels(const Group& group, std::vector<Kernel> kernels) override {
    const NodeId id = group.members[0].node;
    if (graph_[id].kind == prim::scatter) return AddScatter(id, std::move(kernels[0]));
    std::vector<Part> parts;
    parts.reserve(kernels.size());
    for (Kernel& kernel : kernels) parts.push_back({std::move(kernel)});
    Queue(std::move(parts));
  }

  void AddScatter(NodeId id, Kernel serial) {
    const ir::Node& node = graph_[id];
    const ir::Combine combine = node.attrs.scatter().combine;
    const bool is_in_order = target_.is_deterministic && ir::IsFloat(node.type.dtype) &&
                             combine != ir::Combine::kReplace;
    const Expr is_long = Min(TripCount(serial.stages[0].loops) - kLongestSerialScatter, 1);
    const Expr in_parallel = is_in_order ? 0 : Max(Min(is_long, TripCount(serial.rows)), 0);
    std::vector<Part> last;
    if (in_parallel != 1) last.push_back({std::move(serial), 1 - in_parallel});
    if (in_parallel != 0) {
      const StorageId claims = next_temporary_++;
      auto [passes, claim_count] = ScatterInParallel(graph_, storage_, id, claims);
      if (passes.size() > 1) {
        program_.Declare(claims, kInt64, claim_count * in_parallel, /*is_per_thread=*/false);
      }
      last.push_back({std::move(passes.back()), in_parallel});
      passes.pop_back();
      for (Kernel& pass : passes) Queue({{std::move(pass), in_parallel}});
    }
    Queue(std::move(last));
  }

  void MakeWayFor(const runtime::CopyStep* copy) override {
    if (copy == nullptr) return Flush();
    FlushIfClashing({{program_.MemoryOf(copy->from)}, {program_.MemoryOf(copy->to)}});
  }

  int32_t MemoryOf(StorageId id) { return program_.MemoryOf(program_.Use(id)); }

  void AddTo(Footprint& footprint, const Kernel& kernel) {
    for (const Stage& stage : kernel.stages) {
      for (const Value& value : stage.values) {
        if (value.reads_buffer()) footprint.reads.insert(MemoryOf(value.source));
      }
      for (const Statement& statement : stage.statements) {
        if (statement.buffer != kNone) footprint.writes.insert(MemoryOf(statement.buffer));
      }
    }
  }

  void FlushIfClashing(const Footprint& footprint) {
    if (footprint.ClashesWith(open_footprint_)) Flush();
  }

  // The parts do not clash with each other, whatever buffers they share.
  void Queue(std::vector<Part> parts) {
    Footprint footprint;
    for (const Part& part : parts) AddTo(footprint, part.kernel);
    FlushIfClashing(footprint);
    for (Part& part : parts) {
      const size_t values = ValueCount(part.kernel);
      if (open_.size() == kMostParts || open_values_ + values > kMostValuesInLaunch) Flush();
      if (open_.empty()) open_label_.name = label_.name;
      for (const ir::OpKind op : label_.ops) {
        if (std::ranges::count(open_label_.ops, op) == 0) open_label_.ops.push_back(op);
      }
      AddTo(open_footprint_, part.kernel);
      open_values_ += values;
      open_.push_back(std::move(part));
    }
  }

  void Flush() {
    if (open_.empty()) return;
    List("kernel ", kernel_count_++, ":\n");
    runtime::GridStep step;
    AbstractKernel whole = {};
    for (Part& part : std::exchange(open_, {})) {
      if (!step.parts.empty()) List(" and beside it:\n");
      if (part.is_wanted != 1) List("  for some sizes:\n");
      if (listing_ != nullptr) List(ToString(part.kernel));
      step.parts.push_back(Describe(std::move(part), whole.parts.emplace_back()));
      absl::StrAppend(&whole.text, whole.parts.back().text, "\n");
    }
    const int32_t kernel = program_.AddKernel(std::move(whole), open_label_.name);
    for (runtime::GridStep::Part& part : step.parts) part.call.kernel = kernel;
    program_.AddStep(std::move(step), std::exchange(open_label_, {}));
    open_footprint_ = {};
    open_values_ = 0;
  }

  runtime::GridStep::Part Describe(Part part, AbstractKernel& abstract) {
    const std::span<const Loop> rows = part.kernel.rows;
    Expr length = 0;
    for (const Stage& stage : part.kernel.stages) {
      if (!stage.loops.empty()) length = Max(length, TripCount(stage.loops));
    }
    runtime::GridStep::Part described = {
        .is_wanted = program_.Size(part.is_wanted),
        .lines = program_.Size(rows.empty() ? 1 : TripCount(rows.first(rows.size() - 1))),
        .columns = program_.Size(rows.empty() ? 1 : rows.back().extent),
        .length = program_.Size(length)};
    described.call = program_.Bind(std::move(part.kernel), abstract);
    const ThreadPlan plan = PlanThreads(abstract.kernel);
    described.layout = plan.layout;
    described.lanes = plan.wide.lanes;
    described.is_serial = plan.is_serial;
    described.reuses_loads = plan.reuses_loads;
    described.cached_bytes = plan.cached_bytes;
    described.split_results = plan.split_results;
    return described;
  }

  std::vector<Part> open_;
  Footprint open_footprint_;
  size_t open_values_ = 0;
  runtime::StepLabel open_label_;
};

}  // namespace

Schedule ScheduleForGpu(const ir::Graph& graph, std::span<const ir::OpKind> origins,
                        const Target& target, std::string* listing) {
  return GpuScheduler(graph, origins, target, listing).Run();
}

}  // namespace tenuto::codegen
