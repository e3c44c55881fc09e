#pragma once

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "tenuto/array_ref.h"
#include "tenuto/device.h"
#include "tenuto/dtype.h"
#include "tenuto/ops_elementwise.h"
#include "tenuto/ops_indexing.h"
#include "tenuto/ops_layout.h"
#include "tenuto/ops_reductions.h"
#include "tenuto/ops_scatter.h"
#include "tenuto/scalar.h"
#include "tenuto/sym_int.h"

namespace tenuto::lazy {
class TensorImpl;
}  // namespace tenuto::lazy

#pragma GCC visibility push(default)
namespace tenuto {

// A handle to a tensor; a copy is another handle to the same one. An op records what to compute
// and knows its dtype and shape at once. The work is done when a value is read.
class Tensor {
 public:
  Tensor() = default;
  Tensor(const Tensor& other);
  Tensor(Tensor&& other) noexcept : impl_(std::exchange(other.impl_, {})) {}
  Tensor& operator=(Tensor other) & noexcept;
  // `x[i] = y` writes into x.
  Tensor& operator=(const Tensor& source) &&;
  Tensor& operator=(const Scalar& value) &&;
  ~Tensor() {
    if (impl_ != nullptr) Release();
  }

  bool defined() const { return impl_ != nullptr; }
  ScalarType scalar_type() const;
  ScalarType dtype() const { return scalar_type(); }
  bool is_floating_point() const;
  int64_t element_size() const;
  int64_t dim() const;
  Device device() const;
  bool is_cuda() const { return device().is_cuda(); }

  // These record size nodes, and run nothing.
  SymInt size(int64_t dim) const;
  SymInt numel() const;
  std::vector<SymInt> sym_sizes() const;

  // These run what a data-dependent size needs.
  IntArray sizes() const;
  IntArray strides() const;
  int64_t stride(int64_t dim) const;
  int64_t storage_offset() const;
  bool is_contiguous() const;

  // Whether the two are views of the same storage.
  bool is_alias_of(const Tensor& other) const;

  // The value of a tensor with one element.
  Scalar item() const;
  template <detail::Element T>
  T item() const {
    return item().to<T>();
  }

  // The first element, for reading; `strides()` gives the rest. T must match the dtype. The
  // pointer is good until the tensor's storage is changed or freed. For a tensor on a GPU, it
  // points to a copy in the host's memory.
  const void* const_data_ptr() const;
  template <detail::Element T>
  const T* const_data_ptr() const {
    RequireDtype("const_data_ptr", detail::DtypeOf<T>());
    return static_cast<const T*>(const_data_ptr());
  }

  // The first element, for reading and writing for as long as the storage lives. From here on
  // the storage is shared with the caller, at the cost that `from_blob` describes.
  void* data_ptr() const;
  template <detail::Element T>
  T* data_ptr() const {
    RequireDtype("data_ptr", detail::DtypeOf<T>());
    return static_cast<T*>(data_ptr());
  }

