// The DLPack protocol, both ways.

#include "python/bindings/dlpack.h"

#include <dlpack/dlpack.h>
#include <nanobind/nanobind.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ir/dtype.h"
#include "lazy/tensor/placement.h"
#include "python/bindings/binder.h"
#include "runtime/cuda/cuda_device.h"

namespace tenuto::python {
namespace {

using IntPair = std::tuple<int, int>;

// The protocol's numbers for streams that are no handle.
constexpr int64_t kNoOrdering = -1, kLegacyStream = 1, kPerThreadStream = 2;

template <typename Managed>
constexpr bool kIsVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
template <typename Managed>
constexpr const char* kName = kIsVersioned<Managed> ? "dltensor_versioned" : "dltensor";
// A consumer renames the capsule when it takes over the array.
template <typename Managed>
constexpr const char* kUsedName =
    kIsVersioned<Managed> ? "used_dltensor_versioned" : "used_dltensor";

DLDataTypeCode TypeCode(ScalarType dtype) {
  constexpr DLDataTypeCode kByKind[] = {kDLBool, kDLUInt, kDLInt, kDLFloat};
  return dtype == kBFloat16 ? kDLBfloat : kByKind[static_cast<int>(ir::Info(dtype).kind)];
}

// For messages, by DLDataTypeCode and by DLDeviceType.
constexpr const char* kTypeNames[] = {"int",    "uint",    "float", "handle",
                                      "bfloat", "complex", "bool"};
constexpr std::pair<int, const char*> kDeviceNames[] = {
    {kDLCUDAManaged, "CUDA managed memory"},
    {kDLOpenCL, "OpenCL"},
    {kDLVulkan, "Vulkan"},
    {kDLMetal, "Metal"},
    {kDLROCM, "ROCm"},
    {kDLOneAPI, "oneAPI"},
};

[[noreturn]] void Refuse(const std::string& message) { throw nb::buffer_error(message.c_str()); }

DLDataType ToDlpack(ScalarType dtype) {
  return {static_cast<uint8_t>(TypeCode(dtype)), static_cast<uint8_t>(8 * ir::ByteSize(dtype)), 1};
}

ScalarType ToDtype(DLDataType type) {
  for (const ScalarType dtype : ir::kAllDTypes) {
    if (type.code == TypeCode(dtype) && type.bits == 8 * ir::ByteSize(dtype) && type.lanes == 1)
      return dtype;
  }
  std::string name =
      type.code < std::size(kTypeNames)
          ? absl::StrCat(kTypeNames[type.code], type.bits)
          : absl::StrCat("with DLPack code ", type.code, " and ", type.bits, " bits");
  if (type.lanes != 1) absl::StrAppend(&name, " x ", type.lanes);
  nb::raise_type_error("from_dlpack: the dtype %s is not supported", name.c_str());
}

IntPair ToDlpack(Device device) { return {device.is_cuda() ? kDLCUDA : kDLCPU, device.index()}; }

Device ToDevice(const char* op, IntPair pair) {
  const auto [device, index] = pair;
  if (device == kDLCPU || device == kDLCUDAHost) return kCPU;
  if (device == kDLCUDA) return {kCUDA, index};
  std::string name = absl::StrCat("DLPack device type ", device);
  for (const auto& [type, known] : kDeviceNames) {
    if (type == device) name = known;
  }
  Refuse(absl::StrCat(op, ": the array is on ", name, ", but only the CPU and CUDA are supported"));
}

lazy::ForeignArray Describe(const DLTensor& source) {
  const Device device =
      ToDevice("from_dlpack", {source.device.device_type, source.device.device_id});
  lazy::ForeignArray array = {.first = static_cast<std::byte*>(source.data) + source.byte_offset,
                              .dtype = ToDtype(source.dtype),
                              .sizes = {source.shape, source.shape + source.ndim},
                              .device = device};
  if (source.strides != nullptr) {
    array.strides.assign(source.strides, source.strides + source.ndim);
  } else {
    array.strides = ContiguousStrides(array.sizes);
  }
  return array;
}

template <typename Managed>
void Delete(void* pointer) {
  auto* managed = static_cast<Managed*>(pointer);
  if (managed->deleter != nullptr) managed->deleter(managed);
}

template <typename Managed>
Managed* Peek(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, kName<Managed>) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, kName<Managed>));
}

