// What PyTorch asks of any device besides kernels: allocators, a generator, a guard and hooks.

#include <ATen/EmptyTensor.h>
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/core/Generator.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#include "aten/device/memory.h"
#include "python/device/tensors.h"

namespace tenuto::torch_device {
namespace {

using aten_device::Address;

Address AddressOf(const void* pointer) { return reinterpret_cast<Address>(pointer); }

void RequireFirst(c10::DeviceIndex index) {
  TORCH_CHECK(index <= 0, "there is no device tenuto:", int{index}, ", only tenuto:0");
}

class DeviceAllocator final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    return Owning(AsInEager([&] { return aten_device::Allocate(static_cast<int64_t>(bytes)); }));
  }
  void copy_data(void* target, const void* source, size_t bytes) const override {
    AsInEager([&] {
      aten_device::CopyBytes(AddressOf(target), AddressOf(source), static_cast<int64_t>(bytes));
    });
  }
  bool initialized() override { return true; }
  void emptyCache(c10::MempoolId_t /*pool*/) override { aten_device::ReleaseCache(); }
  void recordStream(const c10::DataPtr& /*data*/, c10::Stream /*stream*/) override {}
  void resetAccumulatedStats(c10::DeviceIndex /*index*/) override {}
  void resetPeakStats(c10::DeviceIndex /*index*/) override { aten_device::ResetPeak(); }

  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex /*index*/) override {
    const aten_device::Usage usage = aten_device::MemoryUsage();
    const int64_t reserved = usage.live_bytes + usage.cached_bytes;
    c10::CachingDeviceAllocator::DeviceStats stats;
    stats.allocated_bytes[0] = {.current = usage.live_bytes, .peak = usage.peak_live_bytes};
    stats.active_bytes[0] = stats.allocated_bytes[0];
    stats.reserved_bytes[0] = {.current = reserved,
                               .peak = std::max(reserved, usage.peak_live_bytes)};
    return stats;
  }
  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex /*index*/) override {
    const aten_device::Usage usage = aten_device::MemoryUsage();
    return {usage.limit - usage.live_bytes, usage.limit};
  }
};

class PinnedAllocator final : public at::HostAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    void* data = c10::alloc_cpu(std::max<size_t>(bytes, 1));
    aten_device::SetPinned(data, true);
    const auto free = [](void* pinned) {
      aten_device::SetPinned(pinned, false);
      c10::free_cpu(pinned);
    };
    return {data, data, free, at::kCPU};
  }
  void copy_data(void* target, const void* source, size_t bytes) const override {
    default_copy_data(target, source, bytes);
  }
  bool record_event(void* /*data*/, void* /*context*/, c10::Stream /*stream*/) override {
    return true;
  }
  void empty_cache() override {}
  at::HostStats get_stats() override { return {}; }
  void reset_accumulated_stats() override {}
  void reset_peak_stats() override {}
};

class GeneratorImpl final : public c10::GeneratorImpl {
 public:
  explicit GeneratorImpl(aten_device::Generator generator)
      : c10::GeneratorImpl(TheDevice(), c10::DispatchKeySet(kKey)),
        generator_(std::move(generator)) {}

  const aten_device::Generator& generator() const { return generator_; }

  void set_current_seed(uint64_t seed) override { generator_.Seed(seed); }
  uint64_t current_seed() const override { return generator_.seed(); }
  uint64_t seed() override {
    generator_.Seed(c10::detail::getNonDeterministicRandom());
    return generator_.seed();
  }
  // Pickling asks for an offset, but the state holds everything.
  uint64_t get_offset() const override { return 0; }
  void set_offset(uint64_t offset) override {
    TORCH_CHECK(offset == 0, "a generator of the device tenuto has no offset");
  }

  void set_state(const c10::TensorImpl& state) override {
    at::detail::check_rng_state(state);
    generator_.SetState(
        {static_cast<const char*>(state.data()), static_cast<size_t>(state.numel())});
  }
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const std::string state = generator_.State();
    const at::TensorBase bytes = at::detail::empty_cpu({std::ssize(state)}, at::kByte);
    std::ranges::copy(state, static_cast<char*>(bytes.mutable_data_ptr()));
    return bytes.getIntrusivePtr();
  }

 private:
  GeneratorImpl* clone_impl() const override {
    const aten_device::Generator copy = aten_device::Generator::New();
    copy.SetState(generator_.State());
    return new GeneratorImpl(copy);
  }

  aten_device::Generator generator_;
};

