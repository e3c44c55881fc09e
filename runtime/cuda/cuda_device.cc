#include "runtime/cuda/cuda_device.h"

#include <atomic>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/locks.h"
#include "base/settings.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/gpu.h"
#include "tenuto/error.h"

namespace tenuto::runtime::cuda {
namespace {

constinit thread_local const Caller::Settings* current_caller = nullptr;

std::map<int, Gpu>& Opened() {
  static absl::NoDestructor<std::map<int, Gpu>> opened;
  return *opened;
}

std::vector<Gpu*> UsableGpus() {
  if (IsForkedChild()) return {};
  std::vector<Gpu*> gpus;
  const std::scoped_lock lock(base::MutexOf(base::Lock::kCuda));
  for (auto& [index, gpu] : Opened()) gpus.push_back(&gpu);
  return gpus;
}

std::atomic<bool>& DeterminismSetting() {
  static std::atomic<bool> is_on = base::IsOn(base::Switch::kDeterministic);
  return is_on;
}

CUstream AsStream(StreamHandle handle) {
  return reinterpret_cast<CUstream>(handle);  // NOLINT(performance-no-int-to-ptr)
}

int CountOrThrow() {
  int count = 0;
  TENUTO_CUDA(cuDeviceGetCount, &count);
  return count;
}

}  // namespace

int DeviceCount() try { return CountOrThrow(); } catch (const Error&) {
  return 0;
}

Device& Open(int index) {
  if (const int count = CountOrThrow(); index < 0 || index >= count) {
    throw Error(absl::StrCat("cuda: there is no GPU ", index, "; the driver finds ", count));
  }
  const std::scoped_lock lock(base::MutexOf(base::Lock::kCuda));
  return Opened().try_emplace(index, index).first->second;
}

std::string KindOf(const Device& gpu) {
  int version = 0;
  TENUTO_CUDA(cuDriverGetVersion, &version);
  return absl::StrCat(static_cast<const Gpu&>(gpu).Name(), " with driver ", version);
}

void SynchronizeAll() {
  for (Gpu* gpu : UsableGpus()) gpu->Synchronize();
}

void ReleaseAllCaches() {
  for (Gpu* gpu : UsableGpus()) gpu->ReleaseCache();
}

void SetDeterministic(bool enabled) { DeterminismSetting() = enabled; }

bool IsDeterministic() {
  return DeterminismSetting() || (current_caller != nullptr && current_caller->is_deterministic);
}

CUstream CurrentStreamHandle() {
  return current_caller != nullptr ? AsStream(current_caller->stream) : nullptr;
}

void OrderStreams(Device& device, StreamHandle first, StreamHandle waiter) {
  const ContextScope scope(static_cast<Gpu&>(device).context());
  CUevent event = nullptr;
  TENUTO_CUDA(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
  const absl::Cleanup destroy = [&] { TheDriver().cuEventDestroy(event); };
  TENUTO_CUDA(cuEventRecord, event, AsStream(first));
  TENUTO_CUDA(cuStreamWaitEvent, AsStream(waiter), event, 0);
}

Caller::Caller(Settings settings)
    : settings_(std::move(settings)), outer_(std::exchange(current_caller, &settings_)) {}

Caller::~Caller() { current_caller = outer_; }

const Caller::Settings* Caller::Current() { return current_caller; }

}  // namespace tenuto::runtime::cuda
