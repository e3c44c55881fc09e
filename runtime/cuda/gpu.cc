#include "runtime/cuda/gpu.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/cuda/gpu_executable.h"
#include "tenuto/error.h"

namespace tenuto::runtime::cuda {
namespace {

// PTX for this generation runs on every later one.
constexpr int kLeastCapability = 8;
constexpr std::string_view kTarget = "sm_80", kDeterministicTarget = "sm_80_deterministic";

CUdeviceptr Raw(Address address) { return static_cast<CUdeviceptr>(address); }

void RaiseTo(std::atomic<int64_t>& most, int64_t value) {
  int64_t known = most.load();
  while (known < value && !most.compare_exchange_weak(known, value)) {
  }
}

}  // namespace

Gpu::Gpu(int index) : Device(/*is_host=*/false), index_(index) {
  TENUTO_CUDA(cuDeviceGet, &handle_, index);
  const int major = Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  if (major < kLeastCapability) {
    throw Error(absl::StrCat("cuda: the card is too old: ", Name(), " has compute capability ",
                             major, ".", Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                             ", and Tenuto needs ", kLeastCapability, ".0"));
  }
  multiprocessors_ = Attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  resident_threads_ =
      multiprocessors_ * Attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  shared_bytes_ = Attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  TENUTO_CUDA(cuDeviceTotalMem, &total_bytes_, handle_);
  TENUTO_CUDA(cuDevicePrimaryCtxRetain, &context_, handle_);

  const ContextScope scope(context_);
  CUmemPoolProps properties = {};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = handle_;
  TENUTO_CUDA(cuMemPoolCreate, &pool_, &properties);
  // By default a pool gives back its free memory whenever the host waits.
  cuuint64_t kept_bytes = UINT64_MAX;
  TENUTO_CUDA(cuMemPoolSetAttribute, pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes);
}

std::string Gpu::Name() const {
  std::array<char, 128> name = {};
  TENUTO_CUDA(cuDeviceGetName, name.data(), name.size(), handle_);
  return name.data();
}

int Gpu::Attribute(CUdevice_attribute attribute) const {
  int value = 0;
  TENUTO_CUDA(cuDeviceGetAttribute, &value, attribute, handle_);
  return value;
}

std::string_view Gpu::target() const { return IsDeterministic() ? kDeterministicTarget : kTarget; }

bool Gpu::CanRun(std::string_view target) const {
  return target == kTarget || target == kDeterministicTarget;
}

CUdeviceptr Gpu::FromPool(int64_t bytes, CUstream stream) {
  CUdeviceptr address = 0;
  const CUresult result = std::cmp_greater(bytes, total_bytes_)
                              ? CUDA_ERROR_OUT_OF_MEMORY
                              : TheDriver().cuMemAllocFromPoolAsync(&address, bytes, pool_, stream);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    throw OutOfMemoryError(absl::StrCat("cuda:", index_, " is out of memory for ", bytes,
                                        " bytes; Tenuto holds ", live_bytes_.load(), " of its ",
                                        total_bytes_));
  }
  Check(result, "cuMemAllocFromPoolAsync");
  return address;
}

Device::Block Gpu::Allocate(int64_t bytes) {
  // Whole words, since an atomic update of a narrower element takes the word around it.
  const int64_t capacity = std::clamp<int64_t>(bytes + (-bytes & 7), 8, INT64_MAX - 7);
  if (const Caller::Settings* caller = Caller::Current()) return caller->allocate(capacity);
  const ContextScope scope(context_);
  const CUdeviceptr address = FromPool(capacity, nullptr);
  const int64_t live = live_bytes_ += capacity;
  RaiseTo(peak_bytes_, live);
  RaiseTo(held_bytes_, live);
  return {Address{address}, capacity};
}

void Gpu::Free(Block block) {
  live_bytes_ -= block.capacity;
  Release(context_, [&](const Driver& api) { api.cuMemFreeAsync(Raw(block.address), nullptr); });
}

Device::Usage Gpu::usage() const {
  const int64_t live = live_bytes_.load();
  return {live, peak_bytes_.load(), held_bytes_.load() - live, static_cast<int64_t>(total_bytes_)};
}

void Gpu::ReleaseCache() {
  Synchronize();
  const ContextScope scope(context_);
  TENUTO_CUDA(cuMemPoolTrimTo, pool_, 0);
  held_bytes_ = live_bytes_.load();
}

void Gpu::CopyIn(Address to, const std::byte* from, int64_t bytes) {
  constexpr int64_t kMostWithoutWaiting = 64 << 10;
  const ContextScope scope(context_);
  if (bytes > kMostWithoutWaiting) {
    TENUTO_CUDA(cuMemcpyHtoDAsync, Raw(to), from, bytes, CurrentStreamHandle());
    return Synchronize();
  }
  // The driver is done with pageable memory when it returns, but the caller's might be pinned.
  const std::vector<std::byte> pageable(from, from + bytes);
  TENUTO_CUDA(cuMemcpyHtoDAsync, Raw(to), pageable.data(), bytes, CurrentStreamHandle());
}

void Gpu::CopyOut(std::byte* to, Address from, int64_t bytes) {
  if (bytes == 0) return;
  const ContextScope scope(context_);
  TENUTO_CUDA(cuMemcpyDtoHAsync, to, Raw(from), bytes, CurrentStreamHandle());
  Synchronize();
}

void Gpu::Copy(Address to, Address from, int64_t bytes) {
  if (bytes == 0) return;
  const ContextScope scope(context_);
  TENUTO_CUDA(cuMemcpyDtoDAsync, Raw(to), Raw(from), bytes, CurrentStreamHandle());
}

void Gpu::Synchronize() {
  const ContextScope scope(context_);
  TENUTO_CUDA(cuStreamSynchronize, CurrentStreamHandle());
}

std::unique_ptr<Executable> Gpu::Load(std::shared_ptr<const CompiledProgram> compiled,
                                      Specialiser /*specialiser*/) {
  const ContextScope scope(context_);
  // The constants that a traced function has captured were made on the default stream.
  if (CurrentStreamHandle() != nullptr) TENUTO_CUDA(cuStreamSynchronize, nullptr);
  return std::make_unique<GpuExecutable>(*this, std::move(compiled));
}

Stream& Gpu::CurrentStream() {
  CUstream handle = CurrentStreamHandle();
  const std::scoped_lock lock(streams_mutex_);
  if (const auto found = streams_.find(handle); found != streams_.end()) return found->second;
  const CUdeviceptr tickets = FromPool(kTickets * sizeof(uint32_t), handle);
  TENUTO_CUDA(cuMemsetD32Async, tickets, 0, kTickets, handle);
  Stream& stream = streams_[handle];
  stream.handle = handle;
  stream.tickets = tickets;
  return stream;
}

}  // namespace tenuto::runtime::cuda
