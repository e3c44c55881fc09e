// The private interface for PyTorch. The torch.compile backend records a graph once, and then
// replays it on the memory of PyTorch's tensors: see lazy/eval/function.h.

#include <nanobind/nanobind.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "lazy/debug/counters.h"
#include "lazy/eval/foreign_arrays.h"
#include "lazy/eval/function.h"
#include "lazy/ops/support/value_checks.h"
#include "lazy/tensor/placement.h"
#include "lazy/tensor/record.h"
#include "python/bindings/binder.h"
#include "python/bindings/dlpack.h"
#include "runtime/buffer.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/devices.h"

namespace tenuto::python {
namespace {

using runtime::BufferPtr;
using Order = std::vector<int64_t>;

// What shows, for next to nothing, that a weight has changed after all: PyTorch's count of the
// writes to it, and a few of its bytes for the writes that go uncounted, as through `.data`.
struct Fingerprint {
  Fingerprint() = default;
  Fingerprint(nb::handle tensor, const void* data, int64_t bytes) {
    static PyObject* const kVersion = PyUnicode_InternFromString("_version");
    version = nb::cast<int64_t>(tensor.attr(kVersion));
    const int64_t room = bytes - int64_t{sizeof(uint64_t)};
    for (int64_t i = 0; i < kSamples && room >= 0; ++i) {
      std::memcpy(&samples[i], static_cast<const std::byte*>(data) + (room * i / (kSamples - 1)),
                  sizeof(uint64_t));
    }
  }
  bool operator==(const Fingerprint&) const = default;

  static constexpr int64_t kSamples = 8;
  int64_t version = 0;
  std::array<uint64_t, kSamples> samples = {};
};

// The buffers of frozen weights, which hold their packed copies, by PyTorch tensor. An entry goes
// when its tensor does. The GIL guards the table.
class FrozenBuffers {
 public:
  static FrozenBuffers& Get() {
    static auto& table = *new FrozenBuffers;
    return table;
  }

  BufferPtr Find(nb::handle tensor, void* data, int64_t bytes) {
    PyObject* key = tensor.ptr();
    auto found = entries_.find(key);
    if (found == entries_.end()) {
      nb::weakref watch(tensor, nb::cpp_function([this, key](nb::handle) { entries_.erase(key); }));
      // PyTorch counts no write to a tensor made in inference mode, so none could be noticed.
      const bool is_counted = !nb::cast<bool>(tensor.attr("is_inference")());
      found = entries_.try_emplace(key, std::move(watch), is_counted).first;
    }
    if (!found->second.is_counted) return runtime::Borrow(data, bytes);
    BufferPtr& buffer = found->second.buffer;
    const Fingerprint now(tensor, data, bytes);
    const bool has_changed = std::exchange(found->second.fingerprint, now) != now;
    if (has_changed || buffer == nullptr || buffer->HostView() != data || buffer->size() != bytes) {
      buffer = runtime::Borrow(data, bytes, nullptr, /*is_fixed=*/true);
    }
    return buffer;
  }

  void Forget(nb::handle tensor) { entries_.erase(tensor.ptr()); }

 private:
  struct Entry {
    nb::weakref watch;
    bool is_counted;
    Fingerprint fingerprint;
    BufferPtr buffer;
  };

