// Indexing by tensors, scatters and searches.

#include <cstdint>
#include <string_view>

#include "aten/forms/layers.h"
#include "aten/table/rows.h"
#include "lazy/ops/support/promotion.h"

namespace tenuto::aten_ops {
namespace {

Tensor ScatterJoining(In x, int64_t dim, In index, Any source, std::string_view reduce) {
  RequireEagerTakes(reduce == "add" || reduce == "multiply");
  const Tensor values = source.is_tensor()
                            ? source.tensor()
                            : ScalarTensor(source.scalar(), x.dtype()).expand(SizesOf(index));
  return scatter_reduce(x, dim, index, values, reduce == "add" ? "sum" : "prod");
}

void AddScatters(Rows& rows) {
  rows.Add("index_put _unsafe_index_put", index_put);
  rows.Add("_index_put_impl", [](In x, TensorList indices, Any values, bool accumulate, Unused) {
    return index_put(x, indices, values, accumulate);
  });
  rows.Add("masked_scatter", masked_scatter);
  rows.Add("scatter.src scatter.value", scatter);
  rows.Add("scatter.reduce scatter.value_reduce", ScatterJoining);
  rows.Add("scatter_add", scatter_add);
  rows.Add("scatter_reduce.two", scatter_reduce);
  rows.Add("index_copy", index_copy);
  rows.Add("index_fill.int_Scalar index_fill.int_Tensor", index_fill);
  rows.Add("index_add", [](In x, int64_t dim, In index, In source, Number alpha) {
    return index_add(x, dim, index, source, UnlessOne(alpha));
  });
  rows.Add("index_reduce",
           [](In x, int64_t dim, In index, In source, std::string_view reduce, bool include_self) {
             RequireEagerTakes(x.dtype() != kBool);
             return index_reduce(x, dim, index, source, reduce, include_self);
           });
  rows.Add("put", put);
}

void AddSearches(Rows& rows) {
  rows.Add("searchsorted.Tensor searchsorted.Scalar", searchsorted);
  rows.Add("bucketize.Tensor bucketize.Scalar", bucketize);
  rows.Add("bincount", bincount);
  rows.Add("histc", histc);
  rows.Add("isin.Tensor_Tensor isin.Tensor_Scalar isin.Scalar_Tensor", isin_by_known_size);
  rows.Add("nonzero_static", nonzero_static);
  rows.Add("unique_dim",
           [](In x, int64_t dim, Unused, Unused, Unused) { return unique_dim(x, dim); });
  rows.Add("_unique2", unique);
  rows.Add("_unique", [](In x, bool sorted, bool return_inverse) {
    const auto [values, inverse, counts] = unique(x, sorted, return_inverse);
    return Pair(values, inverse);
  });
  rows.Add("unique_consecutive", unique_consecutive);
  rows.Add("repeat_interleave.Tensor", [](In repeats, MaybeSize output_size) {
    return repeat_interleave(arange(repeats.size(0), repeats.dtype()), repeats, 0, output_size);
  });
}

}  // namespace

void AddIndexing(Rows& rows) {
  rows.Add("index.Tensor _unsafe_index.Tensor", tenuto::index);
  rows.Add("index_select", index_select);
  rows.Add("gather", gather);
  rows.Add("take", take);
  rows.Add("nonzero", nonzero);
  rows.Add("masked_select", masked_select);
  rows.Add("embedding", [](In weight, In indices, Unused, Unused, Unused) {
    return embedding(weight, indices);
  });
  rows.Add("embedding_dense_backward", embedding_dense_backward);
  AddScatters(rows);
  AddSearches(rows);
}

}  // namespace tenuto::aten_ops
