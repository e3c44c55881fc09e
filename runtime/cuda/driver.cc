#include "runtime/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "base/locks.h"
#include "tenuto/error.h"

namespace tenuto::runtime::cuda {
namespace {

constinit Driver driver = {};
constinit std::atomic<bool> is_started = false, is_forked_child = false;

std::string NameOf(CUresult result) {
  const char* name = nullptr;
  driver.cuGetErrorName(result, &name);
  return name != nullptr ? name : absl::StrCat("error ", result);
}

void* Find(void* library, const char* name) {
  void* const symbol = dlsym(library, name);
  if (symbol != nullptr) return symbol;
  throw Error(absl::StrCat("cuda: NVIDIA's driver is too old, as it lacks ", name,
                           "; it must support CUDA 12"));
}

void Start() {
  const std::scoped_lock lock(base::MutexOf(base::Lock::kCuda));
  if (is_started) return;
  void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error(absl::StrCat("cuda: there is no NVIDIA driver: ", dlerror()));
#define TENUTO_SPELL(name) #name
#define TENUTO_FIND(name) \
  driver.name = reinterpret_cast<decltype(driver.name)>(Find(library, TENUTO_SPELL(name)));
  TENUTO_DRIVER_CALLS(TENUTO_FIND)
#undef TENUTO_FIND
#undef TENUTO_SPELL
  const CUresult result = driver.cuInit(0);
  if (result == CUDA_ERROR_NO_DEVICE) throw Error("cuda: NVIDIA's driver finds no GPU");
  if (result != CUDA_SUCCESS) {
    // The driver gives this in a child, when another library had started it before the fork.
    const bool may_be_forked = result == CUDA_ERROR_NOT_INITIALIZED;
    throw Error(absl::StrCat("cuda: NVIDIA's driver does not start: ", NameOf(result),
                             may_be_forked ? "; was it in use before a fork?" : ""));
  }
  pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
  is_started = true;
}

}  // namespace

const Driver& TheDriver() {
  if (is_forked_child) {
    throw Error(
        "cuda: a GPU cannot be used after fork, if the parent process had used one; start the "
        "child with spawn");
  }
  if (!is_started) Start();
  return driver;
}

bool IsForkedChild() { return is_forked_child; }

void Check(CUresult result, std::string_view call) {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    throw OutOfMemoryError(absl::StrCat("the GPU is out of memory in ", call));
  }
  throw Error(absl::StrCat("cuda: ", call, " failed with ", NameOf(result)));
}

}  // namespace tenuto::runtime::cuda
