#include "runtime/cuda/modules.h"

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "tenuto/error.h"

namespace tenuto::runtime::cuda {

Module::Module(CUcontext context, const std::string& ptx) : context_(context) {
  std::array<char, 2048> log = {};
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes a number in a pointer's place
  void* values[] = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  const CUresult result = TheDriver().cuModuleLoadDataEx(&handle_, ptx.c_str(), 2, options, values);
  if (result != CUDA_SUCCESS && log[0] != 0) {
    throw Error(absl::StrCat("cuda: the driver cannot compile a kernel: ", log.data()));
  }
  Check(result, "cuModuleLoadDataEx");
}

Module::~Module() {
  Release(context_, [&](const Driver& api) {
    // Some stream may still be running its kernels.
    api.cuCtxSynchronize();
    api.cuModuleUnload(handle_);
  });
}

CUfunction Module::Function(const char* name, int64_t shared_bytes) const {
  CUfunction function = nullptr;
  TENUTO_CUDA(cuModuleGetFunction, &function, handle_, name);
  if (shared_bytes > 0) {
    TENUTO_CUDA(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                static_cast<int>(shared_bytes));
  }
  return function;
}

std::shared_ptr<const Module> Modules::Load(CUcontext context, const std::string& ptx) {
  std::unique_lock lock(mutex_);
  if (auto known = generated_[ptx].lock()) return known;
  lock.unlock();
  auto module = std::make_shared<const Module>(context, ptx);
  lock.lock();
  generated_[ptx] = module;
  if (generated_.size() >= sweep_at_) {
    absl::erase_if(generated_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * generated_.size();
  }
  return module;
}

CUfunction Modules::Builtin(CUcontext context, std::string_view ptx, const char* name,
                            int64_t shared_bytes) {
  const std::scoped_lock lock(mutex_);
  CUfunction& function = builtin_functions_[{ptx.data(), name}];
  if (function != nullptr) return function;
  std::unique_ptr<Module>& module = builtin_[ptx.data()];
  if (module == nullptr) module = std::make_unique<Module>(context, std::string(ptx));
  return function = module->Function(name, shared_bytes);
}

}  // namespace tenuto::runtime::cuda
