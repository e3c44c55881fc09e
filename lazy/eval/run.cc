#include "lazy/eval/run.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "lazy/compile/graph_cache.h"
#include "lazy/debug/counters.h"
#include "lazy/debug/explain.h"
#include "lazy/eval/activity.h"
#include "lazy/eval/run_errors.h"
#include "lazy/tensor/graph_lock.h"
#include "lazy/tensor/op_scope.h"
#include "lazy/tensor/shared_memory.h"
#include "runtime/frame.h"
#include "runtime/interrupts.h"
#include "tenuto/error.h"

namespace tenuto::lazy {
namespace {

// A run whose faults are not yet known.
struct Started {
  runtime::LateFaults faults;
  std::shared_ptr<const Variant> variant;
  std::vector<SitedNode> sites;
  std::vector<WeakNode> outputs;
  bool is_awaited = false;
};

struct Runs {
  std::vector<Run*> unused, in_flight;
  std::vector<Run::Ptr> paused;
  std::vector<std::shared_ptr<Started>> started;
};

Runs& AllRuns() {
  static auto& runs = *new Runs;
  return runs;
}

// Says what forces the run that is about to start.
void ExplainRead(int64_t tensors) {
  const std::string work =
      absl::StrCat(" computes ", tensors, tensors == 1 ? " tensor" : " tensors");
  if (!OpScope::IsActive()) {
    return Explain("a cut, as the graph has grown long or holds much memory,", work);
  }
  const std::string place =
      host_names_call_sites ? "" : " at " + CurrentCallSite(OpScope::Frame())->Describe();
  Explain(OpScope::Current().short_name(), place, work);
}

// Null if the run is not among the paused.
Run::Ptr TakePaused(const Run* run) {
  std::vector<Run::Ptr>& paused = AllRuns().paused;
  const auto found = std::ranges::find(paused, run, &Run::Ptr::get);
  if (found == paused.end()) return nullptr;
  Run::Ptr taken = std::move(*found);
  paused.erase(found);
  return taken;
}

}  // namespace

void Run::Recycle::operator()(Run* run) const {
  run->results_.paused.reset();
  run->results_.outputs.clear();
  for (const NodeRef& output : run->outputs_) output->run = nullptr;
  run->outputs_.clear();
  run->inputs_.clear();
  run->arguments_.inputs.clear();
  run->variant_.reset();
  std::erase(AllRuns().in_flight, run);
  AllRuns().unused.push_back(run);
}

Run::Ptr Run::New() {
  Activity::WaitForAnyFork();
  if (!AllRuns().paused.empty()) DropUnwanted();
  std::vector<Run*>& unused = AllRuns().unused;
  if (unused.empty()) return Ptr(new Run);
  Ptr run(unused.back());
  unused.pop_back();
  return run;
}

void Run::DropUnwanted() {
  std::erase_if(AllRuns().paused, [](const Ptr& run) { return !run->walk_.IsAnyOutputHeld(); });
}

bool Run::Walk(std::span<Node* const> roots, GraphWalk::Purpose purpose, RunOptions options) {
  walk_.Build(roots, purpose);
  if (walk_.blocker == nullptr) return true;
  if (Ptr paused = TakePaused(walk_.blocker)) {
    Continue(std::move(paused), options);
  } else {
    Activity::WaitForOneToEnd();
  }
  return false;
}

bool Run::FindCode(runtime::Device& device) {
  device_ = &device;
  variant_ = FindVariant(walk_.call, device, arguments_.symbols);
  return variant_ != nullptr;
}

void Run::Execute(Ptr run, RunOptions options) {
  GraphWalk& walk = run->walk_;
  walk.AgeSurvivors();
  if (IsExplaining()) ExplainRead(std::ssize(walk.outputs));
  for (Node* output : walk.outputs) run->outputs_.emplace_back(output)->run = run.get();
  // Another run that meets these now finds them held, and leaves them as they are.
  for (Node* input : walk.inputs) run->inputs_.emplace_back(input);
  AllRuns().in_flight.push_back(run.get());
  // Borrowed memory is only ours until the op returns.
  options.may_be_interrupted =
      options.may_be_interrupted && runtime::interrupts.load() != nullptr && !IsBorrowing() &&
      std::ranges::none_of(walk.inputs, [](const Node* in) { return in->buffer->is_borrowed(); });
  run->arguments_.may_report_late = options.may_report_late;
  Continue(std::move(run), options);
}

void Run::Continue(Ptr run, RunOptions options) {
  using enum runtime::Arguments::Pausing;
  while (run != nullptr) {
    run->arguments_.pausing = options.may_be_interrupted ? kAlways : kNever;
    {
      const Activity activity;
      run->Launch();
    }
    if (run->results_.paused == nullptr) return run->Store();

    // While the host's handler runs, any thread may take the run over, and so may the handler.
    const WeakNode output(run->outputs_[0].get());
    const auto take_back = [&] {
      Activity::WaitForAnyFork();
      return TakePaused(output.get() != nullptr ? output.get()->run : nullptr);
    };
    AllRuns().paused.push_back(std::move(run));
    try {
      HandleInterrupt();
    } catch (...) {
      run = take_back();
      if (run != nullptr && run->results_.paused->has_overwritten_input) {
        AllRuns().paused.push_back(std::move(run));
      }
      throw;
    }
    run = take_back();
  }
}

void Run::Launch() try {
  const GraphUnlock unlock;
  if (results_.paused != nullptr) return Resume(*variant_->compiled->executable, results_);
  if (variant_ == nullptr) variant_ = AddVariant(walk_.call, *device_, arguments_.symbols);
  arguments_.scalars.clear();
  for (const int32_t i : variant_->binding.scalars) {
    arguments_.scalars.push_back(walk_.call.scalars[i]);
  }
  for (const int32_t i : variant_->binding.inputs) {
    const runtime::BufferPtr& buffer = walk_.inputs[i]->buffer;
    const bool is_dead = walk_.is_dead_after[i] != 0;
    arguments_.inputs.push_back({&buffer, is_dead, is_dead && !buffer->is_borrowed()});
  }
  runtime::Execute(*variant_->compiled->executable, arguments_, results_);
} catch (const OutOfMemoryError& error) {
  const ir::OpKind largest = walk_.BlameLargest(device_->usage().limit);
  throw OutOfMemoryError(absl::StrCat(largest.short_name(), ": ", error.what()));
} catch (const Error&) {
  std::rethrow_exception(WithCallSite(std::current_exception(), walk_.Sites()));
}

void Run::Store() {
  std::vector<std::exception_ptr> errors;
  if (results_.has_failed()) {
    AddCallSites(*variant_, walk_.Sites(), results_);
    errors = OutputErrors(*variant_->compiled->graph, results_);
  }
  if (std::optional<runtime::LateFaults> late = std::exchange(results_.late, {})) {
    AllRuns().started.push_back(std::make_shared<Started>(
        *std::move(late), variant_, walk_.Sites(),
        std::vector<WeakNode>(walk_.outputs.begin(), walk_.outputs.end())));
  }
  auto size = results_.sizes.begin();
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Node& node = *outputs_[i].get();
    counts_learned += node.had_unknown_shape ? 1 : 0;
    Settle(node);
    if (!errors.empty() && errors[i]) {
      node.error = errors[i];
    } else {
      node.buffer = std::move(results_.outputs[i]);
      std::copy_n(size, node.type.rank(), node.type.dims.begin());
    }
    if (!results_.fatal) size += node.type.rank();
  }
  ++counters.executions;
  counters.kernel_launches += results_.launches;
}