  // Makes a floating-point tensor a leaf, whose `grad()` is wanted.
  const Tensor& requires_grad_(bool requires_grad = true) const;
  // Whether it is such a leaf, or was computed from one while the GradMode was on.
  bool requires_grad() const;
  bool is_leaf() const;
  // Records the gradients, and adds each to its leaf's `grad()`. It runs nothing. `gradient` may be
  // left out for a tensor of one element. With `create_graph` the gradients have gradients too.
  void backward() const { backward(Tensor()); }
  void backward(const Tensor& gradient, std::optional<bool> retain_graph = {},
                bool create_graph = false) const;
  // Undefined until `backward` has reached this leaf.
  Tensor grad() const;
  Tensor& mutable_grad() const;
  // A view through which no gradient flows.
  Tensor detach() const;

// Each of these calls the function of the same name: see the ops_*.h headers.
#define TENUTO_METHODS(name)                          \
  Tensor name() const { return tenuto::name(*this); } \
  const Tensor& name##_() const;
  TENUTO_FOR_EACH_UNARY_OP(TENUTO_METHODS)
#undef TENUTO_METHODS
#define TENUTO_METHODS(name)                                                     \
  Tensor name(const Operand& other) const { return tenuto::name(*this, other); } \
  const Tensor& name##_(const Operand& other) const;
  TENUTO_FOR_EACH_BINARY_OP(TENUTO_METHODS)
#undef TENUTO_METHODS
  Tensor add(const Operand& other, const std::optional<Scalar>& alpha = {}) const {
    return tenuto::add(*this, other, alpha);
  }
  Tensor sub(const Operand& other, const std::optional<Scalar>& alpha = {}) const {
    return tenuto::sub(*this, other, alpha);
  }
  Tensor div(const Operand& other, std::optional<std::string_view> rounding_mode = {}) const {
    return tenuto::div(*this, other, rounding_mode);
  }
  Tensor minimum(const Tensor& other) const { return tenuto::minimum(*this, other); }
  Tensor maximum(const Tensor& other) const { return tenuto::maximum(*this, other); }
  Tensor clamp(const std::optional<Operand>& min, const std::optional<Operand>& max = {}) const {
    return tenuto::clamp(*this, min, max);
  }
  Tensor clamp_min(const Operand& min) const { return tenuto::clamp_min(*this, min); }
  Tensor clamp_max(const Operand& max) const { return tenuto::clamp_max(*this, max); }
  Tensor masked_fill(const Tensor& mask, const Operand& value) const {
    return tenuto::masked_fill(*this, mask, value);
  }
  Tensor lerp(const Tensor& end, const Operand& weight) const {
    return tenuto::lerp(*this, end, weight);
  }
  Tensor addcmul(const Tensor& tensor1, const Tensor& tensor2, const Scalar& value = 1) const {
    return tenuto::addcmul(*this, tensor1, tensor2, value);
  }
  Tensor addcdiv(const Tensor& tensor1, const Tensor& tensor2, const Scalar& value = 1) const {
    return tenuto::addcdiv(*this, tensor1, tensor2, value);
  }
  Tensor nan_to_num(std::optional<double> nan = {}, std::optional<double> posinf = {},
                    std::optional<double> neginf = {}) const {
    return tenuto::nan_to_num(*this, nan, posinf, neginf);
  }
  Tensor signbit() const { return tenuto::signbit(*this); }
  Tensor isnan() const { return tenuto::isnan(*this); }
  Tensor isinf() const { return tenuto::isinf(*this); }
  Tensor isfinite() const { return tenuto::isfinite(*this); }
  Tensor isclose(const Tensor& other, double rtol = 1e-5, double atol = 1e-8,
                 bool equal_nan = false) const {
    return tenuto::isclose(*this, other, rtol, atol, equal_nan);
  }
  Tensor where(const Tensor& condition, const Operand& other) const {
    return tenuto::where(condition, *this, other);
  }

