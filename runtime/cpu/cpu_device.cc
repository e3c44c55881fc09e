#include "runtime/cpu/cpu_device.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include "runtime/cpu/cpu_executable.h"
#include "runtime/cpu/isa.h"
#include "runtime/host/allocator.h"
#include "runtime/host/thread_pool.h"

namespace tenuto::runtime {
namespace {

class Cpu final : public Device {
 public:
  Cpu() : Device(/*is_host=*/true) {}

  std::string_view target() const override { return Name(ActiveIsa()); }
  bool CanRun(std::string_view target) const override {
    return std::ranges::any_of(kAllIsas,
                               [&](Isa isa) { return isa <= ActiveIsa() && Name(isa) == target; });
  }
  int threads() const override { return NumThreads(); }

  Block Allocate(int64_t bytes) override {
    const Allocator::Block block = Allocator::Global().Allocate(bytes);
    return {HostAddress(block.data), block.capacity};
  }
  void Free(Block block) override {
    Allocator::Global().Free({HostPointer(block.address), block.capacity});
  }
  Usage usage() const override {
    const Allocator::Usage usage = Allocator::Global().usage();
    return {usage.live_bytes, usage.peak_live_bytes, usage.cached_bytes,
            Allocator::Global().limit()};
  }
  void ResetPeak() override { Allocator::Global().ResetPeak(); }
  void ReleaseCache() override { Allocator::Global().ReleaseCache(); }

  void CopyIn(Address to, const std::byte* from, int64_t bytes) override {
    std::memcpy(HostPointer(to), from, bytes);
  }
  void CopyOut(std::byte* to, Address from, int64_t bytes) override {
    std::memcpy(to, HostPointer(from), bytes);
  }
  void Copy(Address to, Address from, int64_t bytes) override {
    CopyIn(to, HostPointer(from), bytes);
  }

  std::unique_ptr<Executable> Load(std::shared_ptr<const CompiledProgram> compiled,
                                   Specialiser specialiser) override {
    return std::make_unique<CpuExecutable>(*this, std::move(compiled), specialiser);
  }
};

}  // namespace

Device& CpuDevice() {
  static Cpu cpu;  // its destructor does nothing, so buffers may be freed during exit
  return cpu;
}

}  // namespace tenuto::runtime
