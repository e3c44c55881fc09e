#pragma once

// Looking at pending work without running it, for dumps and tests.

#include <vector>

#include "ir/graph.h"
#include "ir/interpreter/interpreter.h"
#include "tenuto/tensor.h"

namespace tenuto::lazy {

ir::Graph RecordedGraph(TensorList tensors);

// The pending work behind some tensors, with copies of the buffers that it reads.
struct Snapshot {
  ir::Graph graph;  // recorded, with one output for each tensor
  std::vector<ir::Array> inputs;
};

// Runs nothing, and leaves the tensors pending.
Snapshot TakeSnapshot(TensorList tensors);

// Reads a tensor as a user would.
ir::Array Read(const Tensor& tensor);

// Forgets every compiled graph, so that a test can count compilations from zero.
void ClearGraphCache();

}  // namespace tenuto::lazy
