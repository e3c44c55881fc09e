#include "aten/device/result_layout.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_split.h"

namespace tenuto::aten_device {
namespace {

using Arguments = std::span<const Argument>;
using Strides = absl::InlinedVector<Integers, 3>;

bool IsContiguous(const Strided& tensor) {
  return aten_device::IsContiguous(tensor.sizes, tensor.strides);
}

// An operand's strides along the result's dimensions: 0 where it is broadcast.
Integers Broadcast(IntegerSpan own_sizes, IntegerSpan own_strides, IntegerSpan sizes) {
  Integers strides(sizes.size());
  for (size_t back = 1; back <= std::min(own_sizes.size(), sizes.size()); ++back) {
    const size_t own = own_sizes.size() - back, dim = sizes.size() - back;
    if (own_sizes[own] == sizes[dim]) strides[dim] = own_strides[own];
  }
  return strides;
}

// The order that ATen's TensorIterator derives from its operands.
Order SharedOrder(IntegerSpan sizes, const Strides& operands) {
  // The first operand that steps along both dimensions, and can tell them apart, decides.
  const auto lies_outside = [&](int64_t a, int64_t b) -> std::optional<bool> {
    for (const Integers& steps : operands) {
      if (steps[a] != 0 && steps[b] != 0 && (steps[a] != steps[b] || sizes[a] > sizes[b])) {
        return steps[a] >= steps[b];
      }
    }
    return std::nullopt;
  };
  // From the innermost out. A dimension moves inwards, and jumps over those it has no order with.
  Order order(sizes.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (size_t start = 1; start < order.size(); ++start) {
    for (size_t moving = start, inner = start; inner-- > 0;) {
      const std::optional<bool> verdict = lies_outside(order[inner], order[moving]);
      if (!verdict) continue;
      if (!*verdict) break;
      std::swap(order[inner], order[std::exchange(moving, inner)]);
    }
  }
  std::ranges::reverse(order);
  return std::ranges::is_sorted(order) ? Order() : order;
}

Order LikeAll(Arguments arguments, IntegerSpan sizes) {
  const auto has_own_order = [](const Argument& argument) {
    const auto* tensor = std::get_if<Strided>(&argument);
    return tensor != nullptr && !IsContiguous(*tensor);
  };
  if (std::ranges::none_of(arguments, has_own_order)) return {};
  Strides operands;
  for (const Argument& argument : arguments) {
    if (const auto* tensor = std::get_if<Strided>(&argument)) {
      operands.push_back(Broadcast(tensor->sizes, tensor->strides, sizes));
    }
  }
  return SharedOrder(sizes, operands);
}

Order LikeFirst(Arguments arguments, IntegerSpan sizes) {
  const auto* first = std::get_if<Strided>(arguments.data());
  const bool is_alike = first != nullptr && first->sizes.size() == sizes.size();
  return is_alike ? LikeAll(arguments.first(1), sizes) : Order();
}

Order LikeSecondThenFirst(Arguments arguments, IntegerSpan sizes) {
  const Argument swapped[] = {arguments[1], arguments[0]};
  return LikeAll(swapped, sizes);
}

// As ATen's suggest_memory_format: the strides grow from the channels on, with gaps or not.
bool HasChannelsLast(const Strided& tensor) {
  const size_t rank = tensor.sizes.size();
  if ((rank != 4 && rank != 5) || IsContiguous(tensor) || tensor.strides[1] == 0) return false;
  const Order order = ChannelsLast(rank);
  int64_t least = tensor.strides[1];
  for (size_t i = rank; i-- > 0;) {
    const int64_t size = tensor.sizes[order[i]], stride = tensor.strides[order[i]];
    if (size == 0 || stride < least || (i == 0 && least == tensor.strides[1])) return false;
    least = stride * size;
  }
  return true;
}

Order SameFormat(Arguments arguments, IntegerSpan sizes) {
  const auto* list = std::get_if<std::vector<Strided>>(arguments.data());
  const auto* one = std::get_if<Strided>(arguments.data());
  const bool is_last = list != nullptr ? std::ranges::all_of(*list, HasChannelsLast)
                                       : one != nullptr && HasChannelsLast(*one);
  return is_last ? ChannelsLast(sizes.size()) : Order();
}

// Channels come last if they do in either the input or the weight.
Order Convolved(Arguments arguments, IntegerSpan sizes) {
  const Order order = SameFormat(arguments, sizes);
  return order.empty() ? SameFormat(arguments.subspan(1), sizes) : order;
}

// For a backward op, whose first argument is the gradient and whose others are the forward op's.
template <auto kForward>
Order AsForward(Arguments arguments, IntegerSpan sizes) {
  return kForward(arguments.subspan(1), sizes);
}

// Like an elementwise op of the indices, and of a source that does not step along them.
Order Indexed(Arguments arguments, IntegerSpan sizes) {
  const auto* source = std::get_if<Strided>(arguments.data());
  const auto* indices = std::get_if<std::vector<Strided>>(&arguments[1]);
  if (source == nullptr || indices == nullptr) return {};
  if (IsContiguous(*source) && std::ranges::all_of(*indices, IsContiguous)) return {};
  const auto is_mask = [](const Strided& index) {
    return index.storage != 0 && (index.element.dtype == kBool || index.element.dtype == kUInt8);
  };
  std::vector<bool> is_taken;
  for (const Strided& index : *indices) {
    is_taken.insert(is_taken.end(), is_mask(index) ? index.sizes.size() : 1, index.storage != 0);
  }
  is_taken.resize(source->sizes.size());
  Integers kept;
  for (size_t dim = 0; dim < is_taken.size(); ++dim) {
    if (!is_taken[dim]) kept.push_back(source->strides[dim]);
  }
  // The indices' dimensions stay in place if they are neighbours, and otherwise come first.
  const auto first = std::find(is_taken.begin(), is_taken.end(), true);
  const bool are_together = std::is_sorted(first, is_taken.end(), std::greater());
  const int64_t before = are_together ? first - is_taken.begin() : 0;
  const size_t after = kept.size() - before;
  kept.insert(kept.begin() + before, sizes.size() - kept.size(), 0);
  Strides operands = {kept};
  for (const Strided& index : *indices) {
    if (index.storage == 0 || is_mask(index)) continue;
    operands.push_back(Broadcast(index.sizes, index.strides, sizes.first(sizes.size() - after)));
    operands.back().resize(sizes.size());
  }
  return SharedOrder(sizes, operands);
}

Order RowMajor(Arguments /*arguments*/, IntegerSpan /*sizes*/) { return {}; }

Order ColumnMajor(Arguments /*arguments*/, IntegerSpan /*sizes*/) { return {1, 0}; }

// LAPACK's matrices are column-major. A result of lower rank is a vector, or a batch of them.
Order AsInLapack(Arguments arguments, IntegerSpan sizes) {
  const auto* first = std::get_if<Strided>(arguments.data());
  if (first == nullptr || sizes.size() < std::max<size_t>(first->sizes.size(), 2)) return {};
  Order order = AllDims(sizes.size());
  std::swap(order[order.size() - 2], order.back());
  return order;
}

// As MKL's transforms: first the batch and then the signal, each in the order of the input. The
// dimension that is real on one side comes last.
template <bool kIsReal>
Order Transformed(Arguments arguments, IntegerSpan sizes) {
  const auto* signal = std::get_if<Strided>(arguments.data());
  const auto* dims = std::get_if<std::vector<int64_t>>(&arguments[1]);
  if (signal == nullptr || dims == nullptr || dims->empty()) return {};
  Order order = AllDims(sizes.size());
  std::ranges::sort(order, {}, [&](int64_t dim) {
    return std::tuple(std::ranges::count(*dims, dim), kIsReal && dim == dims->back(),
                      -signal->strides[dim], dim);
  });
  return std::ranges::is_sorted(order) ? Order() : order;
}

constexpr LayoutRule kPointwise = {
    "complex polar floor_divide hardswish hardshrink_backward softshrink_backward", LikeAll};
constexpr LayoutRule kUsual = {"masked_fill pow.Scalar", RowMajor};
constexpr LayoutRule kSpecial[] = {
    {"threshold_backward", LikeSecondThenFirst},
    {"_to_copy clone flip sort native_dropout index_put index_fill scaled_dot_product_attention "
     "_scaled_dot_product_flash_attention_for_cpu",
     LikeFirst},
    {"cat roll pixel_shuffle pixel_unshuffle max_unpool2d constant_pad_nd native_batch_norm "
     "native_group_norm _native_batch_norm_legit "
     "_native_batch_norm_legit_functional _native_batch_norm_legit_no_training reflection_pad2d "
     "reflection_pad3d replication_pad2d replication_pad3d avg_pool2d avg_pool3d "
     "max_pool2d_with_indices max_pool3d_with_indices adaptive_max_pool2d adaptive_max_pool3d "
     "_adaptive_avg_pool2d _adaptive_avg_pool3d upsample_nearest2d upsample_nearest3d "
     "_upsample_nearest_exact2d _upsample_nearest_exact3d upsample_bilinear2d upsample_bicubic2d "
     "upsample_trilinear3d _upsample_bilinear2d_aa _upsample_bicubic2d_aa",
     SameFormat},
    {"upsample_nearest2d_backward upsample_nearest3d_backward _upsample_nearest_exact2d_backward "
     "_upsample_nearest_exact3d_backward upsample_bilinear2d_backward "
     "upsample_trilinear3d_backward",
     SameFormat},
    {"avg_pool2d_backward max_pool2d_with_indices_backward max_pool3d_with_indices_backward "
     "adaptive_max_pool2d_backward adaptive_max_pool3d_backward _adaptive_avg_pool2d_backward "
     "native_batch_norm_backward native_group_norm_backward reflection_pad2d_backward "
     "replication_pad2d_backward",
     AsForward<SameFormat>},
    {"convolution _convolution", Convolved},
    {"convolution_backward", AsForward<Convolved>},
    {"_cholesky_solve_helper _linalg_eigh _linalg_solve_ex _linalg_svd "
     "cholesky_inverse cholesky_solve geqrf linalg_cholesky_ex linalg_householder_product "
     "linalg_inv_ex "
     "linalg_lu_factor_ex linalg_lu_solve linalg_qr linalg_solve_triangular ormqr triangular_solve",
     AsInLapack},
    {"_fft_c2c", Transformed<false>},
    {"_fft_c2r _fft_r2c", Transformed<true>},
    {"index", Indexed},
    {"nonzero", ColumnMajor},
};

}  // namespace

// A copy of a dense tensor has its very strides, even those that step over nothing.
Integers ResultStrides(const LayoutRule& rule, Arguments arguments, IntegerSpan sizes,
                       const Order& order) {
  Integers strides = DenseStrides(sizes, order);
  const auto* first = rule.order_of == LikeFirst ? std::get_if<Strided>(arguments.data()) : nullptr;
  if (first == nullptr || !std::ranges::equal(first->sizes, sizes)) return strides;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] != 1 && first->strides[dim] != strides[dim]) return strides;
  }
  return {first->strides.begin(), first->strides.end()};
}

const LayoutRule& LayoutRuleFor(std::string_view name, bool is_pointwise) {
  const auto is_listed = [&](const LayoutRule& rule) {
    const std::vector<std::string_view> ops = absl::StrSplit(rule.ops, ' ');
    return std::ranges::count(ops, name) + std::ranges::count(ops, name.substr(0, name.find('.'))) >
           0;
  };
  const LayoutRule* special = std::ranges::find_if(kSpecial, is_listed);
  if (special != std::end(kSpecial)) return *special;
  return is_listed(kPointwise) || (is_pointwise && !is_listed(kUsual)) ? kPointwise : kUsual;
}

Order ChannelsLast(size_t rank) {
  if (rank == 4) return {0, 2, 3, 1};
  return rank == 5 ? Order{0, 2, 3, 4, 1} : Order();
}

}  // namespace tenuto::aten_device
