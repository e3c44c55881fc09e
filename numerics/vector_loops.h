#pragma once

// The inner loops of the factorisations, compiled for each width of vector.

#include <cstdint>
#include <span>

namespace tenuto::numerics {

// Columns (x, y) become (cosine x + sine y, cosine y - sine x).
struct ColumnRotation {
  double cosine, sine;
  int32_t x, y;
};

struct VectorLoops {
  static constexpr int64_t kWidest = 8;  // doubles in a vector
  static constexpr int64_t kTileColumns = 6, kMostTileRows = 4 * kWidest;

  // c += a b, for a tile of c. `a` has `tile_rows` numbers for each step of depth.
  struct Tile {
    int64_t depth;
    const double* a;
    const double* b_columns[kTileColumns];
    double* c;
    int64_t c_stride;
  };

  int64_t tile_rows;
  void (*add_tile)(const Tile& tile);
  // y -= factor * x.
  void (*subtract_multiple)(double* y, double factor, const double* x, int64_t count);
  double (*dot)(const double* x, const double* y, int64_t count);
  // The columns lie one after another, and their height is a multiple of kWidest.
  void (*rotate)(std::span<const ColumnRotation> rotations, double* columns, int64_t height);
};

// All that this processor can run, from the widest.
std::span<const VectorLoops> UsableLoops();

inline const VectorLoops& BestLoops() {
  static const VectorLoops& best = UsableLoops()[0];
  return best;
}

}  // namespace tenuto::numerics
