#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tenuto::runtime {
class Generator;
}  // namespace tenuto::runtime

#pragma GCC visibility push(default)
namespace tenuto::aten_device {

// A handle to what a torch.Generator of the device draws from. See tenuto/random.h.
class Generator {
 public:
  static Generator OfProcess();
  static Generator New();

  void Seed(uint64_t seed) const;
  uint64_t seed() const;
  std::string State() const;
  void SetState(std::string_view state) const;

  runtime::Generator& get() const { return *generator_; }

 private:
  std::shared_ptr<runtime::Generator> generator_;
};

}  // namespace tenuto::aten_device
#pragma GCC visibility pop
