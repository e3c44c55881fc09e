#include "runtime/cpu/matmul/tiles.h"

#include <cstdint>
#include <string>
#include <vector>

#include "tenuto/error.h"

namespace tenuto::runtime {

MatmulTiles FindTiles(const RoutineCode& matmul, const LoadedCode& loaded) {
  const std::vector<int64_t>& numbers = matmul.parameters;
  if (numbers.size() != 4) throw Error("the code is damaged");
  MatmulTiles tiles = {numbers[0], numbers[1], numbers[2], numbers[3]};
  const auto find = [&]<typename Function>(Function& function, const std::string& name) {
    function = reinterpret_cast<Function>(loaded.Find(matmul.images, name));
  };
  for (int64_t rows = 1; rows <= MatmulTiles::kMaxRows; ++rows) {
    find(tiles.full[rows - 1], MatmulTiles::TileName(/*is_full=*/true, rows));
    find(tiles.half[rows - 1], MatmulTiles::TileName(/*is_full=*/false, rows));
  }
  find(tiles.transpose, MatmulTiles::kTransposeName);
  find(tiles.dot, MatmulTiles::kDotName);
  return tiles;
}

}  // namespace tenuto::runtime
