#pragma once

#include <cstdint>
#include <iosfwd>
#include <utility>
#include <vector>

#include "tenuto/array_ref.h"
#include "tenuto/dtype.h"
#include "tenuto/scalar.h"
#include "tenuto/sym_int.h"

namespace tenuto {
namespace lazy {
class TensorImpl;
}  // namespace lazy

class Tensor;
using TensorList = ArrayRef<Tensor>;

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

  // These record size nodes, and run nothing.
  SymInt size(int64_t dim) const;
  SymInt numel() const;
  std::vector<SymInt> sym_sizes() const;

  // These run what a data-dependent size needs.
  std::vector<int64_t> sizes() const;
  std::vector<int64_t> strides() const;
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
  // pointer is good until the tensor's storage is changed or freed.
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

  // OPS

 private:
  friend struct lazy::Access;

  void RequireDtype(const char* op, ScalarType dtype) const;
  void Release() noexcept;

  lazy::TensorImpl* impl_ = nullptr;
};

// Reads the tensor and prints its values, dtype and shape. A large one is abridged.
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace tenuto