  Tensor reshape(SymIntArrayRef shape) const { return tenuto::reshape(*this, shape); }
  Tensor flatten(int64_t start_dim = 0, int64_t end_dim = -1) const {
    return tenuto::flatten(*this, start_dim, end_dim);
  }
  Tensor unflatten(int64_t dim, SymIntArrayRef sizes) const {
    return tenuto::unflatten(*this, dim, sizes);
  }
  Tensor permute(IntArrayRef dims) const { return tenuto::permute(*this, dims); }
  Tensor transpose(int64_t dim0, int64_t dim1) const {
    return tenuto::transpose(*this, dim0, dim1);
  }
  Tensor t() const { return tenuto::t(*this); }
  Tensor broadcast_to(SymIntArrayRef size) const { return tenuto::broadcast_to(*this, size); }
  Tensor unsqueeze(int64_t dim) const { return tenuto::unsqueeze(*this, dim); }
  Tensor narrow(int64_t dim, const SymInt& start, const SymInt& length) const {
    return tenuto::narrow(*this, dim, start, length);
  }
  Tensor slice(int64_t dim = 0, const std::optional<SymInt>& start = {},
               const std::optional<SymInt>& end = {},
               const std::optional<SymInt>& step = {}) const {
    return tenuto::slice(*this, dim, start, end, step);
  }
  Tensor select(int64_t dim, const SymInt& index) const {
    return tenuto::select(*this, dim, index);
  }
  Tensor as_strided(SymIntArrayRef size, SymIntArrayRef stride,
                    const std::optional<SymInt>& storage_offset = {}) const {
    return tenuto::as_strided(*this, size, stride, storage_offset);
  }
  Tensor diagonal(const SymInt& offset = 0, int64_t dim1 = 0, int64_t dim2 = 1) const {
    return tenuto::diagonal(*this, offset, dim1, dim2);
  }
  Tensor squeeze() const { return tenuto::squeeze(*this); }
  Tensor squeeze(IntArrayRef dim) const { return tenuto::squeeze(*this, dim); }
  std::vector<Tensor> split(const SymInt& split_size, int64_t dim = 0) const {
    return tenuto::split(*this, split_size, dim);
  }
  std::vector<Tensor> chunk(int64_t chunks, int64_t dim = 0) const {
    return tenuto::chunk(*this, chunks, dim);
  }
  std::vector<Tensor> unbind(int64_t dim = 0) const { return tenuto::unbind(*this, dim); }
  std::vector<Tensor> split_with_sizes(SymIntArrayRef split_sizes, int64_t dim = 0) const {
    return tenuto::split_with_sizes(*this, split_sizes, dim);
  }
  Tensor clone() const { return tenuto::clone(*this); }
  Tensor flip(IntArrayRef dims) const { return tenuto::flip(*this, dims); }
  Tensor roll(SymIntArrayRef shifts, IntArrayRef dims = {}) const {
    return tenuto::roll(*this, shifts, dims);
  }
  Tensor tril(const SymInt& diagonal = 0) const { return tenuto::tril(*this, diagonal); }
  Tensor triu(const SymInt& diagonal = 0) const { return tenuto::triu(*this, diagonal); }

