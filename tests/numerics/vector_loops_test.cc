// The factorisations use only the widest vectors that a processor has, so the others are tried
// here. The numbers are small integers, which every order of adding gets exactly.

#include "numerics/vector_loops.h"

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "numerics/matrix.h"
#include "numerics/product.h"

namespace tenuto::numerics {
namespace {

template <typename T>
Matrix<T> Integers(int64_t rows, int64_t columns, int seed) {
  std::mt19937 dice(seed);
  Matrix<T> a(rows, columns);
  std::generate_n(reinterpret_cast<double*>(a.data), rows * columns * kParts<T>,
                  [&] { return static_cast<double>(dice() % 19) - 9; });
  return a;
}

template <typename T>
void CheckProduct(int64_t rows, int64_t depth, int64_t columns, const VectorLoops& loops) {
  const Matrix<T> a = Integers<T>(rows, depth, 1), b = Integers<T>(depth, columns, 2);
  // A border shows any write outside the block.
  Matrix<T> got = Integers<T>(rows + 2, columns + 2, 3),
            want = Integers<T>(rows + 2, columns + 2, 3);
  for (int64_t j = 0; j < columns; ++j) {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t i = 0; i < rows; ++i) want(i + 1, j + 1) -= Times(a(i, k), b(k, j));
    }
  }
  AddProduct<T>(got.Block(1, 1, rows, columns), -1, a, b, loops);
  EXPECT_TRUE(std::ranges::equal(got, want))
      << rows << " x " << depth << " x " << columns << " in tiles of " << loops.tile_rows;
}

TEST(VectorLoopsTest, ProductsOfAnySize) {
  const int64_t shapes[][3] = {{0, 3, 4},  {5, 0, 7},    {9, 4, 1},   {32, 5, 6},
                               {33, 1, 7}, {131, 3, 13}, {7, 130, 5}, {3, 2, 197}};
  for (const VectorLoops& loops : UsableLoops()) {
    for (const auto& [rows, depth, columns] : shapes) {
      CheckProduct<double>(rows, depth, columns, loops);
      CheckProduct<Complex>(rows, depth, columns, loops);
    }
  }
}

TEST(VectorLoopsTest, DotsAndMultiplesOfAnyLength) {
  const Matrix<double> x = Integers<double>(40, 1, 1);
  for (const VectorLoops& loops : UsableLoops()) {
    for (int64_t count = 0; count < x.rows; ++count) {
      Matrix<double> y = Integers<double>(x.rows, 1, 2), want = Integers<double>(x.rows, 1, 2);
      double dot = 0;
      for (int64_t i = 0; i < count; ++i) {
        dot += x(i, 0) * y(i, 0);
        want(i, 0) -= 3 * x(i, 0);
      }
      EXPECT_EQ(loops.dot(x.data, y.data, count), dot);
      loops.subtract_multiple(y.data, 3, x.data, count);
      EXPECT_TRUE(std::ranges::equal(y, want)) << count;
    }
  }
}

TEST(VectorLoopsTest, RotationsGoInOrder) {
  const std::vector<ColumnRotation> rotations = {{2, 3, 0, 1}, {-1, 4, 2, 1}};
  const int64_t height = 2 * VectorLoops::kWidest;
  for (const VectorLoops& loops : UsableLoops()) {
    Matrix<double> got = Integers<double>(height, 3, 1), want = Integers<double>(height, 3, 1);
    for (const auto [cosine, sine, first, second] : rotations) {
      for (int64_t i = 0; i < height; ++i) {
        const double x = want(i, first), y = want(i, second);
        want(i, first) = (cosine * x) + (sine * y);
        want(i, second) = (cosine * y) - (sine * x);
      }
    }
    loops.rotate(rotations, got.data, height);
    EXPECT_TRUE(std::ranges::equal(got, want));
  }
}

}  // namespace
}  // namespace tenuto::numerics
