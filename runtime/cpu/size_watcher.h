#pragma once

// A kernel is compiled for every size. If its vectorised loop keeps turning out narrow, as over the
// three colours of an image, a second version pins the small sizes that have never changed and
// unrolls that loop. It is compiled on a thread of its own, so no caller waits.

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "runtime/cpu/kernel_abi.h"
#include "runtime/cpu/loaded_code.h"
#include "runtime/device.h"

namespace tenuto::runtime {

// Watches the narrow launches of one step.
class SizeWatcher : public std::enable_shared_from_this<SizeWatcher> {
 public:
  SizeWatcher(Specialiser specialiser, uint64_t fingerprint)
      : specialiser_(std::move(specialiser)), fingerprint_(fingerprint) {}

  // Counts a launch. Returns null unless there is code for these sizes. Safe across threads.
  KernelFunction Find(std::span<const int64_t> sizes, int64_t elements);

 private:
  bool Count(std::span<const int64_t> sizes, int64_t elements);
  void CompileInBackground();
  void Compile();

  const Specialiser specialiser_;
  const uint64_t fingerprint_;
  std::mutex counting_;
  int64_t elements_ = 0;
  std::vector<PinnedSize> pins_;  // fixed once the compilation has begun
  std::optional<LoadedCode> code_;
  std::atomic<KernelFunction> function_ = nullptr;
};

// Compiles the second version at a kernel's next narrow launch instead, and waits for it.
void SpecialiseEagerly(bool enabled);

}  // namespace tenuto::runtime