  Tensor sum(std::optional<ScalarType> dtype = {}) const { return tenuto::sum(*this, dtype); }
  Tensor sum(IntArrayRef dim, bool keepdim = false, std::optional<ScalarType> dtype = {}) const {
    return tenuto::sum(*this, dim, keepdim, dtype);
  }
  Tensor mean(std::optional<ScalarType> dtype = {}) const { return tenuto::mean(*this, dtype); }
  Tensor mean(IntArrayRef dim, bool keepdim = false, std::optional<ScalarType> dtype = {}) const {
    return tenuto::mean(*this, dim, keepdim, dtype);
  }
  Tensor prod(std::optional<ScalarType> dtype = {}) const { return tenuto::prod(*this, dtype); }
  Tensor prod(int64_t dim, bool keepdim = false, std::optional<ScalarType> dtype = {}) const {
    return tenuto::prod(*this, dim, keepdim, dtype);
  }
  Tensor count_nonzero(IntArrayRef dim = {}) const { return tenuto::count_nonzero(*this, dim); }
  Tensor var(IntArrayRef dim = {}, const Scalar& correction = 1, bool keepdim = false) const {
    return tenuto::var(*this, dim, correction, keepdim);
  }
  Tensor std(IntArrayRef dim = {}, const Scalar& correction = 1, bool keepdim = false) const {
    return tenuto::std(*this, dim, correction, keepdim);
  }
  Tensor amax(IntArrayRef dim = {}, bool keepdim = false) const {
    return tenuto::amax(*this, dim, keepdim);
  }
  Tensor amin(IntArrayRef dim = {}, bool keepdim = false) const {
    return tenuto::amin(*this, dim, keepdim);
  }
  Tensor argmax(std::optional<int64_t> dim = {}, bool keepdim = false) const {
    return tenuto::argmax(*this, dim, keepdim);
  }
  Tensor argmin(std::optional<int64_t> dim = {}, bool keepdim = false) const {
    return tenuto::argmin(*this, dim, keepdim);
  }
  Tensor max() const { return tenuto::max(*this); }
  Tensor min() const { return tenuto::min(*this); }
  std::tuple<Tensor, Tensor> max(int64_t dim, bool keepdim = false) const {
    return tenuto::max(*this, dim, keepdim);
  }
  std::tuple<Tensor, Tensor> min(int64_t dim, bool keepdim = false) const {
    return tenuto::min(*this, dim, keepdim);
  }
  Tensor max(const Tensor& other) const { return tenuto::max(*this, other); }
  Tensor min(const Tensor& other) const { return tenuto::min(*this, other); }
  Tensor any() const { return tenuto::any(*this); }
  Tensor any(IntArrayRef dim, bool keepdim = false) const {
    return tenuto::any(*this, dim, keepdim);
  }
  Tensor all() const { return tenuto::all(*this); }
  Tensor all(IntArrayRef dim, bool keepdim = false) const {
    return tenuto::all(*this, dim, keepdim);
  }
  bool equal(const Tensor& other) const { return tenuto::equal(*this, other); }
  bool allclose(const Tensor& other, double rtol = 1e-5, double atol = 1e-8,
                bool equal_nan = false) const {
    return tenuto::allclose(*this, other, rtol, atol, equal_nan);
  }
  Tensor cumsum(int64_t dim, std::optional<ScalarType> dtype = {}) const {
    return tenuto::cumsum(*this, dim, dtype);
  }
  Tensor cumprod(int64_t dim, std::optional<ScalarType> dtype = {}) const {
    return tenuto::cumprod(*this, dim, dtype);
  }
  Tensor softmax(int64_t dim, std::optional<ScalarType> dtype = {}) const {
    return tenuto::softmax(*this, dim, dtype);
  }
  Tensor log_softmax(int64_t dim, std::optional<ScalarType> dtype = {}) const {
    return tenuto::log_softmax(*this, dim, dtype);
  }
  Tensor logsumexp(IntArrayRef dim, bool keepdim = false) const {
    return tenuto::logsumexp(*this, dim, keepdim);
  }
  std::tuple<Tensor, Tensor> sort(int64_t dim = -1, bool descending = false) const {
    return tenuto::sort(*this, dim, descending);
  }
  std::tuple<Tensor, Tensor> topk(const SymInt& k, int64_t dim = -1, bool largest = true,
                                  bool sorted = true) const {
    return tenuto::topk(*this, k, dim, largest, sorted);
  }
  Tensor argsort(int64_t dim = -1, bool descending = false) const {
    return tenuto::argsort(*this, dim, descending);
  }
  Tensor matmul(const Tensor& other) const { return tenuto::matmul(*this, other); }
  Tensor mm(const Tensor& mat2) const { return tenuto::mm(*this, mat2); }
  Tensor bmm(const Tensor& mat2) const { return tenuto::bmm(*this, mat2); }
  Tensor mv(const Tensor& vec) const { return tenuto::mv(*this, vec); }
  Tensor dot(const Tensor& tensor) const { return tenuto::dot(*this, tensor); }
  Tensor outer(const Tensor& vec2) const { return tenuto::outer(*this, vec2); }
  Tensor addmm(const Tensor& mat1, const Tensor& mat2, const std::optional<Scalar>& beta = {},
               const std::optional<Scalar>& alpha = {}) const {
    return tenuto::addmm(*this, mat1, mat2, beta, alpha);
  }
  Tensor var(std::same_as<bool> auto unbiased) const { return var({}, unbiased); }
  Tensor std(std::same_as<bool> auto unbiased) const { return std({}, unbiased); }

