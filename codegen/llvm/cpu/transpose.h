#pragma once

#include <vector>

#include "llvm/IR/IRBuilder.h"

namespace tenuto::codegen {

// Of as many vectors as each has lanes. Each round swaps one bit of the vector's number with one
// bit of the lane's.
inline std::vector<llvm::Value*> Transposed(llvm::IRBuilder<>& builder,
                                            std::vector<llvm::Value*> square) {
  const int lanes = static_cast<int>(square.size());
  for (int bit = 1; bit < lanes; bit *= 2) {
    std::vector<int> low_lanes;
    std::vector<int> high_lanes;
    for (int lane = 0; lane < lanes; ++lane) {
      const int source = (lane & bit) == 0 ? 0 : lanes;
      low_lanes.push_back(source + (lane & ~bit));
      high_lanes.push_back(source + (lane | bit));
    }
    for (int i = 0; i < lanes; ++i) {
      if ((i & bit) != 0) continue;
      llvm::Value* low = square[i];
      llvm::Value* high = square[i | bit];
      square[i] = builder.CreateShuffleVector(low, high, low_lanes);
      square[i | bit] = builder.CreateShuffleVector(low, high, high_lanes);
    }
  }
  return square;
}

}  // namespace tenuto::codegen
