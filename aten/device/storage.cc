#include "aten/device/storage.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "aten/device/memory.h"
#include "ir/dtype.h"
#include "lazy/eval/contents.h"
#include "lazy/eval/foreign_arrays.h"
#include "lazy/eval/materialize.h"
#include "lazy/ops/algebra/numbers.h"
#include "lazy/ops/support/common.h"
#include "lazy/tensor/access.h"
#include "tenuto/ops.h"

namespace tenuto::aten_device {
namespace {

// With this bit and not the next, an address is none that a processor accepts.
constexpr Address kMark = Address{1} << 62;
constexpr int kOffsetBits = 39;
constexpr int64_t kMaxBytes = (int64_t{1} << kOffsetBits) - 1;  // 512 GiB
constexpr size_t kMaxStorages = kMark >> kOffsetBits;           // 8 million

struct Contents {
  Tensor base;  // contiguous, and no view; undefined until the first use
  Integers shape;
  ScalarType dtype = kUInt8;
  int64_t bytes = 0;  // the last element of `base` may reach past them
  bool has_been_retyped = false;

  void Hold(Tensor value) {
    const lazy::TensorImpl& impl = lazy::Access::Impl(value);
    const bool is_its_own = impl.parent() == nullptr && impl.references() == 1;
    shape = ShapeOf(value);
    dtype = value.dtype();
    base = is_its_own ? std::move(value) : lazy::Copy(value);
  }
};

// The GraphLock guards it. A deque never moves its elements.
struct Table {
  std::deque<Contents> storages;
  std::vector<size_t> unused;
};

Table& TheTable() {
  static auto& table = *new Table;
  return table;
}

size_t NumberIn(Address address) { return (address ^ kMark) >> kOffsetBits; }
int64_t OffsetIn(Address address) { return static_cast<int64_t>(address & kMaxBytes); }

Contents& ContentsAt(Address address) {
  if (NumberIn(address) >= TheTable().storages.size())
    Fail("a tensor has no storage on the device");
  return TheTable().storages[NumberIn(address)];
}

Layout LayoutInStorage(const Strided& tensor) {
  Layout layout(tensor);
  const int64_t unit = ir::ByteSize(tensor.element.dtype), skipped = OffsetIn(tensor.storage);
  if (skipped % unit != 0) Fail("a slice of a storage starts within an element");
  layout.offset += skipped / unit;
  return layout;
}

// Makes `base` a tensor of this dtype, with the same bytes.
void HoldAs(Contents& contents, ScalarType dtype) {
  const int64_t unit = ir::ByteSize(dtype), padding = (unit - (contents.bytes % unit)) % unit;
  if (!contents.base.defined()) {
    if (contents.dtype != dtype) contents.shape = {(contents.bytes + padding) / unit};
    contents.Hold(zeros(contents.shape, dtype));
  } else if (contents.dtype != dtype) {
    Tensor raw = contents.base;
    if (padding != 0 || contents.bytes % ir::ByteSize(contents.dtype) != 0) {
      raw = narrow(lazy::Reinterpreted(raw, kUInt8), 0, 0, contents.bytes);
      raw = constant_pad_nd(raw, {0, padding});
    }
    contents.Hold(lazy::Reinterpreted(raw, dtype));
    contents.has_been_retyped = true;
  }
}

// Kernels decode bools and float16 as they load them, which would change the bytes that another
// dtype has left in the storage. These dtypes move the same bits untouched.
ScalarType CarrierOf(ScalarType dtype) {
  if (dtype == kBool) return kUInt8;
  return dtype == kFloat16 ? kInt16 : dtype;
}

// Applies, and so also undoes, the changes of sign that PyTorch has put off.
Tensor WithSigns(Tensor value, const Strided& tensor) {
  if (tensor.is_negated) value = neg(value);
  return tensor.is_conjugated ? Conjugated(value) : value;
}

bool FillsStorage(const Layout& layout, const Order& order, ScalarType dtype, int64_t bytes) {
  return layout.offset == 0 && layout.numel() * ir::ByteSize(dtype) == bytes &&
         (order.empty() ||
          IsContiguous(Permuted(layout.sizes, order), Permuted(layout.strides, order)));
}

Tensor InOrder(Tensor value, const Order& order) {
  return order.empty() ? std::move(value) : permute(value, IntegerSpan(order));
}

}  // namespace

Address Allocate(int64_t bytes) {
  const lazy::GraphLock lock;
  Table& table = TheTable();
  if (bytes > kMaxBytes || bytes < 0) {
    throw OutOfMemoryError("empty: a storage on the device holds less than 512 GiB");
  }
  if (table.unused.empty()) {
    if (table.storages.size() == kMaxStorages) {
      throw OutOfMemoryError("empty: the device holds at most 8 million storages");
    }
    table.unused.push_back(table.storages.size());
    table.storages.emplace_back();
  }
  const size_t number = table.unused.back();
  table.unused.pop_back();
  table.storages[number] = {.shape = {bytes}, .bytes = bytes};
  return kMark | (number << kOffsetBits);
}

void Free(Address storage) noexcept {
  const lazy::GraphLock lock;
  TheTable().storages[NumberIn(storage)].base = Tensor();
  TheTable().unused.push_back(NumberIn(storage));
}

void Reserve(const Strided& tensor) {
  TENUTO_QUERY("empty");
  Contents& contents = ContentsAt(tensor.storage);
  const Layout layout(tensor);
  const Order order = MemoryOrder(layout.sizes, layout.strides);
  if (!FillsStorage(layout, order, tensor.element.dtype, contents.bytes)) return;
  contents.shape = Permuted(layout.sizes, order);
  contents.dtype = tensor.element.dtype;
}

Integers ShapeOf(const Tensor& value) {
  Integers shape(value.dim());
  for (int64_t dim = 0; dim < std::ssize(shape); ++dim) shape[dim] = EvaluateSize(value, dim);
  return shape;
}

Address NewStorage(Tensor value, const Order& order) {
  Contents held;
  held.Hold(InOrder(std::move(value), order));
  held.bytes = ir::ByteSize(held.dtype);
  for (const int64_t size : held.shape) held.bytes *= size;
  const Address storage = Allocate(held.bytes);
  ContentsAt(storage) = std::move(held);
  return storage;
}

Tensor Read(const Strided& tensor) {
  Contents& contents = ContentsAt(tensor.storage);
  HoldAs(contents, tensor.element.dtype);
  return WithSigns(ViewOf(contents.base, contents.shape, LayoutInStorage(tensor)), tensor);
}

void Write(const Strided& target, Tensor value) {
  Contents& contents = ContentsAt(target.storage);
  Layout layout = LayoutInStorage(target);
  value = WithSigns(std::move(value), target);
  for (int64_t dim = 0; dim < std::ssize(layout.sizes); ++dim) {
    if (layout.strides[dim] != 0 || layout.sizes[dim] <= 1) continue;
    layout.sizes[dim] = 1;
    value = narrow(value, dim, 0, 1);
  }
  ScalarType dtype = target.element.dtype;
  if (const Order order = MemoryOrder(layout.sizes, layout.strides);
      FillsStorage(layout, order, dtype, contents.bytes)) {
    value = InOrder(std::move(value), order);
    // A write tells Tenuto that the tensor is a loop's state, which is worth storing.
    if (contents.base.defined() && contents.dtype == dtype && contents.shape == ShapeOf(value)) {
      contents.base.copy_(value);
    } else {
      contents.Hold(std::move(value));
    }
    contents.has_been_retyped = false;
    return;
  }
  const bool has_other_bytes =
      contents.base.defined() && (contents.has_been_retyped || contents.dtype != dtype);
  if (has_other_bytes && CarrierOf(dtype) != dtype) {
    dtype = CarrierOf(dtype);
    value = reshape(lazy::Reinterpreted(lazy::Copy(value), dtype), layout.sizes);
  }
  HoldAs(contents, dtype);
  ViewOf(contents.base, contents.shape, layout).copy_(value);
}

void CopyBytes(Address target, Address source, int64_t bytes) {
  if (bytes == 0) return;
  TENUTO_OP("copy_");
  const ScalarType held = ContentsAt(source).dtype;
  const bool is_aligned = (bytes | OffsetIn(source) | OffsetIn(target)) % ir::ByteSize(held) == 0;
  const ScalarType dtype = is_aligned ? CarrierOf(held) : kUInt8;
  const int64_t count = bytes / ir::ByteSize(dtype), step = 1;
  const auto flat = [&](Address storage) {
    return Strided{storage, 0, {&count, 1}, {&step, 1}, {dtype}};
  };
  Write(flat(target), Read(flat(source)));
}

std::shared_ptr<const std::byte> Download(Address storage, int64_t first, int64_t count) {
  TENUTO_QUERY("copy_");
  Contents& contents = ContentsAt(storage);
  HoldAs(contents, contents.dtype);
  const lazy::NodeRef value(lazy::Access::Impl(contents.base).value());
  lazy::Materialize(value);
  return lazy::ReadBytes(value->buffer, OffsetIn(storage) + first, count);
}

}  // namespace tenuto::aten_device