// There is one device with one stream. An event only matters if it is timed, and then it waits.
class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return kDeviceType; }
  c10::DeviceIndex deviceCount() const noexcept override { return 1; }
  c10::Device getDevice() const override { return TheDevice(); }
  void setDevice(c10::Device device) const override { RequireFirst(device.index()); }
  void uncheckedSetDevice(c10::Device /*device*/) const noexcept override {}
  c10::Device exchangeDevice(c10::Device device) const override {
    setDevice(device);
    return TheDevice();
  }
  void synchronizeDevice(c10::DeviceIndex /*index*/) const override { Wait(); }

  c10::Stream getStream(c10::Device /*device*/) const override { return TheStream(); }
  c10::Stream getDefaultStream(c10::Device /*device*/) const override { return TheStream(); }
  c10::Stream getNewStream(c10::Device /*device*/, int /*priority*/) const override {
    return TheStream();
  }
  c10::Stream getStreamFromGlobalPool(c10::Device /*device*/, bool /*is_urgent*/) const override {
    return TheStream();
  }
  c10::Stream exchangeStream(c10::Stream /*stream*/) const override { return TheStream(); }
  bool queryStream(const c10::Stream& /*stream*/) const override { return true; }
  void synchronizeStream(const c10::Stream& /*stream*/) const override { Wait(); }

  void record(void** event, const c10::Stream& /*stream*/, c10::DeviceIndex /*index*/,
              c10::EventFlag flag) const override {
    if (flag == c10::EventFlag::BACKEND_DEFAULT) Wait();
    if (*event == nullptr) *event = new Time;
    *static_cast<Time*>(*event) = std::chrono::steady_clock::now();
  }
  void destroyEvent(void* event, c10::DeviceIndex /*index*/) const noexcept override {
    delete static_cast<Time*>(event);
  }
  void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
  bool queryEvent(void* /*event*/) const override { return true; }
  void synchronizeEvent(void* /*event*/) const override { Wait(); }
  double elapsedTime(void* start, void* end, c10::DeviceIndex /*index*/) const override {
    using Milliseconds = std::chrono::duration<double, std::milli>;
    return Milliseconds(*static_cast<Time*>(end) - *static_cast<Time*>(start)).count();
  }

 private:
  using Time = std::chrono::steady_clock::time_point;

  static c10::Stream TheStream() { return c10::Stream(c10::Stream::DEFAULT, TheDevice()); }
  static void Wait() { AsInEager(aten_device::Synchronize); }
};

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
  c10::DeviceIndex deviceCount() const override { return 1; }
  c10::DeviceIndex getCurrentDevice() const override { return 0; }
  void setCurrentDevice(c10::DeviceIndex index) const override { RequireFirst(index); }
  c10::DeviceIndex exchangeDevice(c10::DeviceIndex index) const override {
    RequireFirst(index);
    return 0;
  }
  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex index) const override {
    return exchangeDevice(index);
  }
  c10::Device getDeviceFromPtr(void* /*data*/) const override { return TheDevice(); }

  const at::Generator& getDefaultGenerator(c10::DeviceIndex /*index*/) const override {
    return generator_;
  }
  at::Generator getNewGenerator(c10::DeviceIndex /*index*/) const override {
    return at::make_generator<GeneratorImpl>(aten_device::Generator::New());
  }

  bool isPinnedPtr(const void* data) const override { return aten_device::IsPinned(data); }
  c10::Allocator* getPinnedMemoryAllocator() const override {
    return at::getHostAllocator(kDeviceType);
  }

  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const override {
    TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
    c10::DataPtr data = TheAllocator().allocate(bytes);
    TheAllocator().copy_data(data.get(), storage.data(), std::min(bytes, storage.nbytes()));
    storage.set_data_ptr_noswap(std::move(data));
    storage.set_nbytes(bytes);
  }

 private:
  at::Generator generator_ = at::make_generator<GeneratorImpl>(aten_device::Generator::OfProcess());
};

}  // namespace

c10::Allocator& TheAllocator() {
  static auto& allocator = *new DeviceAllocator;
  return allocator;
}

c10::DataPtr Owning(Address storage) {
  void* pointer = reinterpret_cast<void*>(storage);  // NOLINT(performance-no-int-to-ptr)
  return {pointer, pointer, [](void* freed) { aten_device::Free(AddressOf(freed)); }, TheDevice()};
}

const aten_device::Generator* GeneratorIn(const at::Generator& generator) {
  return generator.device().type() == kDeviceType ? &generator.get<GeneratorImpl>()->generator()
                                                  : nullptr;
}

void RegisterRuntime() {
  c10::SetAllocator(kDeviceType, &TheAllocator());
  at::setHostAllocator(kDeviceType, new PinnedAllocator);
  c10::impl::registerDeviceGuard(kDeviceType, new Guard);
  at::RegisterPrivateUse1HooksInterface(new Hooks);
}

}  // namespace tenuto::torch_device
