#pragma once

// The calls of NVIDIA's driver that Tenuto uses, found with dlopen.

#include <cuda.h>

#include <string_view>

namespace tenuto::runtime::cuda {

// cuda.h defines many of these names as macros, so each is found under its versioned name.
#define TENUTO_DRIVER_CALLS(X)      \
  X(cuCtxPopCurrent)                \
  X(cuCtxPushCurrent)               \
  X(cuCtxSynchronize)               \
  X(cuDeviceGet)                    \
  X(cuDeviceGetAttribute)           \
  X(cuDeviceGetCount)               \
  X(cuDeviceGetName)                \
  X(cuDriverGetVersion)             \
  X(cuDevicePrimaryCtxRetain)       \
  X(cuDeviceTotalMem)               \
  X(cuEventCreate)                  \
  X(cuEventDestroy)                 \
  X(cuEventRecord)                  \
  X(cuEventSynchronize)             \
  X(cuFuncSetAttribute)             \
  X(cuGetErrorName)                 \
  X(cuGraphAddKernelNode)           \
  X(cuGraphCreate)                  \
  X(cuGraphDestroy)                 \
  X(cuGraphExecDestroy)             \
  X(cuGraphExecKernelNodeSetParams) \
  X(cuGraphInstantiateWithFlags)    \
  X(cuGraphLaunch)                  \
  X(cuInit)                         \
  X(cuLaunchKernel)                 \
  X(cuMemAllocFromPoolAsync)        \
  X(cuMemFreeAsync)                 \
  X(cuMemHostAlloc)                 \
  X(cuMemHostGetDevicePointer)      \
  X(cuMemPoolCreate)                \
  X(cuMemPoolSetAttribute)          \
  X(cuMemPoolTrimTo)                \
  X(cuMemcpyDtoDAsync)              \
  X(cuMemcpyDtoHAsync)              \
  X(cuMemcpyHtoDAsync)              \
  X(cuMemsetD32Async)               \
  X(cuModuleGetFunction)            \
  X(cuModuleLoadDataEx)             \
  X(cuModuleUnload)                 \
  X(cuStreamIsCapturing)            \
  X(cuStreamSynchronize)            \
  X(cuStreamWaitEvent)

struct Driver {
#define TENUTO_FIELD(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  TENUTO_DRIVER_CALLS(TENUTO_FIELD)
#undef TENUTO_FIELD
};

// Loads and starts the driver once. Throws Error if there is none, if it finds no card, or if this
// process was forked after the driver had started.
const Driver& TheDriver();
// Whether that is so, for destructors, which then leave the driver alone.
bool IsForkedChild();

// Throws OutOfMemoryError or Error for a failure.
void Check(CUresult result, std::string_view call);

#define TENUTO_CUDA(name, ...) \
  ::tenuto::runtime::cuda::Check(::tenuto::runtime::cuda::TheDriver().name(__VA_ARGS__), #name)

// Makes a context current, and afterwards gives the thread its own again.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context) { TENUTO_CUDA(cuCtxPushCurrent, context); }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    CUcontext popped = nullptr;
    TheDriver().cuCtxPopCurrent(&popped);
  }
};

// For destructors. A failure is ignored, as the driver may have shut down or lost its context.
void Release(CUcontext context, auto release) noexcept {
  if (IsForkedChild() || TheDriver().cuCtxPushCurrent(context) != CUDA_SUCCESS) return;
  release(TheDriver());
  TheDriver().cuCtxPopCurrent(&context);
}

}  // namespace tenuto::runtime::cuda
