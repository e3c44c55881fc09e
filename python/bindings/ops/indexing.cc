// The ops of tenuto/ops_indexing.h, tenuto/ops_scatter.h and tenuto/ops_searching.h.

#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>

#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

using MaybeDim = std::optional<int64_t>;
using MaybeSize = const std::optional<SymInt>&;

void BindScatters(Binder& bind) {
  bind.Op("scatter_reduce", scatter_reduce, kInput, kDim, "index"_a, "src"_a, "reduce"_a,
          kKeywordsOnly, "include_self"_a = true);
  bind.Op("index_reduce", index_reduce, kInput, kDim, "index"_a, "source"_a, "reduce"_a,
          kKeywordsOnly, "include_self"_a = true);
  bind.Op("put", put, kInput, "index"_a, "source"_a, "accumulate"_a = false);
  bind.Op("index_add", index_add, kInput, kDim, "index"_a, "source"_a, kKeywordsOnly,
          Optional("alpha"));
  bind.Op("index_copy", index_copy, kInput, kDim, "index"_a, "source"_a);
  bind.Op("index_fill", index_fill, kInput, kDim, "index"_a, "value"_a);
  bind.Op("masked_scatter", masked_scatter, kInput, "mask"_a, "source"_a);
  bind.Op("slice_scatter", slice_scatter, kInput, "src"_a, "dim"_a = 0, Optional("start"),
          Optional("end"), Optional("step"));
  bind.Op("select_scatter", select_scatter, kInput, "src"_a, kDim, "index"_a);
  bind.Op("diagonal_scatter", diagonal_scatter, kInput, "src"_a, "offset"_a = 0, "dim1"_a = 0,
          "dim2"_a = 1);
  bind.Op("as_strided_scatter", as_strided_scatter, kInput, "src"_a, "size"_a, "stride"_a,
          Optional("storage_offset"));
}

void BindSearches(Binder& bind) {
  bind.Function("searchsorted", searchsorted, "sorted_sequence"_a, kInput, kKeywordsOnly,
                "out_int32"_a = false, "right"_a = false, Optional("side"), Optional("sorter"));
  bind.Function("bucketize", bucketize, kInput, "boundaries"_a, kKeywordsOnly,
                "out_int32"_a = false, "right"_a = false);
  bind.Op("bincount", bincount, kInput, Optional("weights"), "minlength"_a = 0);
  bind.Op<Tensor(In, Size, MaybeDim, MaybeSize)>("repeat_interleave", repeat_interleave, kInput,
                                                 "repeats"_a, Optional("dim"), kKeywordsOnly,
                                                 Optional("output_size"));
  bind.Op<Tensor(In, In, MaybeDim, MaybeSize)>("repeat_interleave", repeat_interleave, kInput,
                                               "repeats"_a, Optional("dim"), kKeywordsOnly,
                                               Optional("output_size"));
  bind.Function<Tensor(In)>("repeat_interleave", repeat_interleave, "repeats"_a);
}

// The values alone, or a tuple of them and what else was asked for.
nb::object WhatWasAsked(std::tuple<Tensor, Tensor, Tensor> all, bool return_inverse,
                        bool return_counts) {
  auto& [values, inverse, counts] = all;
  if (return_inverse && return_counts) return nb::cast(std::move(all));
  if (return_inverse) return nb::make_tuple(values, inverse);
  if (return_counts) return nb::make_tuple(values, counts);
  return nb::cast(values);
}

nb::object Unique(In x, bool sorted, bool inverse, bool counts) {
  return WhatWasAsked(WithoutGil([&] { return unique(x, sorted, inverse, counts); }), inverse,
                      counts);
}

nb::object UniqueConsecutive(In x, bool inverse, bool counts, MaybeDim dim) {
  return WhatWasAsked(WithoutGil([&] { return unique_consecutive(x, inverse, counts, dim); }),
                      inverse, counts);
}

void BindUnique(Binder& bind) {
  const nb::arg_v sorted = "sorted"_a = true, dim = Optional("dim");
  const nb::arg_v inverse = "return_inverse"_a = false, counts = "return_counts"_a = false;
  bind.module()
      .def("unique", Unique, kInput, sorted, inverse, counts)
      .def("unique_consecutive", UniqueConsecutive, kInput, inverse, counts, dim)
      // For the torch.compile backend: ATen's forms always give three tensors.
      .def("aten_unique", unique, kInput, sorted, inverse, counts, nb::call_guard<ReleaseGil>())
      .def("aten_unique_consecutive", unique_consecutive, kInput, inverse, counts, dim,
           nb::call_guard<ReleaseGil>());
  for (const char* name : {"unique", "unique_consecutive"}) {
    bind.Publish(name);
    bind.ShareAsMethod(name);
  }
}

}  // namespace

void BindIndexing(Binder& bind) {
  bind.Op("index_select", index_select, kInput, kDim, "index"_a);
  bind.Op("gather", gather, kInput, kDim, "index"_a, kKeywordsOnly, "sparse_grad"_a = false);
  bind.Op("take", take, kInput, "index"_a);
  bind.Op("take_along_dim", take_along_dim, kInput, "indices"_a, Optional("dim"));
  bind.Op("scatter", scatter, kInput, kDim, "index"_a, "src"_a);
  bind.Op("scatter", scatter, kInput, kDim, "index"_a, "value"_a);
  bind.Op("scatter_add", scatter_add, kInput, kDim, "index"_a, "src"_a);
  bind.Op("index", tenuto::index, kInput, "indices"_a);
  bind.Op("index_put", index_put, kInput, "indices"_a, "values"_a, "accumulate"_a = false);
  bind.Op("nonzero", nonzero, kInput);
  bind.Op("masked_select", masked_select, kInput, "mask"_a);
  BindScatters(bind);
  BindSearches(bind);
  BindUnique(bind);
}

}  // namespace tenuto::python
