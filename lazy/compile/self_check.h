#pragma once

// A GPU's driver compiles our code once more, and cards differ. So before a kind of card first runs
// a family of kernels, it must give the interpreter's answer on one small case of that family. The
// disk cache remembers a pass. The caller holds the execution lock.

#include "ir/graph.h"
#include "runtime/device.h"

namespace tenuto::lazy {

// Checks the families that the graph needs. Throws Error, which names the one that is wrong.
void CheckGpuFor(const ir::Graph& graph, runtime::Device& gpu);

}  // namespace tenuto::lazy
