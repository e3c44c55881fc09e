#pragma once

// Where buffers live and programs run. Code above the runtime sees only this interface, so it works
// the same whether or not the host can touch a device's memory.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "runtime/buffer_lives.h"
#include "runtime/machine_code.h"
#include "runtime/program.h"

namespace tenuto::runtime {

struct Frame;
class Executable;

// A place in one device's memory. It is not a pointer, so that no one follows it by mistake.
enum class Address : uintptr_t {};

// For the runtime's own use, on the host alone.
inline Address HostAddress(const void* data) { return Address{reinterpret_cast<uintptr_t>(data)}; }
inline std::byte* HostPointer(Address address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// One of a kernel's size arguments, taken for a constant.
struct PinnedSize {
  size_t argument;
  int64_t value;
};
// Compiles the kernel with that fingerprint again for some pinned sizes, or gives nothing if that
// would be no faster. The new code gives the same bits. It is called on a background thread.
using Specialiser =
    std::function<std::optional<CodeImage>(uint64_t fingerprint, std::span<const PinnedSize>)>;

// Where a run that the host does not wait for notes its faults.
class FaultLog {
 public:
  virtual ~FaultLog() = default;
  // Does not wait, so a fault may yet come.
  virtual bool HasAny() const = 0;
  // One entry for each of the program's fault sites.
  virtual std::span<const Fault> Wait() = 0;
};

// A device lives as long as the process, and is safe across threads.
class Device {
 public:
  struct Block {
    Address address;   // aligned to 64 bytes
    int64_t capacity;  // at least what was asked for
    // Set if the memory is from the caller's allocator. Dropping this frees it, in place of Free.
    std::shared_ptr<void> owner = nullptr;
  };
  struct Usage {
    int64_t live_bytes, peak_live_bytes, cached_bytes, limit;
  };

  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  // Whether an Address is an ordinary pointer.
  bool is_host() const { return is_host_; }
  // Which of NVIDIA's GPUs it is, or -1.
  virtual int cuda_index() const { return -1; }
  // The name of the codegen::Target to compile for.
  virtual std::string_view target() const = 0;
  virtual bool CanRun(std::string_view target) const = 0;
  // How many copies of a per-thread buffer a launch needs.
  virtual int threads() const = 0;

  // Throws OutOfMemoryError with the size and no op's name.
  virtual Block Allocate(int64_t bytes) = 0;
  virtual void Free(Block block) = 0;
  virtual Usage usage() const = 0;
  virtual void ResetPeak() = 0;
  virtual void ReleaseCache() = 0;

  // A copy follows the runs before it, and is done with the host's memory when it returns.
  virtual void CopyIn(Address to, const std::byte* from, int64_t bytes) = 0;
  virtual void CopyOut(std::byte* to, Address from, int64_t bytes) = 0;
  virtual void Copy(Address to, Address from, int64_t bytes) = 0;

  // Returns when every run so far is done.
  virtual void Synchronize() {}

  // Throws Error if the code is malformed. The specialiser may be null.
  virtual std::unique_ptr<Executable> Load(std::shared_ptr<const CompiledProgram> compiled,
                                           Specialiser specialiser) = 0;

 protected:
  explicit Device(bool is_host) : is_host_(is_host) {}
  ~Device() = default;

 private:
  bool is_host_;
};

// A program whose code is loaded on a device. Run it with Execute.
class Executable {
 public:
  Executable(Device& device, std::shared_ptr<const CompiledProgram> compiled)
      : device_(device), compiled_(std::move(compiled)), lives_(LivesOf(program())) {}
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  virtual ~Executable() = default;

  Device& device() const { return device_; }
  const Program& program() const { return compiled_->program; }
  const MachineCode& code() const { return compiled_->code; }
  const BufferLives& lives() const { return lives_; }

  // Takes one of the program's steps, whose buffers have been allocated. Steps run in order.
  virtual void Launch(const Step& step, Frame& frame) const = 0;
  // Starts any launches that were held back, and gives the frame their count, if they find one.
  // They may still be running afterwards. Their faults then come through Frame::fault_log.
  virtual void Submit(Frame& frame) const = 0;

 private:
  Device& device_;
  std::shared_ptr<const CompiledProgram> compiled_;
  BufferLives lives_;
};

}  // namespace tenuto::runtime