bool Run::IsAnyReading(const Node& input) {
  return std::ranges::any_of(AllRuns().in_flight, [&](const Run* run) {
    return std::ranges::count(run->walk_.inputs, &input) > 0;
  });
}

GraphWalk WalkWhenReady(std::span<const NodeRef> roots, GraphWalk::Purpose purpose) {
  while (true) {
    FinishStarted();
    const Run::Ptr run = Run::New();
    if (run->Walk(PointersTo(roots), purpose, {})) return std::move(run->walk());
  }
}

void HandleInterrupt() {
  const OpScope::Outside outside;
  runtime::interrupts.load()->handle();
}

void FinishStarted() {
  std::vector<std::shared_ptr<Started>>& started = AllRuns().started;
  while (!started.empty()) {
    Activity::WaitForAnyFork();
    if (started.empty()) return;
    const std::shared_ptr<Started> run = started[0];
    if (std::exchange(run->is_awaited, true)) {
      Activity::WaitForOneToEnd();
      continue;
    }
    const Activity activity;
    const absl::Cleanup forget = [&] { std::erase(started, run); };
    runtime::Results results;
    {
      const GraphUnlock unlock;
      results.faults = run->faults.Wait();
    }
    if (results.faults.empty()) continue;
    AddCallSites(*run->variant, run->sites, results);
    const std::vector<std::exception_ptr> errors =
        OutputErrors(*run->variant->compiled->graph, results);
    for (size_t i = 0; i < errors.size(); ++i) {
      if (Node* node = run->outputs[i].get()) node->error = errors[i];
    }
  }
}

}  // namespace tenuto::lazy
