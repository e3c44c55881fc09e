#pragma once

// A matrix product as dot products, with the lanes along the depth. That is how a linear layer's
// weights lie, so they are read in place and never packed. A prologue widens or decodes a few of
// their rows at a time, into the cache.

#include "runtime/cpu/matmul/dot_tiles.h"
#include "runtime/cpu/matmul/matmul.h"

namespace tenuto::runtime {

// As RunMatmul, but b is [n, k]. Each operand has a prologue, which writes whole rows, or else has
// plain rows that are contiguous. An element's bits depend only on its two rows and the tiles.
void RunDots(const DotTiles& tiles, const MatmulProblem& problem, int threads,
             BlockFunction epilogue);

}  // namespace tenuto::runtime
