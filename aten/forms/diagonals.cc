#include "aten/forms/diagonals.h"

#include <cstdint>
#include <vector>
#include "lazy/ops/support/common.h"

namespace tenuto::aten_ops {

namespace {

struct Diagonal {
  Diagonal(const Tensor& x, const SymInt& offset, int64_t dim1, int64_t dim2) {
    const int32_t rows = ExistingDim(x, dim1), columns = ExistingDim(x, dim2);
    if (rows == columns) Fail("the two dimensions must differ");
    for (int32_t d = 0; d < x.dim(); ++d) {
      if (d != rows && d != columns) order.push_back(d);
    }
    indices.resize(order.size());
    order.insert(order.end(), {rows, columns});
    const SymInt zero = ConstantSize(0), top = (-offset).max(zero), left = offset.max(zero);
    const Tensor steps = Positions((x.size(rows) - top).min(x.size(columns) - left).max(zero));
    indices.insert(indices.end(), {steps + top, steps + left});
  }

  DimList order;                // puts the two dimensions last
  std::vector<Tensor> indices;  // of the diagonal, in that order
};

}  // namespace

Tensor diagonal_copy(const Tensor& self, const SymInt& offset, int64_t dim1, int64_t dim2) {
  TENUTO_OP("diagonal_copy");
  const Diagonal diagonal(self, offset, dim1, dim2);
  return index(Permuted(self, diagonal.order), diagonal.indices);
}

Tensor diagonal_put(const Tensor& self, const Tensor& source, const SymInt& offset, int64_t dim1,
                    int64_t dim2) {
  TENUTO_OP("diagonal_put");
  const Diagonal diagonal(self, offset, dim1, dim2);
  DimList back(self.dim());
  for (int32_t d = 0; d < self.dim(); ++d) back[diagonal.order[d]] = d;
  return Permuted(
      index_put(Permuted(self, diagonal.order), diagonal.indices, Cast(source, self.dtype())),
      back);
}

}  // namespace tenuto::aten_ops
