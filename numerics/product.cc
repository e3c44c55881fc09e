// A complex product is a real one of twice the height and depth. The parts of b and c are read
// where they lie, and a column of a is packed twice: as it is, to meet b's real part, and times i.

#include "numerics/product.h"

#include <algorithm>
#include <cstdint>

#include "numerics/tasks.h"

namespace tenuto::numerics {
namespace {

constexpr int64_t kColumns = VectorLoops::kTileColumns;
// A panel of a stays in the L1 cache, and the part of b that it passes over in the L2 cache.
constexpr int64_t kPanelDepth = 128, kTaskRows = 128, kTaskColumns = 32 * kColumns;
// A product with less would leave a tile nearly empty.
constexpr int64_t kFewestColumns = 3, kFewestElements = 32;

template <typename T>
View<double> AsReal(View<T> a) {
  return {reinterpret_cast<double*>(a.data), a.rows * kParts<T>, a.columns, a.stride * kParts<T>};
}

void Pack(View<double> a, double factor, double* panel, int64_t height) {
  for (int64_t k = 0; k < a.columns; ++k, panel += height) {
    for (int64_t i = 0; i < a.rows; ++i) panel[i] = factor * a(i, k);
    std::fill(panel + a.rows, panel + height, 0);
  }
}

void Pack(View<Complex> a, double factor, double* panel, int64_t height) {
  for (int64_t k = 0; k < a.columns; ++k, panel += 2 * height) {
    double* const turned = panel + height;
    std::fill_n(panel, 2 * height, 0);
    for (int64_t i = 0; i < a.rows; ++i) {
      panel[2 * i] = turned[(2 * i) + 1] = factor * a(i, k).real();
      panel[(2 * i) + 1] = factor * a(i, k).imag();
      turned[2 * i] = -panel[(2 * i) + 1];
    }
  }
}

// c has no more rows than a tile.
void AddPanel(View<double> c, const double* panel, View<double> b, const VectorLoops& loops) {
  for (int64_t first = 0; first < c.columns; first += kColumns) {
    const int64_t columns = std::min(kColumns, c.columns - first);
    VectorLoops::Tile tile = {b.rows, panel, {}, c.Column(first), c.stride};
    for (int64_t j = 0; j < kColumns; ++j)
      tile.b_columns[j] = b.Column(first + std::min(j, columns - 1));
    if (c.rows == loops.tile_rows && columns == kColumns) {
      loops.add_tile(tile);
      continue;
    }
    double whole[VectorLoops::kMostTileRows * kColumns] = {};
    tile.c = whole;
    tile.c_stride = loops.tile_rows;
    loops.add_tile(tile);
    for (int64_t j = 0; j < columns; ++j)
      loops.subtract_multiple(c.Column(first + j), -1, whole + (j * tile.c_stride), c.rows);
  }
}

template <typename T>
void AddBlock(View<T> c, double factor, View<T> a, View<T> b, const VectorLoops& loops) {
  alignas(64) double panel[VectorLoops::kMostTileRows * kPanelDepth];
  const int64_t most_rows = loops.tile_rows / kParts<T>, most_depth = kPanelDepth / kParts<T>;
  for (int64_t k = 0; k < a.columns; k += most_depth) {
    const int64_t depth = std::min(most_depth, a.columns - k);
    for (int64_t row = 0; row < c.rows; row += most_rows) {
      const int64_t rows = std::min(most_rows, c.rows - row);
      Pack(a.Block(row, k, rows, depth), factor, panel, loops.tile_rows);
      AddPanel(AsReal(c.Block(row, 0, rows, c.columns)), panel,
               AsReal(b.Block(k, 0, depth, c.columns)), loops);
    }
  }
}

}  // namespace

template <typename T>
void AddProduct(View<T> c, double factor, View<T> a, View<T> b, const VectorLoops& loops) {
  if (c.rows == 0) return;
  if (c.columns < kFewestColumns || c.rows * c.columns < kFewestElements) {
    for (int64_t j = 0; j < c.columns; ++j) {
      for (int64_t k = 0; k < a.columns; ++k)
        SubtractMultiple(c.Column(j), -factor * b(k, j), a.Column(k), c.rows);
    }
    return;
  }
  const int64_t down = (c.rows + kTaskRows - 1) / kTaskRows;
  const int64_t across = (c.columns + kTaskColumns - 1) / kTaskColumns;
  // Equal blocks of whole tiles.
  const int64_t width = (c.columns + (across * kColumns) - 1) / (across * kColumns) * kColumns;
  ForEachPart(down * across, 1, c.rows * c.columns * a.columns, [&](int64_t block, int64_t) {
    const int64_t row = block % down * kTaskRows, column = block / down * width;
    const int64_t rows = std::min(kTaskRows, c.rows - row);
    const int64_t columns = std::min(width, c.columns - column);
    AddBlock(c.Block(row, column, rows, columns), factor, a.Block(row, 0, rows, a.columns),
             b.Block(0, column, b.rows, columns), loops);
  });
}

template void AddProduct(View<double>, double, View<double>, View<double>, const VectorLoops&);
template void AddProduct(View<Complex>, double, View<Complex>, View<Complex>, const VectorLoops&);

}  // namespace tenuto::numerics
