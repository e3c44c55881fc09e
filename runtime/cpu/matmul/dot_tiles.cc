#include "runtime/cpu/matmul/dot_tiles.h"

#include "tenuto/error.h"

namespace tenuto::runtime {

DotTiles FindDotTiles(const RoutineCode& code, const LoadedCode& loaded) {
  const std::vector<int64_t>& numbers = code.parameters;
  if (numbers.size() != 2 || numbers[1] > DotTiles::kMostRows) throw Error("the code is damaged");
  DotTiles tiles = {numbers[0], numbers[1]};
  for (int64_t rows = 1; rows <= tiles.rows; ++rows) {
    tiles.by_rows[rows - 1] =
        reinterpret_cast<DotTiles::Tile>(loaded.Find(code.images, DotTiles::TileName(rows)));
  }
  tiles.sparse = reinterpret_cast<DotTiles::Tile>(loaded.Find(code.images, DotTiles::kSparseName));
  return tiles;
}

}  // namespace tenuto::runtime
