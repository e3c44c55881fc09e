#include "runtime/cuda/run.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

namespace tenuto::runtime::cuda {

Run::Run(Gpu& gpu, Graphs& graphs, Frame& frame)
    : gpu_(gpu), fault_count_(frame.faults.size()), graphs_(graphs), frame_(frame) {
  const ContextScope scope(gpu.context());
  stream_ = &gpu.CurrentStream();
  if (fault_count_ == 0) return;
  faults_ = gpu.mapped_memory().Take(static_cast<int64_t>(fault_count_ * sizeof(Fault)));
  std::ranges::fill(faults(), Fault());
}

Run::~Run() {
  if (!may_be_running_) return;
  Release(gpu_.context(), [&](const Driver& api) { api.cuEventSynchronize(faults_->event); });
}

Run& Run::Of(Gpu& gpu, Graphs& graphs, Frame& frame) {
  if (frame.fault_log == nullptr) frame.fault_log = std::make_shared<Run>(gpu, graphs, frame);
  return static_cast<Run&>(*frame.fault_log);
}

int64_t Run::AddressOfFault(int32_t site) const {
  return static_cast<int64_t>(faults_->on_device + (site * sizeof(Fault)));
}

int64_t Run::Scratch(int64_t bytes) {
  return static_cast<int64_t>(
      frame_.scratch.emplace_back(std::make_shared<Buffer>(gpu_, bytes))->address());
}

CUfunction Run::FunctionOf(Gpu& gpu, const Builtin& kernel) {
  return gpu.modules().Builtin(gpu.context(), kernel.ptx, kernel.name, kernel.shared_bytes);
}

void Run::Flush() {
  frame_.launches += std::ssize(held_.list);
  graphs_.Run(held_, stream_->handle);
  held_.list.clear();
  held_.words.clear();
}

void Run::MarkEnd() {
  if (faults_ == nullptr) return;
  TENUTO_CUDA(cuEventRecord, faults_->event, stream_->handle);
  may_be_running_ = true;
}

std::span<Fault> Run::faults() const {
  return {faults_ != nullptr ? reinterpret_cast<Fault*>(faults_->on_host) : nullptr, fault_count_};
}

bool Run::HasAny() const {
  return std::ranges::any_of(
      faults(), [](Fault& fault) { return std::atomic_ref(fault.happened).load() != 0; });
}

std::span<const Fault> Run::Wait() {
  if (may_be_running_ && !IsForkedChild()) {
    const ContextScope scope(gpu_.context());
    TENUTO_CUDA(cuEventSynchronize, faults_->event);
  }
  may_be_running_ = false;
  return faults();
}

}  // namespace tenuto::runtime::cuda
