#include "lazy/eval/function.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "ir/passes/resolve.h"
#include "ir/shapes/shape_inference.h"
#include "lazy/compile/variant.h"
#include "lazy/debug/counters.h"
#include "lazy/debug/explain.h"
#include "lazy/eval/activity.h"
#include "lazy/eval/graph_walk.h"
#include "lazy/eval/run.h"
#include "lazy/eval/run_errors.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/placement.h"
#include "lazy/tensor/shared_memory.h"
#include "runtime/executor.h"

namespace tenuto::lazy {
namespace {

// A size that is `factor` times some of the parameters.
struct Bytes {
  int64_t factor;
  std::vector<size_t> parameters;
};

}  // namespace

struct Function::Impl : Definition {
  std::vector<Bytes> input_bytes;
  std::vector<SitedNode> sites;
  runtime::Device* captured_device = nullptr;

  struct LateRun {
    std::shared_ptr<const Impl> function;
    const Variant* variant;
    runtime::LateFaults faults;
  };
  // Under the GraphLock. A function has one at most, for each thread that runs it.
  static inline auto& late_runs = *new std::vector<LateRun>;

  // Waits for those that are due, and throws the first fault.
  static void RaiseLate(absl::FunctionRef<bool(const LateRun&)> is_due) {
    const GraphLock lock;
    for (auto due = late_runs.begin();
         (due = std::ranges::find_if(late_runs, is_due)) != late_runs.end();) {
      const LateRun run = std::move(*due);
      late_runs.erase(due);
      runtime::Results results;
      {
        const GraphUnlock unlock;
        results.faults = run.faults.Wait();
      }
      AddCallSites(*run.variant, run.function->sites, results);
      if (!results.faults.empty()) std::rethrow_exception(results.faults[0].second);
    }
  }

  std::deque<Variant> variants;  // under the GraphLock, and never moves one that is in use

  const Variant* Find(const Destination& destination, const std::vector<int64_t>& slots,
                      std::vector<int64_t>& symbols) const {
    const GraphLock lock;
    for (const Variant& variant : variants) {
      if (variant.compiled->destination == destination && variant.binding.Bind(slots, symbols)) {
        return &variant;
      }
    }
    return nullptr;
  }

