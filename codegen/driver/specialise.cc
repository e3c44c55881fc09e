#include "codegen/driver/specialise.h"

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
#include <variant>
#include <vector>

#include "base/locks.h"
#include "codegen/llvm/kernel_compiler.h"
#include "codegen/narrow_loops.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

// By then the general kernel has taken about as long as a compilation.
constexpr int64_t kElementsToRepay = int64_t{1} << 24;
// A smaller launch would fill few vectors.
constexpr int64_t kFewestElements = 256;

constinit std::atomic<bool> is_eager = false;

class Watcher final : public runtime::SpecialisedKernel,
                      public std::enable_shared_from_this<Watcher> {
 public:
  Watcher(KernelSource source, uint64_t fingerprint, runtime::Isa isa)
      : source_(std::move(source)), fingerprint_(fingerprint), isa_(isa) {}

  runtime::KernelFunction Find(std::span<const int64_t> sizes, int64_t elements) override {
    if (is_eager) {
      const std::scoped_lock lock(counting_);
      if (elements_ < kElementsToRepay && Count(sizes, kElementsToRepay)) Compile();
    } else if (elements < kFewestElements) {
      return nullptr;
    }
    if (const runtime::KernelFunction function = function_.load()) {
      for (const Pin& pin : pins_) {
        if (sizes[pin.size] != pin.value) return nullptr;
      }
      return function;
    }
    const std::unique_lock lock(counting_, std::try_to_lock);
    if (lock && elements_ < kElementsToRepay && Count(sizes, elements)) CompileInBackground();
    return nullptr;
  }

 private:
  struct Pin {
    size_t size;
    int64_t value;
  };

  // Returns whether it is time to compile.
  bool Count(std::span<const int64_t> sizes, int64_t elements) {
    for (size_t i = 0; elements_ == 0 && i < sizes.size(); ++i) {
      if (std::abs(sizes[i]) <= kNarrow) pins_.push_back({i, sizes[i]});
    }
    std::erase_if(pins_, [&](const Pin& pin) { return sizes[pin.size] != pin.value; });
    elements_ += elements;
    return elements_ >= kElementsToRepay;
  }

  void CompileInBackground() {
    try {
      std::thread([self = shared_from_this()] { self->Compile(); }).detach();
    } catch (const std::system_error&) {
      elements_ = 1;  // no thread is to be had, so try again later
    }
  }

  void Compile() {
    const std::scoped_lock lock(base::MutexOf(base::Lock::kSpecialising));
    try {
      const std::shared_ptr<const AbstractKernel> general = source_(fingerprint_);
      if (general == nullptr) return;
      AbstractKernel special = *general;
      symint::Substitution values;
      for (const Pin& pin : pins_)
        values.emplace(Expr::Integer(static_cast<int64_t>(pin.size)), pin.value);
      ForEachExpr(special.kernel, [&](Expr& e) { e = Substitute(e, values); });
      std::optional<Kernel> unrolled = UnrollNarrowLoops(special.kernel);
      if (!unrolled) return;
      special.kernel = std::move(*unrolled);
      special.name += "_narrow";
      code_ = CompileKernel(special, isa_);
      function_.store(code_->function);
      ++SpecialisedKernelCount();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // The process is exiting or short of memory. No one waits, and the general kernel serves.
    }
  }

  const KernelSource source_;
  const uint64_t fingerprint_;
  const runtime::Isa isa_;
  std::mutex counting_;
  int64_t elements_ = 0;
  std::vector<Pin> pins_;  // fixed once the compilation has begun
  std::shared_ptr<const CompiledKernel> code_;
  std::atomic<runtime::KernelFunction> function_ = nullptr;
};

}  // namespace

void WatchSizes(runtime::Program& program, const KernelSource& source, runtime::Isa isa) {
  for (runtime::Segment& segment : program.segments) {
    for (runtime::Step& step : segment.steps) {
      auto* loops = std::get_if<runtime::LoopStep>(&step);
      if (loops == nullptr || loops->lane_extent < 0) continue;
      loops->specialised = std::make_shared<Watcher>(source, loops->call.fingerprint, isa);
    }
  }
}

void SpecialiseEagerly(bool enabled) { is_eager = enabled; }

std::atomic<int64_t>& SpecialisedKernelCount() {
  static constinit std::atomic<int64_t> count = 0;
  return count;
}

}  // namespace tenuto::codegen
