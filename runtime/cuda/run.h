#pragma once

// What the steps of one run on a GPU are launched through.

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <type_traits>

#include "runtime/cuda/gpu.h"
#include "runtime/cuda/kernel_abi.h"
#include "runtime/cuda/launches.h"
#include "runtime/frame.h"

namespace tenuto::runtime::cuda {

constexpr int64_t CeilDivide(int64_t a, int64_t b) { return (a + b - 1) / b; }

// One of the kernels in runtime/cuda/kernels.
struct Builtin {
  std::string_view ptx;
  const char* name;
  int64_t threads = kBlockThreads;
  int64_t shared_bytes = 0;
};

// Kernels are held back until Flush, so that they can go as one graph.
class Run final : public FaultLog {
 public:
  Run(Gpu& gpu, Graphs& graphs, Frame& frame);
  ~Run() override;

  // The run that the frame belongs to.
  static Run& Of(Gpu& gpu, Graphs& graphs, Frame& frame);

  Gpu& gpu() const { return gpu_; }
  Stream& stream() const { return *stream_; }
  Frame& frame() const { return frame_; }
  int64_t Size(Register size) const { return frame_.Size(size); }
  int64_t AddressOf(BufferId id) const { return static_cast<int64_t>(frame_.AddressOf(id)); }
  int64_t AddressOfFault(int32_t site) const;
  // Memory that lasts until the segment's kernels have run.
  int64_t Scratch(int64_t bytes);

  // The caller appends the launch's words.
  std::vector<int64_t>& words() { return held_.words; }
  void Add(CUfunction function, int64_t threads, int64_t shared_bytes, size_t first_word) {
    held_.list.push_back(
        {function, threads, shared_bytes, first_word, held_.words.size() - first_word});
  }
  // `arguments` is all words, and starts with the number of blocks.
  template <typename Arguments>
  void Add(const Builtin& kernel, const Arguments& arguments) {
    static_assert(sizeof(Arguments) <= kMaxDirectWords * sizeof(int64_t));
    static_assert(std::has_unique_object_representations_v<Arguments>);
    if (arguments.blocks == 0) return;
    const size_t first = held_.words.size();
    held_.words.resize(first + (sizeof(Arguments) / sizeof(int64_t)));
    std::memcpy(&held_.words[first], &arguments, sizeof(Arguments));
    Add(FunctionOf(gpu_, kernel), kernel.threads, kernel.shared_bytes, first);
  }
  static CUfunction FunctionOf(Gpu& gpu, const Builtin& kernel);

  // Launches what is held. The context must be current.
  void Flush();
  // Marks the end of what may write to the faults.
  void MarkEnd();

  bool HasAny() const override;
  std::span<const Fault> Wait() override;

  // How many elements each block of the last count found true, in the GPU's memory.
  BufferPtr block_counts;

 private:
  std::span<Fault> faults() const;

  Gpu& gpu_;
  Stream* stream_;
  size_t fault_count_;
  std::shared_ptr<MappedMemory::Block> faults_;
  bool may_be_running_ = false;
  // Only until the run has been submitted.
  Graphs& graphs_;
  Frame& frame_;
  Launches held_;
};

}  // namespace tenuto::runtime::cuda
