// What tenuto/_torch/native_library.py loads, through ctypes. So the library needs no Python ABI.

#include <c10/core/CPUAllocator.h>
#include <torch/library.h>

#include <exception>
#include <string>
#include <string_view>

#include "python/device/tensors.h"

namespace tenuto::torch_device {
namespace {

thread_local std::string last_refusal;

// Its kernels stay for the life of the process.
torch::Library& NewLibrary(const char* ops, c10::DispatchKey key) {
  return *new torch::Library(torch::Library::IMPL, ops, key, __FILE__, __LINE__);
}

}  // namespace

// The fallback is in Python. An op's own kernel hides it under the device's usual key, so it is
// registered under one more of the device's keys, for which no op has a kernel.
void RunOnCpu(const c10::OperatorHandle& op, c10::Stack& stack, std::string_view cause) {
  last_refusal = cause;
  op.callBoxedForDispatchKey(c10::DispatchKey::QuantizedPrivateUse1, stack);
}

#pragma GCC visibility push(default)
extern "C" {

// Gives an error's message, or null.
const char* tenuto_register_device() try {
  RegisterRuntime();
  torch::Library& kernels = NewLibrary("aten", kKey);
  RegisterPlacement(kernels);
  RegisterTable(kernels, NewLibrary("aten", c10::DispatchKey::AutogradPrivateUse1));
  RegisterAutocast(NewLibrary("aten", c10::DispatchKey::AutocastPrivateUse1),
                   NewLibrary("_", c10::DispatchKey::AutocastPrivateUse1));
  return nullptr;
} catch (const std::exception& error) {
  last_refusal = error.what();
  return last_refusal.c_str();
}

// Why this thread's latest op went to the CPU.
const char* tenuto_last_refusal() { return last_refusal.c_str(); }

// For the results of torch.compile, which needs no registration. DLPack gives their storage no
// allocator, so PyTorch would refuse to resize it.
void tenuto_let_storage_grow(const c10::TensorImpl* tensor) {
  c10::StorageImpl& storage = *tensor->storage().unsafeGetStorageImpl();
  storage.set_allocator(c10::GetCPUAllocator());
  storage.set_resizable(true);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace tenuto::torch_device
