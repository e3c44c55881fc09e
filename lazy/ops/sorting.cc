// Sorting: one primitive finds the order, and a gather applies it.

#include <cstdint>
#include <tuple>

#include "lazy/ops/support/common.h"

namespace tenuto {
namespace {

// The indices of the first `count` along `dim`.
Tensor Order(const Tensor& x, int64_t dim, const SymInt& count, bool descending) {
  const int32_t d = WrapDim(dim, x.dim());
  if (x.dim() == 0) {
    return RequireAtMost(ConstantTensor(0, kInt64), count, ConstantSize(1), "k exceeds the size 1");
  }
  const Tensor rows = Transposed(x, d, -1);
  return Transposed(Record(prim::argsort, kInt64, {&rows}, count, Attrs::Descending(descending)), d,
                    -1);
}

}  // namespace

Tensor argsort(const Tensor& self, int64_t dim, bool descending) {
  TENUTO_OP("argsort");
  return Order(self, dim, AtLeast1d(self).size(dim), descending);
}

std::tuple<Tensor, Tensor> sort(const Tensor& self, int64_t dim, bool descending) {
  TENUTO_OP("sort");
  const Tensor order = argsort(self, dim, descending);
  return {gather(self, dim, order), order};
}

std::tuple<Tensor, Tensor> topk(const Tensor& self, const SymInt& k, int64_t dim, bool largest,
                                bool /*sorted*/) {
  TENUTO_OP("topk");
  RequireDtype(self.dtype(), ir::kNumbers);
  const Tensor order = Order(self, dim, k, largest);
  return {gather(self, dim, order), order};
}

}  // namespace tenuto