template <typename Managed>
Tensor Consume(nb::handle capsule, Managed* managed, bool is_read_only) {
  lazy::ForeignArray array = Describe(managed->dl_tensor);
  array.is_read_only = is_read_only;
  PyCapsule_SetName(capsule.ptr(), kUsedName<Managed>);
  array.owner = DeferredOwner(managed, Delete<Managed>);
  return WithoutGil([&] { return lazy::FromForeign(std::move(array)); });
}

nb::object AskForCapsule(nb::handle source) {
  if (!nb::hasattr(source, "__dlpack__")) {
    nb::raise_type_error("from_dlpack: %s has no __dlpack__", nb::inst_name(source).c_str());
  }
  // DLPack cannot say that PyTorch has yet to negate the values.
  if (nb::hasattr(source, "is_neg") && nb::cast<bool>(source.attr("is_neg")())) {
    Refuse("from_dlpack: the tensor is a negated view; call its resolve_neg() first");
  }
  nb::dict options;
  if (nb::hasattr(source, "__dlpack_device__")) {
    const int type = nb::cast<int>(nb::int_(source.attr("__dlpack_device__")()[0]));
    // The producer then has our stream wait for its own work on the array.
    if (ToDevice("from_dlpack", {type, 0}).is_cuda()) options["stream"] = kLegacyStream;
  }
  try {
    return source.attr("__dlpack__")("max_version"_a = IntPair(DLPACK_MAJOR_VERSION, 0), **options);
  } catch (const nb::python_error& error) {
    // This is how the protocol tells a producer that is older than version 1.
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return source.attr("__dlpack__")(**options);
}

template <typename Managed>
nb::object NewCapsule(lazy::ForeignArray array, uint64_t flags) {
  struct Loan {
    lazy::ForeignArray array;
    Managed managed;
  };
  const bool is_empty = std::ranges::count(array.sizes, 0) > 0;
  // The sizes and the strides stay where they are when the array moves.
  const DLTensor described = {
      .data = is_empty ? nullptr : array.first,
      .device = {array.device.is_cuda() ? kDLCUDA : kDLCPU, array.device.index()},
      .ndim = static_cast<int32_t>(array.sizes.size()),
      .dtype = ToDlpack(array.dtype),
      .shape = array.sizes.data(),
      .strides = array.strides.data()};
  auto loan = std::make_unique<Loan>(std::move(array), Managed{.dl_tensor = described});
  Managed& managed = loan->managed;
  managed.manager_ctx = loan.get();
  managed.deleter = [](Managed* self) { delete static_cast<Loan*>(self->manager_ctx); };
  if constexpr (kIsVersioned<Managed>) {
    managed.version = {DLPACK_MAJOR_VERSION, 0};
    managed.flags = flags;
  }
  PyObject* capsule = PyCapsule_New(&managed, kName<Managed>, [](PyObject* self) {
    if (Managed* unused = Peek<Managed>(self)) Delete<Managed>(unused);
  });
  if (capsule == nullptr) nb::raise_python_error();
  std::ignore = loan.release();
  return nb::steal(capsule);
}

Device MemoryDevice(In self) {
  return WithoutGil([&] { return lazy::MemoryDeviceOf(self); });
}

nb::object Lend(In self, std::optional<int64_t> stream, std::optional<IntPair> max_version,
                std::optional<IntPair> wanted, std::optional<bool> copy) {
  const Device home = MemoryDevice(self), device = wanted ? ToDevice("__dlpack__", *wanted) : home;
  if (device.is_cuda() && device.index() >= cuda::device_count()) {
    Refuse(absl::StrCat("__dlpack__: there is no GPU ", device.index()));
  }
  if (stream && !device.is_cuda()) Refuse("__dlpack__: a tensor on the CPU has no stream");
  if (stream == 0 || stream.value_or(0) < kNoOrdering) {
    Refuse(absl::StrCat("__dlpack__: ", *stream, " is no stream; the default one is 1"));
  }
  const bool is_copy = copy.value_or(device != home);
  if (device != home && !is_copy) Refuse("__dlpack__: another device needs a copy");
  lazy::ForeignArray array = WithoutGil([&] {
    lazy::ForeignArray shared = lazy::ToForeign(is_copy ? self.clone() : self, device);
    // The two default streams follow ours by themselves.
    if (stream > kPerThreadStream) runtime::cuda::OrderStreams(lazy::Opened(device), 0, *stream);
    return shared;
  });
  if (!max_version || std::get<0>(*max_version) < 1) return ToCapsule(std::move(array));
  const uint64_t flags = (array.is_read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0) |
                         (is_copy ? DLPACK_FLAG_BITMASK_IS_COPIED : 0);
  return NewCapsule<DLManagedTensorVersioned>(std::move(array), flags);
}

nb::object ToNumPy(In self) {
  if (self.dtype() == kBFloat16) throw nb::type_error("numpy: NumPy has no bfloat16");
  const auto from_dlpack = nb::module_::import_("numpy").attr("from_dlpack");
  if (!MemoryDevice(self).is_cuda()) return from_dlpack(nb::find(self));
  // The storage moves to the host for as long as the array lives.
  const std::shared_ptr<void> loan = WithoutGil([&] { return lazy::ToForeign(self).owner; });
  return from_dlpack(nb::find(self));
}

nb::object ToArray(In self, nb::handle dtype, std::optional<bool> copy) {
  return nb::module_::import_("numpy").attr("asarray")(ToNumPy(self), dtype, "copy"_a = copy);
}

}  // namespace