  Tensor index_select(int64_t dim, const Tensor& index) const {
    return tenuto::index_select(*this, dim, index);
  }
  Tensor gather(int64_t dim, const Tensor& index, bool sparse_grad = false) const {
    return tenuto::gather(*this, dim, index, sparse_grad);
  }
  Tensor scatter(int64_t dim, const Tensor& index, const Operand& src) const {
    return tenuto::scatter(*this, dim, index, src);
  }
  Tensor scatter_add(int64_t dim, const Tensor& index, const Tensor& src) const {
    return tenuto::scatter_add(*this, dim, index, src);
  }
  Tensor scatter_reduce(int64_t dim, const Tensor& index, const Tensor& src,
                        std::string_view reduce, bool include_self = true) const {
    return tenuto::scatter_reduce(*this, dim, index, src, reduce, include_self);
  }
  Tensor index_add(int64_t dim, const Tensor& index, const Tensor& source,
                   const std::optional<Scalar>& alpha = {}) const {
    return tenuto::index_add(*this, dim, index, source, alpha);
  }
  Tensor index_copy(int64_t dim, const Tensor& index, const Tensor& source) const {
    return tenuto::index_copy(*this, dim, index, source);
  }
  Tensor index_fill(int64_t dim, const Tensor& index, const Operand& value) const {
    return tenuto::index_fill(*this, dim, index, value);
  }
  Tensor masked_scatter(const Tensor& mask, const Tensor& source) const {
    return tenuto::masked_scatter(*this, mask, source);
  }
  Tensor index(TensorList indices) const { return tenuto::index(*this, indices); }
  Tensor index_put(TensorList indices, const Operand& values, bool accumulate = false) const {
    return tenuto::index_put(*this, indices, values, accumulate);
  }
  Tensor nonzero() const { return tenuto::nonzero(*this); }
  Tensor masked_select(const Tensor& mask) const { return tenuto::masked_select(*this, mask); }
  Tensor operator[](const SymInt& position) const { return select(0, position); }
  // A copy, but a view for a zero-dimensional integer. It is const so that `x[mask] = 0`, which
  // would be lost, does not compile: use index_put_. NOLINTNEXTLINE(readability-const-return-type)
  const Tensor operator[](const Tensor& indices) const;

  // The tensor itself if it already has that dtype or is contiguous, and otherwise a copy.
  Tensor to(ScalarType dtype) const;
  Tensor to(const Tensor& other) const { return to(other.device(), other.dtype()); }
  Tensor type_as(const Tensor& other) const { return to(other); }
  Tensor contiguous() const;
  // The tensor itself if it is on that device. Else this computes it, and gives a contiguous copy.
  Tensor to(Device device) const;
  Tensor to(Device device, ScalarType dtype) const { return to(device).to(dtype); }
  Tensor cpu() const { return to(kCPU); }
  Tensor cuda() const { return to(kCUDA); }

  // Like `reshape`, but throws where that would copy.
  Tensor view(SymIntArrayRef size) const;
  // The same bytes as another dtype, with no gradient. If that has another size, the last dimension
  // must have stride 1, and grows or shrinks. It is a template so that `view({})` stays a shape.
  Tensor view(std::same_as<ScalarType> auto dtype) const { return ViewOfBits(dtype); }
  Tensor view_as(const Tensor& other) const;
  Tensor reshape_as(const Tensor& other) const;
  // A view that repeats dimensions of size 1 and may add leading ones. -1 keeps a size.
  Tensor expand(SymIntArrayRef size) const;
  Tensor expand_as(const Tensor& other) const;
  // A view of the windows along a dimension, with their elements as a new last dimension.
  Tensor unfold(int64_t dimension, const SymInt& size, const SymInt& step) const;
  // A copy tiled that many times along each dimension.
  Tensor repeat(SymIntArrayRef repeats) const;

