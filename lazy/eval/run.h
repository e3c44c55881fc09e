#pragma once

// Runs one graph. Each thread runs its own, and waits for another only if it needs a tensor that
// the other is computing. All of this needs the GraphLock, and lets go of it to compile, run or
// wait.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "lazy/compile/variant.h"
#include "lazy/eval/graph_walk.h"
#include "lazy/tensor/node.h"
#include "runtime/executor.h"

namespace tenuto::lazy {

struct RunOptions {
  // A device that runs behind the host is not waited for. See FinishStarted.
  bool may_report_late = false;
  // Ctrl-C may make it throw. What it had begun goes on when one of its tensors is next needed.
  bool may_be_interrupted = false;
};

class Run {
 public:
  struct Recycle {
    void operator()(Run* run) const;
  };
  using Ptr = std::unique_ptr<Run, Recycle>;

  // An old one if there is any, so that a run allocates little.
  static Ptr New();

  // Walks the graph. If another run is computing part of it, this waits for that and returns false.
  // The roots may have changed by then.
  bool Walk(std::span<Node* const> roots, GraphWalk::Purpose purpose, RunOptions options);
  GraphWalk& walk() { return walk_; }
  // Whether the graph has been compiled for the device.
  bool FindCode(runtime::Device& device);
  // After FindCode. If it throws an Error, nothing has changed. If it returns, each output has a
  // buffer or an error.
  static void Execute(Ptr run, RunOptions options);

  static bool IsAnyReading(const Node& input);

 private:
  static void Continue(Ptr run, RunOptions options);
  static void DropUnwanted();
  void Launch();
  void Store();

  GraphWalk walk_;
  runtime::Device* device_ = nullptr;
  std::shared_ptr<const Variant> variant_;
  std::vector<NodeRef> inputs_, outputs_;
  runtime::Arguments arguments_;
  runtime::Results results_;
};

// A walk whose inputs have their values, and keep them for as long as the GraphLock is held.
GraphWalk WalkWhenReady(std::span<const NodeRef> roots, GraphWalk::Purpose purpose);

// Lets the host answer the interrupt that has paused a run. It may throw.
void HandleInterrupt();

// Gives the tensors of the runs that may report late their faults.
void FinishStarted();

// Counts the runs that have learned a data-dependent size: see Node::counts_seen.
constinit inline uint32_t counts_learned = 0;

}  // namespace tenuto::lazy