std::vector<int64_t> ContiguousStrides(const std::vector<int64_t>& sizes) {
  std::vector<int64_t> strides(sizes.size(), 1);
  for (size_t dim = sizes.size(); dim > 1; --dim) {
    strides[dim - 2] = strides[dim - 1] * std::max<int64_t>(sizes[dim - 1], 1);
  }
  return strides;
}

Tensor FromDlpack(nb::handle source) {
  if (const Tensor* tensor = AsTensor(source)) return *tensor;
  const nb::object capsule =
      PyCapsule_CheckExact(source.ptr()) ? nb::borrow(source) : AskForCapsule(source);
  if (auto* managed = Peek<DLManagedTensor>(capsule.ptr())) return Consume(capsule, managed, false);
  auto* managed = Peek<DLManagedTensorVersioned>(capsule.ptr());
  if (managed == nullptr) Refuse("from_dlpack: expected a DLPack capsule that has not been used");
  if (managed->version.major != DLPACK_MAJOR_VERSION) {
    Refuse(absl::StrCat("from_dlpack: DLPack ", managed->version.major, " is not supported"));
  }
  return Consume(capsule, managed, (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0);
}

nb::object ToCapsule(lazy::ForeignArray array) {
  if (array.is_read_only) Refuse("__dlpack__: a read-only tensor needs max_version=(1, 0)");
  return NewCapsule<DLManagedTensor>(std::move(array), 0);
}

void BindDlpack(Binder& bind) {
  bind.module().def(
      "from_dlpack", FromDlpack, "ext_tensor"_a,
      "A tensor over the memory of a NumPy array, a PyTorch tensor or the like, with no copy.\n\n"
      "An op sees that memory as it is at the call, so an op that reads it runs at once.\n"
      "tensor(source) takes a copy, whose ops fuse.");
  bind.Publish("from_dlpack");
  bind.tensor()
      .def("__dlpack__", Lend, kKeywordsOnly, Optional("stream"), Optional("max_version"),
           Optional("dl_device"), Optional("copy"))
      .def("__dlpack_device__", [](In self) { return ToDlpack(MemoryDevice(self)); })
      .def("numpy", ToNumPy, nb::sig("def numpy(self) -> Any"),
           "Computes the tensor and gives a NumPy array that shares its memory.")
      .def("__array__", ToArray, Optional("dtype"), Optional("copy"),
           nb::sig("def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any"));
}

}  // namespace tenuto::python
