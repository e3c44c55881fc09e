#pragma once

// PyTorch's tensors, dtypes and errors, as they cross to aten/device and back.

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/Allocator.h>
#include <torch/library.h>

#include <optional>
#include <string_view>

#include "aten/device/generator.h"
#include "aten/device/interrupted.h"
#include "aten/device/strided.h"
#include "tenuto/error.h"

namespace tenuto::torch_device {

inline constexpr c10::DeviceType kDeviceType = c10::DeviceType::PrivateUse1;
inline constexpr c10::DispatchKey kKey = c10::DispatchKey::PrivateUse1;
inline c10::Device TheDevice() { return {kDeviceType, 0}; }
inline bool IsOurs(const at::TensorBase& tensor) { return tensor.is_privateuseone(); }

// Nothing for a dtype that Tenuto cannot compute with.
std::optional<aten_device::Element> ElementOf(at::ScalarType dtype);
at::ScalarType DtypeOf(aten_device::Element element);

// A dtype that Tenuto lacks is described as integers of its size, which will do for moving it.
aten_device::Strided Describe(const at::TensorBase& tensor);
// A new tensor, which takes over the storage.
at::Tensor Adopt(const aten_device::Strided& result);

c10::Allocator& TheAllocator();
c10::DataPtr Owning(aten_device::Address storage);
// Null if it is another device's.
const aten_device::Generator* GeneratorIn(const at::Generator& generator);

// PyTorch would make any exception of ours a RuntimeError, but passes on one from a Python kernel.
[[noreturn]] void RaiseInterrupt();

// Runs `work`, and turns Tenuto's errors into PyTorch's.
[[noreturn]] void RethrowAsInEager();
template <typename Work>
auto AsInEager(const Work& work) try {
  return work();
} catch (const Error&) {
  RethrowAsInEager();
} catch (const aten_device::Interrupted&) {
  RaiseInterrupt();
}

// Hands the call to PyTorch's CPU kernel, and reports a fallback with that cause.
void RunOnCpu(const c10::OperatorHandle& op, c10::Stack& stack, std::string_view cause);

// One for each file.
void RegisterRuntime();
void RegisterPlacement(torch::Library& kernels);
void RegisterTable(torch::Library& kernels, torch::Library& above_autograd);
void RegisterAutocast(torch::Library& aten_ops, torch::Library& other_ops);

}  // namespace tenuto::torch_device
