// Views, and ops that only move elements. Strides are the compiler's concern, not theirs.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

#include "aten/forms/diagonals.h"
#include "aten/table/rows.h"
#include "lazy/ops/indexing.h"
#include "lazy/ops/support/common.h"
#include "lazy/tensor/padded_gradients.h"

namespace tenuto::aten_ops {
namespace {

// Tenuto records less without an argument that changes nothing.
std::optional<SymInt> Unless(int64_t usual, MaybeSize given) {
  return given && lazy::IsPlain(*given) && *given == usual ? std::nullopt : given;
}

constexpr int64_t kNoEnd = std::numeric_limits<int64_t>::max();

Tensor Slice(In x, int64_t dim, MaybeSize start, MaybeSize end, MaybeSize step) {
  const auto first = Unless(0, start), last = Unless(kNoEnd, end), stride = Unless(1, step);
  return first || last || stride ? slice(x, dim, first, last, stride) : x;
}

Tensor SliceScatter(In x, In source, int64_t dim, MaybeSize start, MaybeSize end, MaybeSize step) {
  return slice_scatter(x, source.to(x.dtype()), dim, Unless(0, start), Unless(kNoEnd, end),
                       Unless(1, step));
}

// Tracing has fixed which sizes are 1, so a symbolic one is not.
Tensor Squeeze(In x, IntArrayRef dims) {
  std::vector<int64_t> ones;
  for (const int64_t dim : dims) {
    if (x.dim() > 0 && KnownSize(x, dim) == 1) ones.push_back(dim);
  }
  return ones.empty() ? x : squeeze(x, ones);
}

Tensor Reshape(In x, SymIntArrayRef sizes) {
  bool is_same = x.dim() == std::ssize(sizes);
  for (int64_t dim = 0; is_same && dim < x.dim(); ++dim) {
    is_same = KnownValue(x.size(dim) - sizes[dim]) == 0;
  }
  return is_same ? x : reshape(x, sizes);
}

std::vector<Tensor> SplitWithSizes(In x, SymIntArrayRef lengths, int64_t dim) {
  std::vector<Tensor> pieces;
  SymInt start = 0;
  for (size_t i = 0; i < lengths.size(); ++i) {
    pieces.push_back(narrow(x, dim, start, lengths[i]));
    start += lengths[i];
  }
  return pieces;
}

Tensor BroadcastInDim(In x, SymIntArrayRef sizes, IntArrayRef kept) {
  Tensor result = x;
  for (int64_t dim = 0; dim < std::ssize(sizes); ++dim) {
    if (std::ranges::find(kept, dim) == kept.end()) result = unsqueeze(result, dim);
  }
  return result.expand(sizes);
}

void AddCopies(Rows& rows) {
  rows.Add("clone lift_fresh_copy _conj_physical", tenuto::clone);
  rows.Add("cat", cat);
  rows.Add("stack", stack);
  rows.Add("flip", flip);
  rows.Add("roll", roll);
  rows.Add("tril", tril);
  rows.Add("triu", triu);
  rows.Add("constant_pad_nd", constant_pad_nd);
  rows.Add("repeat", [](In x, SymIntArrayRef repeats) { return x.repeat(repeats); });
  rows.Add("select_scatter", select_scatter);
  rows.Add("diagonal_scatter", diagonal_put);
  rows.Add("slice_scatter", SliceScatter);
  rows.Add("slice_backward",
           [](In gradient, SymIntArrayRef sizes, int64_t dim, Size start, Size end, Size step) {
             return lazy::AsPaddedGradient(
                 SliceScatter(zeros(sizes, gradient.dtype()), gradient, dim, start, end, step));
           });
  rows.Add("select_backward", [](In gradient, SymIntArrayRef sizes, int64_t dim, Size index) {
    return lazy::AsPaddedGradient(
        select_scatter(zeros(sizes, gradient.dtype()), gradient, dim, index));
  });
}

}  // namespace

void AddViews(Rows& rows) {
  rows.Add("alias detach _conj", [](In x) { return x; });
  rows.Add("permute", permute);
  rows.Add("transpose.int", transpose);
  rows.Add("t", t);
  rows.Add("unsqueeze", unsqueeze);
  rows.Add("select.int", tenuto::select);
  rows.Add("unbind.int", unbind);
  rows.Add("slice.Tensor", Slice);
  rows.Add("squeeze.dim squeeze.dims", Squeeze);
  rows.Add("squeeze", [](In x) {
    std::vector<int64_t> every(x.dim());
    std::iota(every.begin(), every.end(), 0);
    return Squeeze(x, every);
  });
  rows.Add("split_with_sizes", SplitWithSizes);
  rows.Add("view _unsafe_view", Reshape);
  rows.Add("_reshape_alias", [](In x, SymIntArrayRef sizes, Unused) { return Reshape(x, sizes); });
  rows.Add("view.dtype", [](In x, ScalarType dtype) { return x.contiguous().view(dtype); });
  rows.Add("expand", [](In x, SymIntArrayRef sizes, Unused) { return x.expand(sizes); });
  rows.Add("prims::broadcast_in_dim", BroadcastInDim);
  rows.Add("diagonal", diagonal_copy);
  rows.Add("unfold",
           [](In x, int64_t dim, Size size, Size step) { return x.unfold(dim, size, step); });
  rows.Add("unfold_backward",
           [](In gradient, SymIntArrayRef sizes, int64_t dim, Size size, Size step) {
             const Tensor whole = zeros(sizes, gradient.dtype());
             const Tensor windows = gradient.expand(SizesOf(whole.unfold(dim, size, step)));
             if (sizes.empty()) return Cast(sum(windows), gradient.dtype());
             return SumOfWindows(windows, SizesOf(whole), WrapDim(dim, whole.dim()), step);
           });
  AddCopies(rows);
}

}  // namespace tenuto::aten_ops
