#pragma once

// A product that is a 3x3 convolution, by Winograd's F(2x2, 3x3): four neighbouring outputs take 16
// multiplications for each pair of channels, not 36.
//
// Its terms may be far larger than their sum, as beside an outlier that a zero weight hides, and
// infinities cancel to NaN. Each element that could suffer so is computed again in the plain way.

#include "runtime/cpu/matmul/matmul.h"

namespace tenuto::runtime {

// Whether `a` is float32 windows with their channels last, and large enough to repay the
// transforms.
bool SuitsWinograd(const MatmulTiles& tiles, const MatmulProblem& problem);

// The bits do not depend on the threads, or on whether the weight keeps a transformed copy.
void RunWinograd(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
                 BlockFunction epilogue);

}  // namespace tenuto::runtime
