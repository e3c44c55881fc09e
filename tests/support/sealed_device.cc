#include "tests/support/sealed_device.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>
#include "absl/cleanup/cleanup.h"
#include "runtime/devices.h"
#include "runtime/frame.h"
#include "tenuto/error.h"

namespace tenuto::test {

namespace {

using runtime::Address;
using runtime::Frame;
using runtime::Host;

// With this bit set, an address is not one that x86-64 can follow.
constexpr uintptr_t kSeal = uintptr_t{1} << 62;

Address Sealed(Address address) { return Address{static_cast<uintptr_t>(address) | kSeal}; }

Address Opened(Address address) {
  const auto bits = static_cast<uintptr_t>(address);
  if ((bits & kSeal) == 0) throw Error("the sealed device was given the host's memory");
  return Address{bits & ~kSeal};
}

thread_local std::vector<const runtime::Step*> queued;

class SealedExecutable final : public runtime::Executable {
 public:
  SealedExecutable(runtime::Device& device,
                   const std::shared_ptr<const runtime::CompiledProgram>& compiled,
                   runtime::Specialiser specialiser)
      : Executable(device, compiled), on_host_(Host().Load(compiled, std::move(specialiser))) {}

  void Launch(const runtime::Step& step, Frame& /*frame*/) const override {
    queued.push_back(&step);
  }

  void Submit(Frame& frame) const override {
    const std::vector<const runtime::Step*> steps = std::exchange(queued, {});
    const absl::Cleanup reseal = [&frame, sealed = frame.addresses] { frame.addresses = sealed; };
    for (size_t i = 0; i < frame.addresses.size(); ++i) {
      const bool is_in_use = i < frame.arguments->inputs.size() || frame.allocations[i] != nullptr;
      if (is_in_use) frame.addresses[i] = Opened(frame.addresses[i]);
    }
    for (const runtime::Step* step : steps) on_host_->Launch(*step, frame);
  }

 private:
  std::unique_ptr<runtime::Executable> on_host_;
};

class Seals final : public runtime::Device {
 public:
  Seals() : Device(/*is_host=*/false) {}

  std::string_view target() const override { return Host().target(); }
  bool CanRun(std::string_view target) const override { return Host().CanRun(target); }
  int threads() const override { return Host().threads(); }

  Block Allocate(int64_t bytes) override {
    const Block block = Host().Allocate(bytes);
    return {Sealed(block.address), block.capacity};
  }
  void Free(Block block) override { Host().Free({Opened(block.address), block.capacity}); }
  Usage usage() const override { return Host().usage(); }
  void ResetPeak() override { Host().ResetPeak(); }
  void ReleaseCache() override { Host().ReleaseCache(); }
  void CopyIn(Address to, const std::byte* from, int64_t bytes) override {
    Host().CopyIn(Opened(to), from, bytes);
  }
  void CopyOut(std::byte* to, Address from, int64_t bytes) override {
    Host().CopyOut(to, Opened(from), bytes);
  }
  void Copy(Address to, Address from, int64_t bytes) override {
    Host().Copy(Opened(to), Opened(from), bytes);
  }

  std::unique_ptr<runtime::Executable> Load(
      std::shared_ptr<const runtime::CompiledProgram> compiled,
      runtime::Specialiser specialiser) override {
    return std::make_unique<SealedExecutable>(*this, compiled, std::move(specialiser));
  }
};

}  // namespace

runtime::Device& SealedDevice() {
  static Seals device;
  return device;
}

}  // namespace tenuto::test