  absl::flat_hash_map<PyObject*, Entry> entries_;
};

void* DataPointer(nb::handle tensor, int64_t bytes) {
  static PyObject* const kName = PyUnicode_InternFromString("data_ptr");
  const nb::object address = nb::steal(PyObject_CallMethodObjArgs(tensor.ptr(), kName, nullptr));
  void* data = address.is_valid() ? PyLong_AsVoidPtr(address.ptr()) : nullptr;
  if (data != nullptr) return data;
  if (PyErr_Occurred() != nullptr) nb::raise_python_error();
  if (bytes > 0) throw nb::value_error("Function: a tensor has no memory");
  // PyTorch gives an empty tensor no address, but a buffer has one.
  alignas(64) static std::byte nothing;
  return &nothing;
}

std::shared_ptr<void> KeepAlive(nb::handle object) {
  return DeferredOwner(object.inc_ref().ptr(),
                       [](void* kept) { Py_DECREF(static_cast<PyObject*>(kept)); });
}

bool IsPermutation(const Order& order, int64_t rank) {
  Order identity(rank);
  std::iota(identity.begin(), identity.end(), 0);
  return std::ranges::is_permutation(order, identity);
}

// One input may be a view of another, and would then be read after it has been overwritten.
void KeepOverlappedInputs(std::vector<lazy::Function::Input>& inputs) {
  if (std::ranges::none_of(inputs, &lazy::Function::Input::may_overwrite)) return;
  std::vector<lazy::Function::Input*> sorted;
  for (lazy::Function::Input& input : inputs) {
    if (input.buffer->size() > 0) sorted.push_back(&input);
  }
  // The host and the GPUs share one space of addresses.
  const auto start_of = [](const auto* input) {
    return static_cast<uintptr_t>(input->buffer->address());
  };
  const auto end_of = [&](const auto* input) { return start_of(input) + input->buffer->size(); };
  std::ranges::sort(sorted, {}, start_of);
  lazy::Function::Input* furthest = nullptr;
  for (lazy::Function::Input* input : sorted) {
    if (furthest != nullptr && start_of(input) < end_of(furthest)) {
      furthest->may_overwrite = input->may_overwrite = false;
    }
    if (furthest == nullptr || end_of(input) > end_of(furthest)) furthest = input;
  }
}

// How a function runs on PyTorch's CUDA tensors.
struct GpuCaller {
  Device device;
  std::vector<bool> on_host;  // for each input, such as a number or indices that stay on the CPU
  nb::object allocate;        // gives a tensor of that many bytes
  bool is_deterministic, allows_tf32;
};

// The tensor behind some memory, which the Block's owner points to.
struct Lent {
  PyObject* tensor;
  std::shared_ptr<void> keep_alive;
};

runtime::Device::Block Allocate(const GpuCaller& caller, int64_t bytes) {
  const nb::gil_scoped_acquire gil;  // Tenuto holds none of its locks while it allocates
  const nb::object tensor = caller.allocate(bytes);
  return {runtime::HostAddress(DataPointer(tensor, bytes)), bytes,
          std::make_shared<Lent>(tensor.ptr(), KeepAlive(tensor))};
}

class Function {
 public:
  Function(const std::vector<SymInt>& parameters, TensorList placeholders, TensorList outputs,
           std::vector<Order> output_orders, std::vector<bool> overwritable,
           std::vector<bool> frozen)
      : function_(parameters, placeholders, outputs),
        parameter_count_(parameters.size()),
        output_orders_(std::move(output_orders)),
        overwritable_(std::move(overwritable)),
        frozen_(std::move(frozen)) {
    if (overwritable_.size() != placeholders.size() || frozen_.size() != placeholders.size()) {
      throw nb::value_error("Function: overwritable and frozen need a flag for each placeholder");
    }
    if (!std::ranges::equal(output_orders_, outputs, IsPermutation, {}, &Tensor::dim)) {
      throw nb::value_error("Function: each output needs a permutation of its dimensions");
    }
  }

  nb::list Call(const std::vector<int64_t>& parameters, const nb::sequence& sequence) const {
    const nb::tuple tensors = Checked(parameters, sequence);
    std::vector<lazy::Function::Input> inputs;
    inputs.reserve(tensors.size());
    for (const nb::handle tensor : tensors) {
      const size_t i = inputs.size();
      inputs.push_back({Borrow(i, tensor, function_.InputBytes(i, parameters)), overwritable_[i]});
    }
    KeepOverlappedInputs(inputs);
    std::vector<lazy::Function::Output> outputs =
        WithoutGil([&] { return function_.Run(parameters, inputs); });
    nb::list capsules;
    for (size_t i = 0; i < outputs.size(); ++i) {
      BufferPtr& buffer = outputs[i].buffer;
      if (!buffer->device().is_host()) buffer = CopyOf(runtime::Host(), *buffer);
      lazy::ForeignArray array = Permuted(outputs[i], output_orders_[i]);
      if (outputs[i].buffer->is_borrowed()) {
        const auto input =
            std::ranges::find(inputs, outputs[i].buffer, &lazy::Function::Input::buffer);
        array.owner = KeepAlive(tensors[input - inputs.begin()]);
      }
      capsules.append(ToCapsule(std::move(array)));
    }
    return capsules;
  }

  nb::list CallOnGpu(const std::vector<int64_t>& parameters, const nb::sequence& sequence,
                     const GpuCaller& caller, runtime::cuda::StreamHandle stream) const {
    const nb::tuple tensors = Checked(parameters, sequence);
    runtime::Device& gpu = lazy::Opened(caller.device);
    std::vector<lazy::Function::Input> inputs;
    inputs.reserve(tensors.size());
    for (const nb::handle tensor : tensors) {
      const size_t i = inputs.size();
      const int64_t bytes = function_.InputBytes(i, parameters);
      const runtime::Buffer::Loan memory = {runtime::HostAddress(DataPointer(tensor, bytes)),
                                            bytes};
      inputs.push_back(
          {std::make_shared<runtime::Buffer>(caller.on_host.at(i) ? runtime::Host() : gpu, memory),
           overwritable_[i]});
    }
    KeepOverlappedInputs(inputs);
    const std::vector<lazy::Function::Output> outputs = WithoutGil([&] {
      const runtime::cuda::Caller scope({stream,
                                         [&](int64_t bytes) { return Allocate(caller, bytes); },
                                         caller.is_deterministic, caller.allows_tf32});
      return function_.Run(parameters, inputs, gpu, /*may_report_late=*/true);
    });
    nb::list results;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const BufferPtr& buffer = outputs[i].buffer;
      const auto input = std::ranges::find(inputs, buffer, &lazy::Function::Input::buffer);
      const nb::handle memory = input != inputs.end()
                                    ? tensors[input - inputs.begin()].ptr()
                                    : static_cast<Lent*>(buffer->owner().get())->tensor;
      const lazy::ForeignArray array = Permuted(outputs[i], output_orders_[i]);
      results.append(nb::make_tuple(memory, array.sizes, array.strides));
    }
    return results;
  }

