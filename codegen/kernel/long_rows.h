#pragma once

// A kernel shares its rows among threads, so a few long rows would leave most threads idle. For
// such sizes each row is cut into chunks, and each pass over the rows becomes a kernel of its own:
//
//   for chunk, row:   partial[chunk, row] = amax of that chunk
//   for chunk, row:   r0 = amax of partial[:, row];   ... the next pass, over that chunk
//
// The chunks depend on the sizes alone, so the number of threads changes no bit.

#include <optional>
#include <vector>

#include "codegen/kernel/kernel.h"

namespace tenuto::codegen {

struct ChunkedRows {
  struct Temporary {
    StorageId id;
    DType dtype;
    Expr elements;
  };

  Expr is_wanted;  // 1 for the sizes at which the passes take the whole kernel's place, and else 0
  std::vector<Kernel> passes;
  std::vector<Temporary> temporaries;       // empty unless it is wanted
  std::vector<ir::Definition> definitions;  // of the symbols that all these use, in order
};

// Nothing if its rows are never few and long, or must be taken in order. It takes its temporaries'
// ids, and its symbols', from `next_id`.
std::optional<ChunkedRows> ChunkLongRows(const Kernel& kernel, StorageId& next_id);

}  // namespace tenuto::codegen
