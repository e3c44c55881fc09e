// Reductions, scans, sorting and matrix products.

#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "aten/forms/layers.h"
#include "aten/forms/pull_back.h"
#include "aten/table/rows.h"
#include "lazy/ops/support/common.h"

namespace tenuto::aten_ops {
namespace {

// No list means every dimension, and an empty one means none.
template <Tensor (*kReduce)(In, IntArrayRef, bool)>
Tensor Quantifier(In x, std::optional<IntArrayRef> dims, bool keepdim) {
  std::vector<int64_t> every(x.dim());
  std::iota(every.begin(), every.end(), 0);
  return kReduce(x, dims.value_or(every), keepdim);
}

template <typename Result, Result (*kReduce)(In, IntArrayRef, Number, bool)>
Result Spread(In x, IntArrayRef dims, const std::optional<Scalar>& correction, bool keepdim) {
  return kReduce(x, dims, correction.value_or(1), keepdim);
}

template <Tensor (*kSoftmax)(In, int64_t, MaybeDtype)>
Tensor MaybeWidened(In x, int64_t dim, bool half_to_float) {
  return kSoftmax(half_to_float ? Widen(x) : x, dim, {});
}

template <auto kProduct>
Tensor Weighted(In x, In a, In b, Number beta, Number alpha) {
  return kProduct(x, a, b, UnlessOne(beta), UnlessOne(alpha));
}

void AddExtremes(Rows& rows) {
  rows.Add("amax", amax);
  rows.Add("amin", amin);
  rows.Add("argmax", argmax);
  rows.Add("argmin", argmin);
  rows.Add<Tensor(In)>("max", max);
  rows.Add<Tensor(In)>("min", min);
  rows.Add<Pair(In, int64_t, bool)>("max.dim", max);
  rows.Add<Pair(In, int64_t, bool)>("min.dim", min);
  rows.Add<Tensor(In)>("any", any);
  rows.Add<Tensor(In)>("all", all);
  rows.Add<Tensor(In, IntArrayRef, bool)>("any.dim", any);
  rows.Add<Tensor(In, IntArrayRef, bool)>("all.dim", all);
  rows.Add("any.dims", Quantifier<any>);
  rows.Add("all.dims", Quantifier<all>);
  rows.Add("sort", sort);
  rows.Add("sort.stable",
           [](In x, Unused, int64_t dim, bool descending) { return sort(x, dim, descending); });
  rows.Add("topk", topk);
}

void AddStatistics(Rows& rows) {
  rows.Add<Tensor(In)>("median", median);
  rows.Add<Tensor(In)>("nanmedian", nanmedian);
  rows.Add<Pair(In, int64_t, bool)>("median.dim", median);
  rows.Add<Pair(In, int64_t, bool)>("nanmedian.dim", nanmedian);
  rows.Add("kthvalue", kthvalue);
  rows.Add("mode", mode);
  rows.Add("cummax", cummax);
  rows.Add("cummin", cummin);
  rows.Add("logcumsumexp", logcumsumexp);
  rows.Add("aminmax", aminmax);
  rows.Add("linalg_vector_norm", linalg_vector_norm);
}

void AddProducts(Rows& rows) {
  rows.Add("matmul", matmul);
  rows.Add("mm", mm);
  rows.Add("bmm", bmm);
  rows.Add("mv", mv);
  rows.Add("dot", dot);
  rows.Add("addmm", Weighted<addmm>);
  rows.Add("addbmm", Weighted<addbmm>);
  rows.Add("baddbmm", Weighted<baddbmm>);
  rows.Add("_grouped_mm", [](In a, In b, In offsets, In bias, MaybeDtype dtype) {
    RequireEagerTakes(!bias.defined() && dtype.value_or(a.dtype()) == a.dtype());
    return grouped_mm(a, b, offsets);
  });
  // What `transformers` calls in place of that op when it is compiled for a CPU.
  rows.Add("transformers::grouped_mm_fallback", grouped_mm);
  rows.Add("_int_mm", [](In a, In b) { return mm(a.to(kInt32), b.to(kInt32)); });
  rows.Add("_weight_int8pack_mm", [](In x, In weight, In scales) {
    return (linear(x.to(kFloat32), weight.to(kFloat32)) * scales).to(x.dtype());
  });
  rows.Add("_cdist_forward", cdist);
  rows.Add("_euclidean_dist", [](In a, In b) { return cdist(a, b, 2, /*compute_mode=*/1); });
  rows.Add("_pdist_forward", pdist);
  rows.Add("_cdist_backward", [](In gradient, In a, In b, double p, Unused) {
    // ATen leaves it to autograd to sum over the batch that `a` was broadcast to.
    Sizes sizes = SizesOf(gradient);
    sizes.back() = a.size(-1);
    return PullBackThrough([&](In rows_of_a) { return cdist(rows_of_a, b.detach(), p); }, gradient,
                           a.expand(sizes));
  });
  rows.Add("_pdist_backward", [](In gradient, In x, double p, Unused) {
    return PullBackThrough(pdist, gradient, x, p);
  });
}

}  // namespace

void AddReductions(Rows& rows) {
  rows.Add<Tensor(In, MaybeDtype)>("sum", sum);
  rows.Add<Tensor(In, MaybeDtype)>("mean", mean);
  rows.Add<Tensor(In, MaybeDtype)>("prod", prod);
  rows.Add<Tensor(In, IntArrayRef, bool, MaybeDtype)>("sum.dim_IntList", sum);
  rows.Add<Tensor(In, IntArrayRef, bool, MaybeDtype)>("mean.dim", mean);
  rows.Add<Tensor(In, int64_t, bool, MaybeDtype)>("prod.dim_int", prod);
  rows.Add("count_nonzero count_nonzero.dim_IntList", count_nonzero);
  rows.Add("var.correction", Spread<Tensor, var>);
  rows.Add("std.correction", Spread<Tensor, tenuto::std>);
  rows.Add("var_mean.correction", Spread<Pair, var_mean>);
  rows.Add("std_mean.correction", Spread<Pair, std_mean>);
  rows.Add("logsumexp", logsumexp);
  rows.Add("cumsum", cumsum);
  rows.Add("cumprod", cumprod);
  rows.Add("_softmax", MaybeWidened<softmax>);
  rows.Add("_log_softmax", MaybeWidened<log_softmax>);
  rows.Add("_safe_softmax", safe_softmax);
  AddExtremes(rows);
  AddStatistics(rows);
  AddProducts(rows);
}

}  // namespace tenuto::aten_ops
