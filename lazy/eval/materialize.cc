#include "lazy/eval/materialize.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lazy/eval/graph_walk.h"
#include "lazy/eval/loops.h"
#include "lazy/eval/pieces.h"
#include "lazy/eval/run.h"
#include "lazy/eval/undo_updates.h"
#include "lazy/tensor/op_scope.h"
#include "lazy/tensor/placement.h"
#include "lazy/tensor/shared_memory.h"
#include "lazy/tensor/tensor_impl.h"
#include "symint/rewrite.h"
#include "tenuto/error.h"

namespace tenuto::lazy {
namespace {

// A cut leaves no more ops than this pending.
constexpr int32_t kMostLeftByCut = 3000;

// Whether a cut has found this thread in a loop since its last read.
constinit thread_local bool has_open_loop = false;

struct Request : RunOptions {
  // See StartAll.
  enum class Cut : uint8_t { kNone, kForLength, kForMemory } cut = Cut::kNone;
  bool is_read = false;  // of some tensors, so others may be waiting too
};

void RunKeepingErrors(std::span<const NodeRef> roots, const Request& request);

std::vector<NodeRef> OwnPendingValues() {
  std::vector<NodeRef> values = TensorImpl::PendingValues();
  std::erase_if(values, [](const NodeRef& x) { return x->load != &CurrentLoad() || x->error; });
  return values;
}

// Whether the walk would store many tensors for nothing but other pending ops, as the read of a
// loss does once its backward pass has been recorded.
bool StoresForPendingOps(const GraphWalk& walk) {
  constexpr int64_t kMany = 4;
  return std::ranges::count_if(walk.entries(), [](const GraphWalk::Entry& entry) {
           return entry.is_output && !entry.is_root && entry.node->owners == 0;
         }) >= kMany;
}

// Some reads compute all that the thread holds, as a cut does. Otherwise each result of a loop
// would take its own share of the body, and a loss would leave its backward pass for the next step.
// Each share would be compiled, and hold memory. Returns false if that would be no more than the
// walk has.
bool RunAllHeld(const GraphWalk& walk, const Request& request) {
  const std::vector<NodeRef> held = OwnPendingValues();
  const auto is_in_walk = [&](const NodeRef& x) { return x->walk == walk.entries()[0].node->walk; };
  if (std::ranges::all_of(held, is_in_walk)) return false;
  RunKeepingErrors(held, {static_cast<const RunOptions&>(request)});
  return true;
}

// Runs the pieces. Returns whether what is left has to run too.
bool RunLoops(const Pieces& pieces, runtime::Device& device, const Request& request) {
  const int32_t first_left = pieces.finished == 0 ? 0 : pieces.pieces[pieces.finished - 1].end;
  const bool stops_early = request.cut != Request::Cut::kNone &&
                           std::ssize(pieces.ops) - first_left <= kMostLeftByCut &&
                           (first_left > 0 || request.cut == Request::Cut::kForLength);
  if (stops_early) pieces.ops[first_left].get()->was_left_by_cut = has_open_loop = true;
  RunPieces(pieces, stops_early ? pieces.finished : pieces.pieces.size(), device, request);
  return !stops_early;
}

// If it throws, no value has changed. Otherwise each root has a buffer or an error, unless a cut
// has left it. They must all belong to one device.
void RunGraph(std::span<const NodeRef> roots, Request request) {
  for (bool may_have_loops = true;;) {
    FinishStarted();
    Run::Ptr run = Run::New();
    absl::InlinedVector<Node*, 4> pending;
    for (const NodeRef& root : roots) {
      if (root->is_pending()) pending.push_back(root.get());
    }
    if (pending.empty()) return;
    if (!run->Walk(pending, GraphWalk::Purpose::kRun, request)) continue;
    if (request.is_read && StoresForPendingOps(run->walk())) {
      request.is_read = false;
      if (RunAllHeld(run->walk(), request)) continue;
    }
    runtime::Device& device = DeviceOf(*pending[0]);
    if (!run->FindCode(device) && std::exchange(may_have_loops, false)) {
      if (const Pieces pieces = CutAtLoops(run->walk()); !pieces.pieces.empty()) {
        if (std::exchange(request.is_read, false) && RunAllHeld(run->walk(), request)) {
          may_have_loops = true;
          continue;
        }
        run.reset();
        if (RunLoops(pieces, device, request)) continue;
        return;
      }
    }
    Run::Execute(std::move(run), request);
    if (std::ranges::none_of(roots, &Node::is_pending, &NodeRef::get)) return;
  }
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

void RunKeepingErrors(std::span<const NodeRef> roots, const Request& request) {
  if (roots.empty()) return;
  for (const NodeRef& root : roots) RequireUntraced(*root.get());
  const auto is_with_first = [&](const NodeRef& root) { return root->device == roots[0]->device; };
  if (has_several_devices && !std::ranges::all_of(roots, is_with_first)) {
    std::vector<NodeRef> with_first, others;
    std::ranges::partition_copy(roots, std::back_inserter(with_first), std::back_inserter(others),
                                is_with_first);
    RunKeepingErrors(with_first, request);
    return RunKeepingErrors(others, request);
  }
  // Where a run fails as a whole, halving it finds the tensors that are to blame.
  std::vector<std::span<const NodeRef>> parts = {roots};
  while (!parts.empty()) {
    const std::span<const NodeRef> part = parts.back();
    parts.pop_back();
    try {
      RunGraph(part, request);
    } catch (const Error&) {
      if (part.size() > 1) {
        parts.push_back(part.subspan(part.size() / 2));
        parts.push_back(part.first(part.size() / 2));
      } else if (part[0]->run != nullptr) {
        parts.push_back(part);  // another thread is having a try
      } else if (part[0]->is_pending()) {
        // An update keeps its operands, and so the version that it may go back to.
        const bool may_be_undone =
            part[0]->Replaced() != nullptr && IsOutOfMemory(std::current_exception());
        if (!may_be_undone) Settle(*part[0].get());
        part[0]->error = std::current_exception();
      }
    }
  }
}

}  // namespace

void Materialize(const NodeRef& node) try {
  RequireUntraced(*node.get());
  FinishStarted();
  // The end of the loop would otherwise join whatever comes next, in a graph that a shorter loop
  // does not have.
  if (!IsBorrowing() && std::exchange(has_open_loop, false))
    RunKeepingErrors(OwnPendingValues(), {{.may_be_interrupted = true}});
  if (node->is_pending())
    RunGraph({&node, 1},
             {{.may_be_interrupted = true}, Request::Cut::kNone, /*is_read=*/!IsBorrowing()});
  if (node->error) std::rethrow_exception(node->error);
} catch (const OutOfMemoryError&) {
  std::rethrow_exception(UndoHopelessUpdates(std::current_exception()));
}

void MaterializeKeepingErrors(std::span<const NodeRef> roots) { RunKeepingErrors(roots, {}); }

void StartAll(bool is_memory_short) {
  RunKeepingErrors(OwnPendingValues(),
                   {{.may_report_late = true, .may_be_interrupted = true},
                    is_memory_short ? Request::Cut::kForMemory : Request::Cut::kForLength});
}

std::exception_ptr MaterializeAll() {
  FinishStarted();
  const std::vector<NodeRef> roots = TensorImpl::PendingValues();
  RunKeepingErrors(roots, {{.may_be_interrupted = true}});
  const auto failed = std::ranges::find_if(roots, [](const NodeRef& n) { return !!n->error; });
  return failed == roots.end() ? nullptr : UndoHopelessUpdates((*failed)->error);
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
    RunGraph(roots, {{.may_be_interrupted = true}});
  }
}

}  // namespace tenuto::lazy
