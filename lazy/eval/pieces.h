#pragma once

// Runs a graph that loops.h has cut. Needs the GraphLock.

#include <cstddef>

#include "lazy/eval/loops.h"
#include "lazy/eval/run.h"
#include "runtime/device.h"

namespace tenuto::lazy {

// Runs the first `count` pieces. Each stores what later ones need, and frees what they do not.
void RunPieces(const Pieces& pieces, size_t count, runtime::Device& device, RunOptions options);

}  // namespace tenuto::lazy
