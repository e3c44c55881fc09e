#include "runtime/cpu/loaded_code.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "runtime/cpu/external_functions.h"
#include "runtime/cpu/perf_map.h"
#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

// That of the widest vector constant.
constexpr size_t kImageAlignment = 64;

[[noreturn]] void FailToMap() {
  throw Error("there is no executable memory: " + std::generic_category().message(errno));
}

// Copies the image to `start`, and fills in the addresses of its imports.
void Place(const CodeImage& image, std::byte* start) {
  const auto at = [&](int64_t offset, int64_t bytes) {
    if (offset < 0 || offset > std::ssize(image.bytes) - bytes) throw Error("the code is damaged");
    return start + offset;
  };
  std::memcpy(start, image.bytes.data(), image.bytes.size());
  const std::span<const ExternalFunction> known = ExternalFunctions();
  for (const auto& [name, offset] : image.imports) {
    const auto found = std::ranges::find_if(known, [&](const auto& f) { return f.name == name; });
    if (found == known.end()) throw Error("the code calls the unknown function " + name);
    std::memcpy(at(offset, sizeof found->address), static_cast<const void*>(&found->address),
                sizeof found->address);
  }
  for (const auto& [name, offset] : image.functions) at(offset, 1);
  AddToPerfMap(image, start);
}

}  // namespace

LoadedCode::LoadedCode(std::span<const CodeImagePtr> images) {
  for (const CodeImagePtr& image : images) {
    if (image->bytes.empty()) throw Error("the code is damaged");
    if (!starts_.try_emplace(image, size_).second) continue;
    size_ += (image->bytes.size() + kImageAlignment - 1) / kImageAlignment * kImageAlignment;
  }
  if (size_ == 0) return;
  void* mapped = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) FailToMap();
  memory_ = static_cast<std::byte*>(mapped);
  absl::Cleanup unmap = [this] { munmap(memory_, size_); };
  for (const auto& [image, start] : starts_) Place(*image, memory_ + start);
  if (mprotect(memory_, size_, PROT_READ | PROT_EXEC) != 0) FailToMap();
  std::move(unmap).Cancel();
}

LoadedCode::~LoadedCode() {
  if (memory_ != nullptr) munmap(memory_, size_);
}

void* LoadedCode::Find(std::span<const CodeImagePtr> images, const std::string& function) const {
  for (const CodeImagePtr& image : images) {
    const auto found = image->functions.find(function);
    if (found != image->functions.end()) return memory_ + starts_.at(image) + found->second;
  }
  throw Error("the code has no function '" + function + "'");
}

}  // namespace tenuto::runtime
