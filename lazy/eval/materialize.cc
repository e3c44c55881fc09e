#include "lazy/eval/materialize.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iterator>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/locks.h"
#include "ir/passes/canonicalize.h"
#include "lazy/compile/graph_cache.h"
#include "lazy/debug/counters.h"
#include "lazy/debug/explain.h"
#include "lazy/eval/graph_walk.h"
#include "lazy/eval/run_errors.h"
#include "lazy/tensor/graph_lock.h"
#include "lazy/tensor/op_scope.h"
#include "lazy/tensor/placement.h"
#include "lazy/tensor/tensor_impl.h"
#include "runtime/executor.h"
#include "symint/rewrite.h"
#include "tenuto/error.h"

namespace tenuto::lazy {
namespace {

// Kept between runs, so that a run allocates little.
struct Workspace {
  GraphWalk walk;
  std::vector<NodeRef> roots, outputs;
  runtime::Arguments arguments;
  runtime::Results results;
};

uint32_t counts_learned = 0;  // see Node::counts_seen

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

void Store(Workspace& work, const ir::Graph& graph) {
  runtime::Results& results = work.results;
  std::vector<std::exception_ptr> errors;
  if (results.has_failed()) errors = OutputErrors(graph, results);
  auto size = results.sizes.begin();
  for (size_t i = 0; i < work.outputs.size(); ++i) {
    Node& node = *work.outputs[i].get();
    counts_learned += node.had_unknown_shape ? 1 : 0;
    Settle(node);
    if (!errors.empty() && errors[i]) {
      node.error = errors[i];
    } else {
      node.buffer = std::move(results.outputs[i]);
      std::copy_n(size, node.type.rank(), node.type.dims.begin());
    }
    if (!results.fatal) size += node.type.rank();
  }
  ++counters.executions;
  counters.kernel_launches += results.launches;
}

// A run whose faults are not yet known.
struct Started {
  runtime::LateFaults faults;
  Variant variant;
  std::vector<SitedNode> sites;
  std::vector<WeakNode> outputs;
};
Started* started = nullptr;  // changes only under both locks

// Needs the execution lock.
void Finish() {
  if (started == nullptr) return;
  runtime::Results results;
  {
    const GraphUnlock unlock;
    results.faults = started->faults.Wait();
  }
  const std::unique_ptr<Started> run(std::exchange(started, nullptr));
  if (results.faults.empty()) return;
  AddCallSites(run->variant, run->sites, results);
  const std::vector<std::exception_ptr> errors =
      OutputErrors(*run->variant.compiled->graph, results);
  for (size_t i = 0; i < errors.size(); ++i) {
    if (Node* node = run->outputs[i].get()) node->error = errors[i];
  }
}

// If it throws, nothing has changed. Otherwise each root has a buffer or an error. They must all
// belong to one device.
void Run(std::span<const NodeRef> roots, bool may_report_late = false) {
  const std::unique_lock<std::mutex> turn = LockExecution();
  Finish();
  static absl::NoDestructor<Workspace> workspace;
  Workspace& work = *workspace;
  const absl::Cleanup release = [&] {
    work.roots.clear();
    work.outputs.clear();
    work.arguments.inputs.clear();
    work.results.outputs.clear();
  };
  // Another thread may have run some while this one waited.
  for (const NodeRef& root : roots) {
    if (root->is_pending()) work.roots.push_back(root);
  }
  if (work.roots.empty()) return;

  GraphWalk& walk = work.walk;
  walk.Build(work.roots, GraphWalk::Purpose::kRun);
  walk.AgeSurvivors();
  for (Node* output : walk.outputs) work.outputs.emplace_back(output);
  if (IsExplaining()) ExplainRead(std::ssize(walk.outputs));
  runtime::Device& device = DeviceOf(*work.roots[0].get());
  work.arguments.may_report_late = may_report_late;
  const Variant* variant = nullptr;
  try {
    // The roots keep the inputs alive, and a buffer only changes hands under the execution lock.
    const GraphUnlock unlock;
    runtime::Arguments& arguments = work.arguments;
    variant = &FindOrCompile(walk.call, device, arguments.symbols);
    arguments.scalars.clear();
    for (const int32_t i : variant->binding.scalars) {
      arguments.scalars.push_back(walk.call.scalars[i]);
    }
    for (const int32_t i : variant->binding.inputs) {
      arguments.inputs.push_back({&walk.inputs[i]->buffer, walk.is_dead_after[i] != 0});
    }
    runtime::Execute(*variant->compiled->executable, arguments, work.results);
  } catch (const OutOfMemoryError& error) {
    throw OutOfMemoryError(absl::StrCat(walk.LargestOp().short_name(), ": ", error.what()));
  } catch (const Error&) {
    std::rethrow_exception(WithCallSite(std::current_exception(), walk.Sites()));
  }
  if (work.results.has_failed()) AddCallSites(*variant, walk.Sites(), work.results);
  if (std::optional<runtime::LateFaults> late = std::exchange(work.results.late, {})) {
    started = new Started{
        *std::move(late), *variant, walk.Sites(), {walk.outputs.begin(), walk.outputs.end()}};
  }
  Store(work, *variant->compiled->graph);
}

void RequireUntraced(const Node& node) {
  if (!node.is_traced) return;
  const ir::OpKind op = OpScope::IsActive() ? OpScope::Current() : node.kind;
  throw Error(
      absl::StrCat(op.short_name(), ": a traced value is not known until its function runs"));
}

// Infers again the shapes that wait for counts. Returns the pending sources of those counts.
std::vector<NodeRef> Refresh(Node* root, bool only_stale = false) {
  std::vector<NodeRef> sources;
  const uint64_t walk = NewWalk();
  std::vector<std::pair<Node*, size_t>> stack;
  const auto enter = [&](Node* node) {
    if (only_stale && (!node->had_unknown_shape || node->counts_seen == counts_learned)) return;
    if (node->has_known_shape() || std::exchange(node->walk, walk) == walk) return;
    if (node->error) std::rethrow_exception(node->error);
    if (node->kind.has(ir::kCounts)) {
      sources.emplace_back(node);
    } else {
      stack.emplace_back(node, 0);
    }
  };
  enter(root);
  while (!stack.empty()) {
    Node* node = stack.back().first;
    const size_t next = stack.back().second++;
    if (next < node->operands.size()) {
      enter(node->operands[next]);
    } else {
      Reinfer(*node);
      node->counts_seen = counts_learned;
      stack.pop_back();
    }
  }
  return sources;
}

void RunKeepingErrors(std::span<const NodeRef> roots, bool may_report_late) {
  if (roots.empty()) return;
  for (const NodeRef& root : roots) RequireUntraced(*root.get());
  const auto is_with_first = [&](const NodeRef& root) { return root->device == roots[0]->device; };
  if (has_several_devices && !std::ranges::all_of(roots, is_with_first)) {
    std::vector<NodeRef> with_first, others;
    std::ranges::partition_copy(roots, std::back_inserter(with_first), std::back_inserter(others),
                                is_with_first);
    RunKeepingErrors(with_first, may_report_late);
    return RunKeepingErrors(others, may_report_late);
  }
  // Where a run fails as a whole, halving it finds the tensors that are to blame.
  std::vector<std::span<const NodeRef>> parts = {roots};
  while (!parts.empty()) {
    const std::span<const NodeRef> part = parts.back();
    parts.pop_back();
    try {
      Run(part, may_report_late);
    } catch (const Error&) {
      if (part.size() > 1) {
        parts.push_back(part.subspan(part.size() / 2));
        parts.push_back(part.first(part.size() / 2));
      } else if (part[0]->is_pending()) {
        const std::unique_lock<std::mutex> turn = LockExecution();
        if (!part[0]->is_pending()) continue;
        Settle(*part[0].get());
        part[0]->error = std::current_exception();
      }
    }
  }
}

}  // namespace

std::unique_lock<std::mutex> LockExecution() {
  std::unique_lock<std::mutex> lock(base::MutexOf(base::Lock::kExecution), std::try_to_lock);
  if (!lock) {
    const GraphUnlock unlock;
    lock.lock();
  }
  return lock;
}

void Materialize(const NodeRef& node) {
  RequireUntraced(*node.get());
  FinishStarted();
  if (node->is_pending()) Run({&node, 1});
  if (node->error) std::rethrow_exception(node->error);
}

void MaterializeKeepingErrors(std::span<const NodeRef> roots) {
  RunKeepingErrors(roots, /*may_report_late=*/false);
}

void StartAll() { RunKeepingErrors(TensorImpl::PendingValues(), /*may_report_late=*/true); }

void FinishStarted() {
  if (started == nullptr) return;
  const std::unique_lock<std::mutex> turn = LockExecution();
  Finish();
}

std::exception_ptr MaterializeAll() {
  FinishStarted();
  const std::vector<NodeRef> roots = TensorImpl::PendingValues();
  MaterializeKeepingErrors(roots);
  const auto failed = std::ranges::find_if(roots, [](const NodeRef& n) { return !!n->error; });
  return failed == roots.end() ? nullptr : (*failed)->error;
}

void RefreshShape(const NodeRef& node) {
  if (!node->has_known_shape()) Refresh(node.get());
}

void RefreshStaleShape(const NodeRef& node) try {
  Refresh(node.get(), /*only_stale=*/true);
} catch (const Error&) {
  return;  // a read meets it again
}

void ResolveShape(const NodeRef& node) {
  while (!node->has_known_shape()) {
    RequireUntraced(*node.get());
    const std::vector<NodeRef> sources = Refresh(node.get());
    if (node->has_known_shape()) return;
    // A count may have cancelled out. If none shows, they hide behind a broadcast.
    std::vector<NodeRef> needed;
    std::ranges::copy_if(sources, std::back_inserter(needed), [&](const NodeRef& source) {
      const auto mentions = [&](const ir::Expr& e) { return Contains(e, source->type.dims[0]); };
      return mentions(node->type.size) || std::ranges::any_of(node->type.dims, mentions);
    });
    std::vector<NodeRef> roots = needed.empty() ? sources : needed;
    const runtime::Device* device = roots[0]->device;
    std::erase_if(roots, [&](const NodeRef& root) { return root->device != device; });
    Run(roots);
  }
}

}  // namespace tenuto::lazy
