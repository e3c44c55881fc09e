#include "runtime/code_image.h"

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
#include "runtime/external_functions.h"
#include "tenuto/error.h"

namespace tenuto::runtime {
namespace {

[[noreturn]] void FailToMap() {
  throw Error("there is no executable memory: " + std::generic_category().message(errno));
}

}  // namespace

LoadedImage::LoadedImage(const CodeImage& image)
    : memory_(mmap(nullptr, image.bytes.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                   -1, 0)),
      size_(image.bytes.size()) {
  if (memory_ == MAP_FAILED) FailToMap();
  absl::Cleanup unmap = [this] { munmap(memory_, size_); };
  const auto at = [&](int64_t offset, int64_t bytes) {
    if (offset < 0 || offset > std::ssize(image.bytes) - bytes) throw Error("the code is damaged");
    return static_cast<std::byte*>(memory_) + offset;
  };
  std::memcpy(memory_, image.bytes.data(), size_);
  const std::span<const ExternalFunction> known = ExternalFunctions();
  for (const auto& [name, offset] : image.imports) {
    const auto found = std::ranges::find_if(known, [&](const auto& f) { return f.name == name; });
    if (found == known.end()) throw Error("the code calls the unknown function " + name);
    std::memcpy(at(offset, sizeof found->address), static_cast<const void*>(&found->address),
                sizeof found->address);
  }
  for (const auto& [name, offset] : image.functions) functions_[name] = at(offset, 1);
  if (mprotect(memory_, size_, PROT_READ | PROT_EXEC) != 0) FailToMap();
  std::move(unmap).Cancel();
}

LoadedImage::~LoadedImage() { munmap(memory_, size_); }

}  // namespace tenuto::runtime
