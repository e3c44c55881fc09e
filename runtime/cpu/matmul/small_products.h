#pragma once

// Products whose results are too small for the blocks of matmul.cc to share well.

#include "runtime/cpu/matmul/matmul.h"

namespace tenuto::runtime {

// Many matrices of a few elements, each of which would leave a tile nearly empty.
bool IsTiny(const MatmulProblem& problem);
// Adds in the tiles' order, and so gives their bits.
void RunTiny(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
             BlockFunction epilogue);

// Rows of a few elements, each of which would leave the epilogue's vectors nearly empty.
bool HasRowsToJoin(const MatmulTiles& tiles, const MatmulProblem& problem);
// Hands a block of such rows to the epilogue as long runs.
void JoinRows(const MatmulTiles& tiles, const MatmulProblem& problem, const MatmulBlock& block,
              BlockFunction epilogue);

// One small result of a very deep sum.
bool IsDeep(const MatmulProblem& problem);
// Threads share the depth, in spans that depend on the sizes alone.
void RunDeep(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
             BlockFunction epilogue);

}  // namespace tenuto::runtime