  const Variant& FindOrCompile(std::span<const int64_t> parameters, runtime::Device& device,
                               std::vector<int64_t>& symbols) {
    const Destination destination = Destination::Of(device);
    std::vector<int64_t> slots = call.slots;
    for (const auto& [slot, parameter] : parameter_slots) slots[slot] = parameters[parameter];
    if (const Variant* found = Find(destination, slots, symbols)) return *found;
    const GraphLock lock;
    Activity::WaitForAnyFork();
    const Activity activity;
    Explain("a traced function runs", variants.empty() ? " for the first time" : "");
    if (!variants.empty()) ExplainNewBroadcast(variants.back().binding, slots);
    Variant variant = [&] {
      const GraphUnlock unlock;
      return CompileVariant({call.key, slots, call.scalars}, assumptions, destination, symbols);
    }();
    return variants.emplace_back(std::move(variant));
  }
};

SymInt NewParameter(bool may_be_negative) {
  const GraphLock lock;
  NodeRef node = NewInteger(prim::integer, 0);
  const auto id = static_cast<int64_t>(node->serial);
  node->type.size = may_be_negative ? ir::Expr::Integer(id) : ir::Expr::Size(id);
  node->is_traced = true;
  return Access::Wrap(std::move(node));
}

Tensor NewPlaceholder(SymIntArrayRef sizes, ir::DType dtype) {
  TENUTO_QUERY("placeholder");
  ir::ShapeContext context(OpScope::Current());
  ir::Dims dims;
  for (size_t d = 0; d < sizes.size(); ++d)
    dims.push_back(context.Dimension(Access::ToExpr(sizes[d])));
  ir::RequireWithinLimits(dims, context.origin());
  NodeRef node = NewInput(nullptr, dtype, std::move(dims));
  node->is_traced = true;
  return Access::NewBase(std::move(node));
}

Function::Function(std::span<const SymInt> parameters, TensorList placeholders, TensorList outputs)
    : impl_(std::make_shared<Impl>()) {
  TENUTO_QUERY("function");
  absl::flat_hash_map<ir::Expr, size_t> parameter_numbers;
  for (const SymInt& parameter : parameters) {
    parameter_numbers.emplace(Access::ToExpr(parameter), impl_->parameter_count++);
  }
  const auto number_of = [&](const ir::Expr& size) {
    const auto found = parameter_numbers.find(size);
    if (found == parameter_numbers.end()) Fail("the size ", size, " is not one of the parameters");
    return found->second;
  };

  absl::flat_hash_map<const Node*, size_t> placeholder_numbers;
  for (const Tensor& placeholder : placeholders) {
    const Node* node = Access::Impl(placeholder).value();
    if (node->is_pending() || !node->is_traced) Fail("an input is not an unchanged placeholder");
    placeholder_numbers.emplace(node, impl_->input_bytes.size());
    Bytes& bytes = impl_->input_bytes.emplace_back(ir::ByteSize(node->type.dtype));
    for (const ir::Expr& size : node->type.dims) {
      if (size.is_constant()) {
        bytes.factor *= size.constant();
      } else {
        bytes.parameters.push_back(number_of(size));
      }
    }
  }

  std::vector<NodeRef> roots;
  for (const Tensor& output : outputs) roots.emplace_back(Use(Access::Impl(output)));
  ReturnBorrowed();  // shared memory is captured with its present values too
  GraphWalk walk = WalkWhenReady(roots, GraphWalk::Purpose::kInspect);
  for (const Node* input : walk.inputs) {
    const auto found = placeholder_numbers.find(input);
    if (input->is_traced && found == placeholder_numbers.end())
      Fail("an output needs a placeholder that is not an input");
    impl_->sources.push_back(
        {input->is_traced ? found->second : placeholders.size(), input->buffer});
    if (impl_->captured_device == nullptr && !input->is_traced && !DeviceOf(*input).is_host()) {
      impl_->captured_device = &DeviceOf(*input);
    }
  }
  absl::flat_hash_map<ir::Expr, int32_t> first_slots;
  for (int32_t slot = 0; const ir::Expr& value : walk.slot_values) {
    if (!value.is_constant()) impl_->parameter_slots.emplace_back(slot, number_of(value));
    impl_->assumptions.slots.push_back(
        value.is_constant() ? ir::kFixedSlot : first_slots.emplace(value, slot).first->second);
    ++slot;
  }
  impl_->sites = walk.Sites();
  impl_->call = std::move(walk.call);
}

Function::~Function() = default;

const Function::Definition& Function::definition() const { return *impl_; }

runtime::Device* Function::captured_device() const { return impl_->captured_device; }

void Function::RaiseLateFaults() {
  Impl::RaiseLate([](const Impl::LateRun&) { return true; });
}

int64_t Function::InputBytes(size_t placeholder, std::span<const int64_t> parameters) const {
  if (placeholder >= impl_->input_bytes.size() || parameters.size() != impl_->parameter_count) {
    throw Error("function: the number of arguments is wrong");
  }
  const Bytes& bytes = impl_->input_bytes[placeholder];
  int64_t product = bytes.factor;
  for (const size_t parameter : bytes.parameters) {
    if (parameters[parameter] < 0 ||
        __builtin_mul_overflow(product, parameters[parameter], &product)) {
      throw Error(absl::StrCat("function: input ", placeholder,
                               " has a size that is negative or overflows"));
    }
  }
  return product;
}

std::vector<Function::Output> Function::Run(std::span<const int64_t> parameters,
                                            std::span<const Input> inputs, runtime::Device& device,
                                            bool may_report_late) const {
  if (inputs.size() != impl_->input_bytes.size() || parameters.size() != impl_->parameter_count) {
    throw Error("function: the number of arguments is wrong");
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].buffer == nullptr || inputs[i].buffer->size() < InputBytes(i, parameters)) {
      throw Error(absl::StrCat("function: input ", i, " is smaller than its sizes say"));
    }
  }
  if (may_report_late) {
    // Only its own list holds a function that has died.
    Impl::RaiseLate([&](const Impl::LateRun& run) {
      return run.function == impl_ || run.function.use_count() == 1 || run.faults.log->HasAny();
    });
  }
  runtime::Arguments arguments = {.may_report_late = may_report_late,
                                  .pausing = runtime::Arguments::Pausing::kWhileInputsAreWhole};
  const Variant& variant = impl_->FindOrCompile(parameters, device, arguments.symbols);
  arguments.inputs.reserve(variant.binding.inputs.size());
  for (const int32_t i : variant.binding.inputs) {
    const Source& source = impl_->sources[i];
    if (source.placeholder == inputs.size()) {
      arguments.inputs.push_back({&source.captured, false});
    } else {
      arguments.inputs.push_back(
          {&inputs[source.placeholder].buffer, inputs[source.placeholder].may_overwrite});
    }
  }
  runtime::Results results;
  try {
    runtime::Execute(*variant.compiled->executable, arguments, results);
    while (results.paused != nullptr) {
      HandleInterrupt();
      Resume(*variant.compiled->executable, results);
    }
  } catch (const Error&) {
    results.fatal = std::current_exception();
  }
  ++counters.executions;
  counters.kernel_launches += results.launches;
  if (results.has_failed()) {
    const GraphLock lock;
    AddCallSites(variant, impl_->sites, results);
  }
  if (results.fatal) std::rethrow_exception(results.fatal);
  if (!results.faults.empty()) std::rethrow_exception(results.faults[0].second);
  if (results.late) {
    const GraphLock lock;
    Impl::late_runs.push_back({impl_, &variant, *std::move(results.late)});
  }

  const ir::Graph& graph = *variant.compiled->graph;
  std::vector<Output> outputs;
  auto size = results.sizes.begin();
  for (size_t i = 0; i < results.outputs.size(); ++i) {
    runtime::BufferPtr buffer = std::move(results.outputs[i]);
    const auto is_own_input = [&](const Input& input) {
      return input.may_overwrite && input.buffer == buffer;
    };
    // Whoever else holds it is an input, a captured tensor, or a later output.
    const bool is_private = buffer.use_count() == 1 ||
                            (std::ranges::any_of(inputs, is_own_input) &&
                             std::ranges::find(results.outputs, buffer) == results.outputs.end());
    if (!is_private) buffer = CopyOf(buffer->device(), *buffer);
    const ir::Type& type = graph[graph.outputs[i]].type;
    outputs.push_back({std::move(buffer), type.dtype, {size, size + type.rank()}});
    size += type.rank();
  }
  return outputs;
}

}  // namespace tenuto::lazy