 private:
  // The tuple keeps the tensors alive while the GIL is released.
  nb::tuple Checked(const std::vector<int64_t>& parameters, const nb::sequence& sequence) const {
    nb::tuple tensors(sequence);
    if (parameters.size() != parameter_count_ || tensors.size() != frozen_.size()) {
      nb::raise_type_error("Function: expected %zu parameters and %zu tensors, not %zu and %zu",
                           parameter_count_, frozen_.size(), parameters.size(), tensors.size());
    }
    return tensors;
  }

  BufferPtr Borrow(size_t i, nb::handle tensor, int64_t bytes) const {
    void* data = DataPointer(tensor, bytes);
    if (overwritable_[i]) {
      FrozenBuffers::Get().Forget(tensor);
    } else if (frozen_[i]) {
      return FrozenBuffers::Get().Find(tensor, data, bytes);
    }
    return runtime::Borrow(data, bytes);
  }

  static lazy::ForeignArray Permuted(const lazy::Function::Output& output, const Order& order) {
    lazy::ForeignArray array = {.first = runtime::HostPointer(output.buffer->PrepareWrite()),
                                .dtype = output.dtype,
                                .sizes = output.sizes,
                                .strides = output.sizes,
                                .owner = output.buffer};
    const std::vector<int64_t> strides = ContiguousStrides(output.sizes);
    for (size_t dim = 0; dim < order.size(); ++dim) {
      array.sizes[dim] = output.sizes[order[dim]];
      array.strides[dim] = strides[order[dim]];
    }
    return array;
  }

  lazy::Function function_;
  size_t parameter_count_;
  std::vector<Order> output_orders_;
  std::vector<bool> overwritable_, frozen_;
};

SymInt SizeFromTensor(In value) {
  TENUTO_OP("item");
  if (value.is_floating_point()) lazy::Fail("a size cannot be ", ir::Name(value.dtype()));
  return lazy::SizeFromTensor(value.reshape({}).to(kInt64), /*may_be_negative=*/true);
}

Tensor ScalarTensor(Number value, ScalarType dtype) {
  TENUTO_OP("scalar_tensor");
  return lazy::ScalarTensor(value, dtype);
}

Tensor RequireAll(std::string_view op, In tensor, In holds, std::string_view cause) {
  const lazy::OpScope scope(ir::OpKind::Intern(absl::StrCat("aten::", op)));
  return lazy::RequireAll(tensor, holds, cause);
}

}  // namespace

void BindTracing(Binder& bind) {
  const nb::call_guard<ReleaseGil> released;
  bind.module()
      .def("parameter", lazy::NewParameter, "may_be_negative"_a, released)
      .def("placeholder", lazy::NewPlaceholder, "sizes"_a, "dtype"_a, released)
      .def("size_from_tensor", SizeFromTensor, "tensor"_a, released)
      .def("scalar_tensor", ScalarTensor, "value"_a, "dtype"_a, released)
      .def("require_all", RequireAll, "op"_a, "tensor"_a, "holds"_a, "cause"_a, released)
      .def(
          "forget_frozen", [](nb::handle tensor) { FrozenBuffers::Get().Forget(tensor); },
          "tensor"_a, "Drops the packed copies of one of PyTorch's tensors.")
      .def("count_fallback", [] { ++lazy::counters.fallbacks; })
      .def("raise_late_faults", lazy::Function::RaiseLateFaults, released);
  nb::class_<GpuCaller>(bind.module(), "GpuCaller", nb::is_final())
      .def(nb::init<Device, std::vector<bool>, nb::object, bool, bool>(), "device"_a, "on_host"_a,
           "allocate"_a, "is_deterministic"_a, "allows_tf32"_a);
  nb::class_<Function>(bind.module(), "Function", nb::is_final(),
                       "A graph on parameters and placeholders, to be replayed natively.")
      .def(nb::init<const std::vector<SymInt>&, TensorList, TensorList, std::vector<Order>,
                    std::vector<bool>, std::vector<bool>>(),
           "parameters"_a, "placeholders"_a, "outputs"_a, "output_orders"_a, "overwritable"_a,
           "frozen"_a, released)
      .def("__call__", &Function::Call,
           nb::sig("def __call__(self, parameter_values: Sequence[int], tensors: Sequence[Any], /)"
                   " -> list[Any]"),
           "Runs on the contiguous memory at each tensor's data_ptr(), which must be as large as\n"
           "its placeholder. Gives a DLPack capsule of `output.permute(order)` for each output.")
      .def(
          "on_gpu", &Function::CallOnGpu,
          nb::sig("def on_gpu(self, parameter_values: Sequence[int], tensors: Sequence[Any], "
                  "caller: GpuCaller, stream: int, /) -> list[tuple[Any, list[int], list[int]]]"),
          "The same on a GPU's stream, without waiting. For each output it gives the tensor whose\n"
          "memory that is in, with its sizes and strides.");
}

}  // namespace tenuto::python