  // These write to the tensor, and so to every view of its storage.
  const Tensor& copy_(const Tensor& src) const;
  const Tensor& fill_(const Operand& value) const;
  const Tensor& zero_() const;
  const Tensor& uniform_(double from = 0, double to = 1) const;
  const Tensor& normal_(double mean = 0, double std = 1) const;
  const Tensor& bernoulli_(const Operand& p = 0.5) const;
  const Tensor& exponential_(double lambd = 1) const;
  // Integers in [from, to). With no end, up to the last integer that the dtype counts to.
  const Tensor& random_() const;
  const Tensor& random_(const SymInt& to) const;
  const Tensor& random_(const SymInt& from, const std::optional<SymInt>& to) const;
  const Tensor& add_(const Operand& other, const std::optional<Scalar>& alpha = {}) const;
  const Tensor& sub_(const Operand& other, const std::optional<Scalar>& alpha = {}) const;
  const Tensor& div_(const Operand& other,
                     std::optional<std::string_view> rounding_mode = {}) const;
  const Tensor& clamp_(const std::optional<Operand>& min,
                       const std::optional<Operand>& max = {}) const;
  const Tensor& clamp_min_(const Operand& min) const;
  const Tensor& clamp_max_(const Operand& max) const;
  const Tensor& masked_fill_(const Tensor& mask, const Operand& value) const;
  const Tensor& tril_(const SymInt& diagonal = 0) const;
  const Tensor& triu_(const SymInt& diagonal = 0) const;
  const Tensor& cumsum_(int64_t dim, std::optional<ScalarType> dtype = {}) const;
  const Tensor& cumprod_(int64_t dim, std::optional<ScalarType> dtype = {}) const;
  const Tensor& scatter_(int64_t dim, const Tensor& index, const Operand& src) const;
  const Tensor& scatter_add_(int64_t dim, const Tensor& index, const Tensor& src) const;
  const Tensor& index_put_(TensorList indices, const Operand& values,
                           bool accumulate = false) const;
  const Tensor& lerp_(const Tensor& end, const Operand& weight) const;
  const Tensor& addcmul_(const Tensor& tensor1, const Tensor& tensor2,
                         const Scalar& value = 1) const;
  const Tensor& addcdiv_(const Tensor& tensor1, const Tensor& tensor2,
                         const Scalar& value = 1) const;
  const Tensor& nan_to_num_(std::optional<double> nan = {}, std::optional<double> posinf = {},
                            std::optional<double> neginf = {}) const;
  const Tensor& scatter_reduce_(int64_t dim, const Tensor& index, const Tensor& src,
                                std::string_view reduce, bool include_self = true) const;
  const Tensor& index_add_(int64_t dim, const Tensor& index, const Tensor& source,
                           const std::optional<Scalar>& alpha = {}) const;
  const Tensor& index_copy_(int64_t dim, const Tensor& index, const Tensor& source) const;
  const Tensor& index_fill_(int64_t dim, const Tensor& index, const Operand& value) const;
  const Tensor& masked_scatter_(const Tensor& mask, const Tensor& source) const;
  const Tensor& operator+=(const Operand& other) { return add_(other); }
  const Tensor& operator-=(const Operand& other) { return sub_(other); }
  const Tensor& operator*=(const Operand& other) { return mul_(other); }
  const Tensor& operator/=(const Operand& other) { return div_(other); }
  const Tensor& operator%=(const Operand& other) { return remainder_(other); }
  const Tensor& operator&=(const Operand& other) { return bitwise_and_(other); }
  const Tensor& operator|=(const Operand& other) { return bitwise_or_(other); }
  const Tensor& operator^=(const Operand& other) { return bitwise_xor_(other); }
  const Tensor& operator<<=(const Operand& other) { return bitwise_left_shift_(other); }
  const Tensor& operator>>=(const Operand& other) { return bitwise_right_shift_(other); }

 private:
  friend struct lazy::Access;

  Tensor ViewOfBits(ScalarType dtype) const;
  void RequireDtype(const char* op, ScalarType dtype) const;
  void Release() noexcept;

  lazy::TensorImpl* impl_ = nullptr;
};

// Reads the tensor and prints its values, dtype and shape. A large one is abridged.
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace tenuto
#pragma GCC visibility pop
