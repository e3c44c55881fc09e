#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "runtime/cuda/blas.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/mapped_memory.h"
#include "runtime/cuda/modules.h"
#include "runtime/device.h"

namespace tenuto::runtime::cuda {

// Counts that the blocks of one kernel may use to find which of them is last. They are zero between
// kernels.
inline constexpr int64_t kTickets = 1 << 16;

// What Tenuto keeps for each stream that it has run on.
struct Stream {
  CUstream handle;
  CUdeviceptr tickets;
  Blas blas;
};

// One card, in its primary context. Everything goes to the Caller's stream, or the default one.
class Gpu final : public Device {
 public:
  explicit Gpu(int index);

  int cuda_index() const override { return index_; }
  std::string_view target() const override;
  bool CanRun(std::string_view target) const override;
  int threads() const override { return 1; }

  Block Allocate(int64_t bytes) override;
  void Free(Block block) override;
  Usage usage() const override;
  void ResetPeak() override { peak_bytes_ = live_bytes_.load(); }
  void ReleaseCache() override;

  void CopyIn(Address to, const std::byte* from, int64_t bytes) override;
  void CopyOut(std::byte* to, Address from, int64_t bytes) override;
  void Copy(Address to, Address from, int64_t bytes) override;
  void Synchronize() override;

  std::unique_ptr<Executable> Load(std::shared_ptr<const CompiledProgram> compiled,
                                   Specialiser specialiser) override;

  std::string Name() const;
  CUcontext context() const { return context_; }
  int64_t multiprocessors() const { return multiprocessors_; }
  int64_t resident_threads() const { return resident_threads_; }  // on the whole card
  int64_t shared_bytes() const { return shared_bytes_; }          // the most for one block
  Modules& modules() { return modules_; }
  MappedMemory& mapped_memory() { return mapped_memory_; }

  // These need the context to be current.
  Stream& CurrentStream();
  // From Tenuto's own pool, whoever the Caller is.
  CUdeviceptr FromPool(int64_t bytes, CUstream stream);

 private:
  int Attribute(CUdevice_attribute attribute) const;

  int index_;
  CUdevice handle_ = 0;
  CUcontext context_ = nullptr;
  CUmemoryPool pool_ = nullptr;
  int64_t multiprocessors_, resident_threads_, shared_bytes_;
  size_t total_bytes_ = 0;
  std::atomic<int64_t> live_bytes_ = 0, peak_bytes_ = 0, held_bytes_ = 0;
  Modules modules_;
  MappedMemory mapped_memory_;
  std::mutex streams_mutex_;
  std::map<CUstream, Stream> streams_;
};

CUstream CurrentStreamHandle();
bool IsDeterministic();

}  // namespace tenuto::runtime::cuda
