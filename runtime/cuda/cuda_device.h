#pragma once

// NVIDIA's GPUs, for code that includes none of CUDA's headers. The driver is loaded on first use.

#include <cstdint>
#include <functional>
#include <string>

#include "runtime/device.h"

namespace tenuto::runtime::cuda {

// 0 if there is no driver or no card.
int DeviceCount();
// Throws Error, with the cause, if that GPU cannot be used.
Device& Open(int index);
// The name of the card, and its driver's version.
std::string KindOf(const Device& gpu);
// Waits for the runs on every GPU that has been opened.
void SynchronizeAll();
void ReleaseAllCaches();

// See use_deterministic_algorithms.
void SetDeterministic(bool enabled);

// A CUstream. Tenuto's own tensors use the legacy default stream, which is 0.
using StreamHandle = uintptr_t;

// Work that `waiter` is given from now on follows what `first` has been given so far.
void OrderStreams(Device& device, StreamHandle first, StreamHandle waiter);

// While one lives, its thread uses the GPU as another library does, such as PyTorch.
class Caller {
 public:
  struct Settings {
    StreamHandle stream = 0;
    // Gives memory for that stream, with its owner. It may throw.
    std::function<Device::Block(int64_t bytes)> allocate;
    bool is_deterministic = false;
    bool allows_tf32 = false;
  };

  explicit Caller(Settings settings);
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller();

  // Null if the thread has none.
  static const Settings* Current();

 private:
  Settings settings_;
  const Settings* outer_;
};

}  // namespace tenuto::runtime::cuda
