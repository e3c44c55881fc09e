#include "runtime/cpu/size_watcher.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/locks.h"

namespace tenuto::runtime {
namespace {

// By then the general kernel has taken about as long as a compilation.
constexpr int64_t kElementsToRepay = int64_t{1} << 24;
// A smaller launch would fill few vectors.
constexpr int64_t kFewestElements = 256;

constinit std::atomic<bool> is_eager = false;

}  // namespace

KernelFunction SizeWatcher::Find(std::span<const int64_t> sizes, int64_t elements) {
  if (is_eager) {
    const std::scoped_lock lock(counting_);
    if (elements_ < kElementsToRepay && Count(sizes, kElementsToRepay)) Compile();
  } else if (elements < kFewestElements) {
    return nullptr;
  }
  if (const KernelFunction function = function_.load()) {
    for (const PinnedSize& pin : pins_) {
      if (sizes[pin.argument] != pin.value) return nullptr;
    }
    return function;
  }
  const std::unique_lock lock(counting_, std::try_to_lock);
  if (lock && elements_ < kElementsToRepay && Count(sizes, elements)) CompileInBackground();
  return nullptr;
}

// Returns whether it is time to compile.
bool SizeWatcher::Count(std::span<const int64_t> sizes, int64_t elements) {
  for (size_t i = 0; elements_ == 0 && i < sizes.size(); ++i) {
    if (std::abs(sizes[i]) <= kNarrowExtent) pins_.push_back({i, sizes[i]});
  }
  std::erase_if(pins_, [&](const PinnedSize& pin) { return sizes[pin.argument] != pin.value; });
  elements_ += elements;
  return elements_ >= kElementsToRepay;
}

void SizeWatcher::CompileInBackground() {
  try {
    std::thread([self = shared_from_this()] { self->Compile(); }).detach();
  } catch (const std::system_error&) {
    elements_ = 1;  // no thread is to be had, so try again later
  }
}

void SizeWatcher::Compile() {
  const std::scoped_lock lock(base::MutexOf(base::Lock::kSpecialising));
  try {
    std::optional<CodeImage> compiled = specialiser_(fingerprint_, pins_);
    if (!compiled) return;
    const CodeImagePtr image[] = {std::make_shared<CodeImage>(*std::move(compiled))};
    void* const function = code_.emplace(image).Find(image, image[0]->functions.begin()->first);
    function_.store(reinterpret_cast<KernelFunction>(function));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The process is exiting or short of memory. No one waits, and the general kernel serves.
  }
}

void SpecialiseEagerly(bool enabled) { is_eager = enabled; }

}  // namespace tenuto::runtime
