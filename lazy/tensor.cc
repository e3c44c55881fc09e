// The members of Tensor that are not ops.

#include "tenuto/tensor.h"

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lazy/eval/contents.h"
#include "lazy/eval/materialize.h"
#include "lazy/tensor/access.h"
#include "lazy/tensor/graph_lock.h"
#include "lazy/tensor/layout.h"
#include "lazy/tensor/op_scope.h"
#include "lazy/tensor/open_views.h"
#include "lazy/tensor/record.h"
#include "lazy/tensor/shared_memory.h"
#include "runtime/devices.h"

namespace tenuto {
namespace {

using lazy::Access;

IntArray Constants(const ir::Dims& dims) {
  IntArray values;
  values.reserve(dims.size());
  for (const ir::Expr& size : dims) values.push_back(size.constant());
  return values;
}

[[noreturn]] void FailUndefined(std::string_view member) {
  const std::string_view op =
      lazy::OpScope::IsActive() ? lazy::OpScope::Current().short_name() : member;
  throw Error(absl::StrCat(op, ": a tensor is undefined"));
}

int32_t ExistingDim(const Tensor& tensor, int64_t dim) {
  if (tensor.dim() == 0) lazy::Fail<IndexError>("the tensor has no dimensions");
  return lazy::WrapDim(dim, tensor.dim());
}

}  // namespace

Tensor::Tensor(const Tensor& other) : impl_(other.impl_) {
  if (impl_ == nullptr) return;
  const lazy::GraphLock lock;
  impl_->Retain();
}

Tensor& Tensor::operator=(Tensor other) & noexcept {
  std::swap(impl_, other.impl_);
  if (impl_ == nullptr || other.impl_ == nullptr || lazy::OpScope::IsActive()) return *this;
  const lazy::GraphLock lock;
  lazy::TensorImpl &now = impl_->base(), &before = other.impl_->base();
  if (&now == &before) return *this;
  const lazy::NodeRef replaced(before.value());
  other = {};
  // Only pending work can be holding a value that has lost its last handle.
  if (replaced->owners == 0 && replaced->references > 1) now.value()->is_state = true;
  return *this;
}

void Tensor::Release() noexcept {
  const lazy::GraphLock lock;
  impl_->Release();
}

ScalarType Tensor::scalar_type() const {
  if (impl_ == nullptr) FailUndefined("dtype");
  return impl_->dtype();
}

int64_t Tensor::dim() const {
  if (impl_ == nullptr) FailUndefined("dim");
  return impl_->rank();
}

bool Tensor::is_floating_point() const { return ir::IsFloat(scalar_type()); }

int64_t Tensor::element_size() const { return ir::ByteSize(scalar_type()); }

SymInt Tensor::size(int64_t dim) const {
  TENUTO_QUERY("size");
  return Access::Wrap(lazy::NewSizeOf(Access::Impl(*this).value(), ExistingDim(*this, dim)));
}

SymInt Tensor::numel() const {
  TENUTO_QUERY("numel");
  if (dim() == 0) return lazy::ConstantSize(1);
  SymInt product = size(0);
  for (int64_t d = 1; d < dim(); ++d) product *= size(d);
  return product;
}

std::vector<SymInt> Tensor::sym_sizes() const {
  TENUTO_QUERY("sym_sizes");
  std::vector<SymInt> result;
  result.reserve(dim());
  for (int64_t d = 0; d < dim(); ++d) result.push_back(size(d));
  return result;
}

IntArray Tensor::sizes() const {
  TENUTO_QUERY("sizes");
  const lazy::NodeRef value(Access::Impl(*this).value());
  ResolveShape(value);
  return Constants(value->type.dims);
}

IntArray Tensor::strides() const {
  TENUTO_QUERY("strides");
  return Constants(ResolvedLayout(Access::Impl(*this)).strides);
}

int64_t Tensor::stride(int64_t dim) const {
  TENUTO_QUERY("stride");
  return strides()[ExistingDim(*this, dim)];
}

int64_t Tensor::storage_offset() const {
  TENUTO_QUERY("storage_offset");
  return ResolvedLayout(Access::Impl(*this)).offset.constant();
}

bool Tensor::is_contiguous() const {
  TENUTO_QUERY("is_contiguous");
  lazy::TensorImpl& impl = Access::Impl(*this);
  return impl.is_plainly_contiguous() || ResolvedLayout(impl).is_contiguous();
}

bool Tensor::is_alias_of(const Tensor& other) const {
  TENUTO_QUERY("is_alias_of");
  lazy::TensorImpl &first = Access::Impl(*this), &second = Access::Impl(other);
  if (&first.base() != &second.base()) return false;
  CloseViewsUpTo(first);
  CloseViewsUpTo(second);
  return &first.base() == &second.base();
}

Scalar Tensor::item() const {
  TENUTO_QUERY("item");
  const auto require_one = [](const ir::Expr& count) {
    if (count.is_constant() && count != 1) {
      lazy::Fail("a tensor with ", count, " elements cannot be converted to a scalar");
    }
  };
  lazy::TensorImpl& impl = Access::Impl(*this);
  require_one(impl.value()->type.numel());
  const lazy::Contents contents = ReadContents(impl);
  require_one(symint::Product(contents.layout.dims));
  const ir::Bits bits = ir::LoadElement(contents.first, 0, impl.dtype());
  if (impl.dtype() == kBool) return bits != 0;
  if (ir::IsFloat(impl.dtype())) return ir::ToDouble(bits, impl.dtype());
  return ir::ToInt(bits, impl.dtype());
}

const void* Tensor::const_data_ptr() const {
  TENUTO_QUERY("const_data_ptr");
  return ReadLastingContents(Access::Impl(*this));
}

void* Tensor::data_ptr() const {
  TENUTO_QUERY("data_ptr");
  Share(Access::Impl(*this), runtime::Host(), /*for_good=*/true);
  return const_cast<void*>(const_data_ptr());
}

void Tensor::RequireDtype(const char* op, ScalarType dtype) const {
  if (scalar_type() == dtype) return;
  throw Error(absl::StrCat(op, ": asked for ", ir::Name(dtype), ", but the tensor is ",
                           ir::Name(scalar_type())));
}

}  // namespace tenuto
