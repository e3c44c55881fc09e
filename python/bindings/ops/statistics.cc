// Order statistics, running extremes and counts.

#include <cstdint>

#include "python/bindings/binder.h"

namespace tenuto::python {
namespace {

void BindMedian(Binder& bind, const char* name, Tensor (*of_all)(In),
                Pair (*along)(In, int64_t, bool)) {
  bind.Op(name, of_all, kInput);
  bind.Selection(name, along, kInput, kDim, "keepdim"_a = false);
}

}  // namespace

void BindStatistics(Binder& bind) {
  const nb::arg_v last = "dim"_a = -1, keepdim = "keepdim"_a = false;
  BindMedian(bind, "median", median, median);
  BindMedian(bind, "nanmedian", nanmedian, nanmedian);
  bind.Selection("kthvalue", kthvalue, kInput, "k"_a, last, keepdim);
  bind.Selection("mode", mode, kInput, last, keepdim);
  bind.Selection("cummax", cummax, kInput, kDim);
  bind.Selection("cummin", cummin, kInput, kDim);
  bind.Op("logcumsumexp", logcumsumexp, kInput, kDim);
  bind.Op("aminmax", aminmax, kInput, kKeywordsOnly, Optional("dim"), keepdim);
  bind.Op("histc", histc, kInput, "bins"_a = 100, "min"_a = 0, "max"_a = 0);
  bind.Function("isin", isin, "elements"_a, "test_elements"_a, kKeywordsOnly,
                "assume_unique"_a = false, "invert"_a = false);
  bind.Op("nonzero_static", nonzero_static, kInput, kKeywordsOnly, "size"_a, "fill_value"_a = -1);
}

}  // namespace tenuto::python
