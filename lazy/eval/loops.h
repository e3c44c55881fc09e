#pragma once

// A loop of changing length would be a new graph for each length. So such a graph is cut, in the
// order of recording, into pieces that any length is made of:
//
//   before the loop | body | body | ... | body | between | cat | after
//
// A loop is cut once it is long, or has been met with several lengths. The layers of a model are
// neither, and stay one graph. All of this needs the GraphLock.

#include <cstdint>
#include <vector>

#include "lazy/eval/graph_walk.h"
#include "lazy/tensor/node.h"

namespace tenuto::lazy {

struct Pieces {
  struct Piece {
    int32_t begin, end;
    bool is_cat = false;  // it is one cat, whose number of operands changes
  };

  std::vector<WeakNode> ops;  // see IsComputation
  std::vector<Piece> pieces;  // all but the last, which is what is left; none if it stays whole
  // How many to run while the loop may still be going on. What then waits shows its body again.
  size_t finished = 0;
};

Pieces CutAtLoops(const GraphWalk& walk);

void ForgetLoops();

}  // namespace tenuto::lazy
